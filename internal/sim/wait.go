package sim

import (
	"context"
	"sync"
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

// Go runs a service until the returned function is called or the test ends, and then waits for it.
func Go(t testing.TB, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
