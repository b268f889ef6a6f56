package postgres

import (
	"context"
	"time"
)

// An outage of the database can outlast a lease whose holder has a step to store: a model's reply
// that has been paid for, or the result of a write. The holder must stop, but the node keeps that
// commit and makes it afterwards. It is fenced like any other, so it fails if the thread has moved on.

// grace is how long after an outage or a start the threads whose leases have run out are left to their last holders.
const grace = 3 * pulseEvery

// mayTakeOver tells whether to claim a thread whose lease has run out.
func (s *Store) mayTakeOver() bool {
	back := s.back.Load()
	return back != nil && time.Since(*back) > grace
}

// keepUnsent notes how a lease's latest commit ended.
func (ls *leases) keepUnsent(l *lease, commit *batch, err error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if delete(ls.unsent, l); err != nil && commit.err == nil && codeOf(err) != leaseLost && codeOf(err) != committedBefore {
		ls.unsent[l] = commit
	}
}

// commitLate makes the commits of the leases that have ended, and hands their threads on.
func (s *Store) commitLate(ctx context.Context) {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	for l, commit := range s.leases.unsent {
		if l.Err() == nil { // its holder will try again
			continue
		}
		delete(s.leases.unsent, l)
		s.running.Go(func() {
			err := s.do(ctx, func(b *batch) {
				for _, q := range commit.QueuedQueries { // pgx sends a batch only once
					b.Queue(q.SQL, q.Arguments...)
				}
			})
			s.leases.keepUnsent(l, commit, err)
			if err == nil {
				s.abandon(l)
			}
		})
	}
}
