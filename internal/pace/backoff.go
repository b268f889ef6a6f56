package pace

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is a wait that doubles from First to Max.
type Backoff struct{ First, Max time.Duration }

// After returns the wait after a number of failures in a row. Up to a quarter is taken off at
// random, so that callers which failed together do not return together.
func (b Backoff) After(failures int) time.Duration {
	wait := b.First
	for ; failures > 1 && wait < b.Max; failures-- {
		wait *= 2
	}
	wait = min(wait, b.Max)
	return wait - rand.N(wait/4+1)
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
