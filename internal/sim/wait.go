package sim

import (
	"testing"
	"time"
)

// patience is long enough for a busy machine with the race detector on.
const patience = 30 * time.Second

// Await ends the test unless done comes true in time.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(min(time.Millisecond+time.Since(start)/20, 50*time.Millisecond)) {
		if time.Since(start) > patience {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}
