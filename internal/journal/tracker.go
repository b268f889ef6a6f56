package journal

import (
	"context"
	"sync"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Tracked is a store whose open turns are found without reading every recent thread.
type Tracked interface {
	memory.Store
	// Unfinished lists the threads that have work left, in no order.
	Unfinished(ctx context.Context) ([]chat.Thread, error)
}

// Track returns a store as Tracked. One that several processes share must be so by itself.
func Track(store memory.Store) Tracked {
	if tracked, ok := store.(Tracked); ok {
		return tracked
	}
	return &tracker{Store: store}
}

// tracker knows which threads this process has claimed and not finished. A start claims all that are unfinished.
type tracker struct {
	memory.Store
	open sync.Map // chat.Thread → the epoch of its latest claim
}

// Claim implements memory.Store.
func (t *tracker) Claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	lease, ok, err := t.Store.Claim(ctx, lane)
	if ok {
		t.open.Store(lease.Thread, lease.Epoch)
	}
	return lease, ok, err
}

// Commit implements memory.Store.
func (t *tracker) Commit(ctx context.Context, l memory.Lease, c memory.Change) ([]memory.Input, error) {
	fresh, err := t.Store.Commit(ctx, l, c)
	if err == nil && len(fresh) == 0 && c.Release != nil && *c.Release == (memory.Release{}) {
		t.open.CompareAndDelete(l.Thread, l.Epoch) // unless it has been claimed again already
	}
	return fresh, err
}

// Unfinished implements Tracked.
func (t *tracker) Unfinished(context.Context) (threads []chat.Thread, _ error) {
	for thread := range t.open.Range {
		threads = append(threads, thread.(chat.Thread))
	}
	return threads, nil
}
