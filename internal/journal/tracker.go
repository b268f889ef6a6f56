package journal

import (
	"context"
	"sync"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Tracker is a store that knows which threads this process has claimed and not finished, so that
// open turns are found without reading every recent thread. A start claims all that are unfinished.
type Tracker struct {
	memory.Store
	open sync.Map // chat.Thread → the epoch of its latest claim
}

// Claim implements memory.Store.
func (t *Tracker) Claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	lease, ok, err := t.Store.Claim(ctx, lane)
	if ok {
		t.open.Store(lease.Thread, lease.Epoch)
	}
	return lease, ok, err
}

// Commit implements memory.Store.
func (t *Tracker) Commit(ctx context.Context, l memory.Lease, c memory.Change) ([]memory.Input, error) {
	fresh, err := t.Store.Commit(ctx, l, c)
	if err == nil && len(fresh) == 0 && c.Release != nil && *c.Release == (memory.Release{}) {
		t.open.CompareAndDelete(l.Thread, l.Epoch) // unless it has been claimed again already
	}
	return fresh, err
}

// Unfinished yields those threads, in no order.
func (t *Tracker) Unfinished(yield func(chat.Thread) bool) {
	t.open.Range(func(thread, _ any) bool { return yield(thread.(chat.Thread)) })
}
