package postgres

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"bobbin/memory"
)

const (
	// leaseLasts is how long the database keeps a thread for a node that it does not hear from.
	leaseLasts = 10 * time.Second
	// leaseTrusted is how long the node counts on that, from before it asked. So it stops first.
	leaseTrusted = 8 * time.Second
)

// leases are those that this node holds, by their epochs.
type leases struct {
	mu     sync.Mutex
	held   map[uint64]*lease
	unsent map[*lease]*batch // by lease, a commit that the database was away for
}

// lease is a memory.Lease's Context.
type lease struct {
	context.Context
	cancel    context.CancelCauseFunc
	thread    []byte
	epoch     uint64
	alarm     chan struct{}
	trusted   atomic.Pointer[time.Time] // until
	lapse     *time.Timer
	lastInput uint64 // at the last renewal

	committing sync.Mutex // guards the rest
	commits    int        // that are known to have been made
	doubtful   []byte     // a change that may have been the next
}

// Err looks at the clock, since after a freeze the holder may run before the timer does.
func (l *lease) Err() error {
	if l.lapsed() {
		l.cancel(memory.ErrLeaseLost)
	}
	return l.Context.Err()
}

func (l *lease) lapsed() bool { return time.Now().After(*l.trusted.Load()) }

func (ls *leases) begin(ctx context.Context, claimed memory.Lease, lastInput uint64, asked time.Time) memory.Lease {
	l := &lease{thread: keyOf(claimed.Thread), epoch: claimed.Epoch, alarm: make(chan struct{}, 1), lastInput: lastInput}
	l.Context, l.cancel = context.WithCancelCause(ctx)
	l.trusted.Store(new(asked.Add(leaseTrusted)))
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.held[l.epoch], l.lapse = l, time.AfterFunc(leaseTrusted-time.Since(asked), func() { ls.end(l) })
	claimed.Alarm, claimed.Context = l.alarm, l
	return claimed
}

// find returns a lease, or nil if it has ended.
func (ls *leases) find(epoch uint64) *lease {
	ls.mu.Lock()
	l := ls.held[epoch]
	ls.mu.Unlock()
	if l != nil && l.lapsed() {
		ls.end(l)
		return nil
	}
	return l
}

func (ls *leases) all() []*lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Values(ls.held))
}

func (ls *leases) end(l *lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.held, l.epoch)
	l.lapse.Stop()
	l.cancel(memory.ErrLeaseLost)
}

// Abandon implements memory.Store.
func (s *Store) Abandon(l memory.Lease) {
	if held := s.leases.find(l.Epoch); held != nil {
		s.abandon(held)
	}
}

// abandon need not reach the database, where a lease that is not renewed runs out.
func (s *Store) abandon(all ...*lease) {
	for _, l := range all {
		s.leases.end(l)
	}
	for _, l := range all {
		if s.do(context.Background(), func(b *batch) {
			b.Queue(`UPDATE threads SET epoch = 0, due = now() WHERE key = $1 AND epoch = $2 RETURNING pg_notify('bobbin_arrivals', '')`, l.thread, l.epoch)
		}) != nil {
			return
		}
	}
}

// renew prolongs all leases in one statement. It passes over a thread that is locked, which the
// next pulse will find free. The function that it returns is for when the batch has been committed.
func (ls *leases) renew(b *batch) (renewed func()) {
	all, asked := ls.all(), time.Now()
	if len(all) == 0 {
		return func() {}
	}
	var threads [][]byte
	var epochs []uint64
	for _, l := range all {
		threads, epochs = append(threads, l.thread), append(epochs, l.epoch)
	}
	type renewal struct {
		epoch, lastInput uint64
		prolonged        bool
	}
	var r renewal
	var renewals []renewal
	gather(b.Queue(`
		WITH prolonged AS (
			UPDATE threads SET due = clock_timestamp() + $3
			WHERE key = ANY (ARRAY(SELECT key FROM threads WHERE key = ANY ($1) AND epoch = ANY ($2) FOR NO KEY UPDATE SKIP LOCKED)) RETURNING epoch
		)
		SELECT epoch, last_input, epoch IN (SELECT epoch FROM prolonged) FROM threads WHERE key = ANY ($1) AND epoch = ANY ($2)`,
		threads, epochs, leaseLasts), &renewals, &r, &r.epoch, &r.lastInput, &r.prolonged)
	return func() {
		for _, r := range renewals {
			l := ls.find(r.epoch)
			if l != nil && r.prolonged {
				l.trusted.Store(new(asked.Add(leaseTrusted)))
				l.lapse.Reset(leaseTrusted - time.Since(asked))
			}
			if l != nil && r.lastInput > l.lastInput { // in case its notification was lost
				l.lastInput = r.lastInput
				signal(l.alarm)
			}
		}
	}
}
