// Package cron tells when a five-field cron expression is due in a time zone.
package cron

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	gocron "github.com/netresearch/go-cron"
)

const (
	// Where both day fields are restricted either may match, as in a crontab.
	syntax = gocron.Minute | gocron.Hour | gocron.Dom | gocron.Month | gocron.Dow |
		gocron.DowOrDom | gocron.StepWildcard | gocron.Extended

	everyHour     = 1<<24 - 1
	calendarYears = 28 // after which dates fall on the same weekdays again
	day           = 24 * time.Hour
)

// ErrNever is for an expression that is well formed but names no date.
var ErrNever = errors.New("no date matches it")

// Zone loads a time zone by its IANA name. It refuses the host's own, which moves with the bot.
func Zone(name string) (*time.Location, error) {
	if name == "" || name == "Local" {
		return nil, errors.New("not the name of a time zone")
	}
	return time.LoadLocation(name)
}

// Spec is an expression in a zone. A time that daylight saving skips is due as much later as the
// clocks moved. One that it repeats is due the first time only, unless every hour matches.
type Spec struct{ times gocron.SpecSchedule }

// Parse reads an expression. Its error may quote it.
func Parse(expression string, zone *time.Location) (Spec, error) {
	if n := len(strings.Fields(expression)); n != 5 { // so no TZ= prefix can choose another zone
		return Spec{}, fmt.Errorf("it has %d fields, not 5", n)
	}
	parsed, err := gocron.MustNewParser(syntax).Parse(expression)
	if err != nil {
		return Spec{}, err
	}
	s := Spec{*parsed.(*gocron.SpecSchedule)} // only @every, which the syntax leaves out, is of another type
	s.times.Location, s.times.MaxSearchYears = zone, calendarYears
	if s.Next(time.Now()).IsZero() {
		return Spec{}, ErrNever
	}
	return s, nil
}

// Next returns the first due time after t, in UTC.
func (s Spec) Next(t time.Time) time.Time { return s.step(t, s.times.Next) }

// Latest returns the last due time that is not after t, in UTC.
func (s Spec) Latest(t time.Time) time.Time {
	return s.step(t.Truncate(time.Second).Add(time.Second), s.times.Prev)
}

func (s Spec) step(t time.Time, move func(time.Time) time.Time) time.Time {
	t = move(t)
	for s.times.Hour&everyHour != everyHour && repeated(t.In(s.times.Location)) {
		t = move(t)
	}
	return t.UTC()
}

// repeated tells whether the clocks have shown t before. The library's schedules match both showings.
func repeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}

// Shortest returns the least time that the clocks ever show between two runs.
func (s Spec) Shortest() time.Duration {
	s.times.Location = time.UTC
	start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	shortest := time.Duration(math.MaxInt64)

	// Every day that matches has the same times, so one day shows the gaps within all of them.
	first := s.Next(start.Add(-time.Second))
	last, next := first, s.Next(first)
	for ; next.Truncate(day).Equal(first.Truncate(day)); last, next = next, s.Next(next) {
		shortest = min(shortest, next.Sub(last))
	}
	span := last.Sub(first)
	for shortest > day-span && last.Year() <= start.Year()+calendarYears {
		next = s.Next(last)
		shortest, last = min(shortest, next.Sub(last)), next.Add(span)
	}
	return shortest
}
