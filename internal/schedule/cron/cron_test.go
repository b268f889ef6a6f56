package cron

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

func parse(t rapid.TB, expression, zone string) Spec {
	t.Helper()
	location, err := Zone(zone)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := Parse(expression, location)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestRunsAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		cron, zone, from string
		want             []string
	}{
		{"30 2 * * *", "America/New_York", "2027-03-13", []string{"13 02:30 -0500", "14 03:30 -0400", "15 02:30 -0400"}},
		{"30 2,3 * * *", "America/New_York", "2027-03-14", []string{"14 03:30 -0400", "15 02:30 -0400"}},
		{"30 1 * * *", "America/New_York", "2027-11-07", []string{"07 01:30 -0400", "08 01:30 -0500"}},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31", []string{"31 02:30 +0200", "01 02:30 +0100"}},
		{"30 * * * *", "Europe/Berlin", "2027-10-31", []string{"31 02:30 +0200", "31 02:30 +0100", "31 03:30 +0100"}},
		{"0 0 * * *", "America/Santiago", "2027-09-04", []string{"04 00:00 -0400", "05 01:00 -0300", "06 00:00 -0300"}},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03", []string{"04 01:45 +1100", "05 01:45 +1030"}},
		{"0 9 2 * mon", "UTC", "2027-01-01", []string{"02 09:00 +0000", "04 09:00 +0000"}},
		{"0 9 L * *", "UTC", "2027-01-01", []string{"31 09:00 +0000", "28 09:00 +0000"}},
		{"0 9 * * mon#1", "UTC", "2027-01-01", []string{"04 09:00 +0000", "01 09:00 +0000"}},
	} {
		spec := parse(t, c.cron, c.zone)
		at, _ := time.Parse(time.DateOnly, c.from)
		var got []string
		for range c.want {
			at = spec.Next(at)
			got = append(got, at.In(spec.times.Location).Format("02 15:04 -0700"))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s in %s: got %q, want %q", c.cron, c.zone, got, c.want)
		}
	}
}

func TestLatestAgreesWithNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
		spec := parse(t, pick("0", "30", "*/20")+" "+pick("*", "0", "1", "2", "1-3", "*/2", "23")+" * * *",
			pick("America/New_York", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"))
		_, change := time.Date(2027, time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, spec.times.Location).ZoneBounds()
		for due := spec.Next(change.Add(-3 * time.Hour)); due.Sub(change) < 3*time.Hour; due = spec.Next(due) {
			for _, now := range []time.Time{due, spec.Next(due).Add(-time.Millisecond)} {
				if got := spec.Latest(now); !got.Equal(due) {
					t.Fatalf("at %v: got %v, want %v", now, got, due)
				}
			}
		}
	})
}

func TestShortestFindsTheLeastGapAnywhere(t *testing.T) {
	for expression, want := range map[string]time.Duration{
		"* * * * *":          time.Minute,
		"*/25 * * * *":       10 * time.Minute,
		"0,1 9 1 1 *":        time.Minute,
		"5,55 0,23 * * *":    10 * time.Minute,
		"5,55 0,23 * * 1":    50 * time.Minute,
		"5,55 0,23 1,31 * *": 10 * time.Minute,
		"5,55 0,23 13 2 1":   10 * time.Minute,
		"0 9 * * 1-5":        day,
		"0 9 1 * *":          28 * day,
		"0 9 29 2 *":         1461 * day,
	} {
		if got := parse(t, expression, "Europe/Berlin").Shortest(); got != want {
			t.Errorf("%s: got %v, want %v", expression, got, want)
		}
	}
}

func TestOnlyFiveFieldsThatNameADateParse(t *testing.T) {
	for _, expression := range []string{"", "@daily", "@every 1s * * *", "0 0 9 * * *", "TZ=UTC 0 9 * * *", "TZ=UTC 9 * * *", "*/0 * * * *", "*/90 * * * *", "0 9 31 4 *"} {
		if _, err := Parse(expression, time.UTC); err == nil {
			t.Errorf("%q was accepted", expression)
		}
	}
}
