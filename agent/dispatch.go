package agent

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"bobbin/internal/pace"
	"bobbin/memory"
)

// stumble is the pause after a failure of the store or of our own code, before another try.
const stumble = 2 * time.Second

// semaphore bounds how many of something run at once. Those that wait are served before tryAcquire.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s semaphore) tryAcquire() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s semaphore) release() { <-s }

// dispatch gives each thread of a lane a seat and a session, until ctx ends.
// The sessions last until work ends, and it waits for them.
func (a *Agent) dispatch(ctx, work context.Context, lane memory.Lane, seats semaphore) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for ctx.Err() == nil {
		lease, ok, err := a.claim(ctx, work, lane, seats)
		if ok {
			sessions.Go(func() { a.serve(lease, seats) })
			runtime.Gosched() // in a flood, the turns that have begun go before new ones
		} else if err != nil && ctx.Err() == nil {
			a.Log.Error("could not claim a thread", "error", err)
			_ = pace.Sleep(ctx, stumble)
		}
	}
}

func (a *Agent) claim(ctx, work context.Context, lane memory.Lane, seats semaphore) (memory.Lease, bool, error) {
	if err := a.Store.Await(ctx, lane); err != nil || !seats.acquire(ctx) {
		return memory.Lease{}, false, err
	}
	lease, ok, err := a.Store.Claim(work, lane)
	if !ok {
		seats.release()
	}
	return lease, ok, err
}

// serve runs a session. If that fails, the thread is left as a crash would leave it.
func (a *Agent) serve(lease memory.Lease, seat semaphore) {
	s := a.newSession(lease, seat)
	defer s.retract(a.running)
	defer a.Store.Abandon(lease)
	if err := guard(s.run); err != nil && lease.Context.Err() == nil {
		s.log.Error("could not work on the thread; will try again", "error", err)
		_ = pace.Sleep(lease.Context, stumble)
	}
}

// guard turns a panic into an error, so that one thread cannot take down the others.
func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
