package pace

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAWindowAllowsItsRateInAnySpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := Window{Rate: Rate{N: 3, Per: time.Minute}}, time.Now()
		for _, want := range []time.Duration{0, 10, 20, 60, 70, 80, 120} {
			if err := w.Wait(t.Context()); err != nil || time.Since(start) != want*time.Second {
				t.Errorf("a call at %s, want %d s: %v", time.Since(start), want, err)
			}
			time.Sleep(10 * time.Second)
		}
		for range 5 {
			w.Add()
		}
		if w.Room() != 0 || w.Take() != time.Minute {
			t.Error("calls beyond the rate were not counted")
		}
	})
}

func TestBackoffDoublesToItsMost(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 1000: time.Minute} {
		if got := (Backoff{First: time.Second, Max: time.Minute}).After(failures); got > want || got < want*3/4 {
			t.Errorf("after %d failures: %s", failures, got)
		}
	}
}

func TestAGateKeepsTheLongestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Gate
		g.Close("a", time.Minute)
		g.Close("a", time.Second)
		time.Sleep(10 * time.Second)
		if g.Closed("b", "a") != 50*time.Second || g.Closed("b") != 0 {
			t.Errorf("closed for %s and %s", g.Closed("a"), g.Closed("b"))
		}
	})
}
