package postgres

import (
	"context"
	"time"

	"bobbin/internal/pace"
	"bobbin/memory"
)

const (
	// A node is counted by the connection that its pulse uses, unless that has been silent for so long.
	pulseEvery, silentAfter = time.Second, 2 * time.Second
	// The names under which the server lists a node's connections.
	heartName, poolName = "bobbin node", "bobbin"
)

func (s *Store) pulse(ctx context.Context) {
	for pace.Sleep(ctx, pulseEvery) == nil {
		s.beat(ctx)
	}
}

// beat renews the leases, polls the lanes and counts the nodes. If it fails, leases lapse and listen says why.
func (s *Store) beat(ctx context.Context) {
	var b batch
	var waits [2]*time.Duration
	renewed := s.leases.renew(&b)
	b.peek(memory.Arrivals, &waits[memory.Arrivals])
	b.peek(memory.Line, &waits[memory.Line])
	s.callRoll(&b)
	if b.send(ctx, s.heart) != nil {
		s.back.Store(nil)
		return
	}
	renewed()
	s.back.CompareAndSwap(nil, new(time.Now()))
	s.commitLate(ctx)
	for lane, wait := range waits {
		s.lanes[lane].expect(wait)
	}
}

// join makes this process a node, as the first wait for work does. A command such as bot export never is one:
// it must take no share of the platforms' limits, and its end must not look like a death.
func (s *Store) join(ctx context.Context) {
	if !s.joined.Swap(true) {
		var b batch
		s.callRoll(&b)
		_ = b.send(ctx, s.heart) // or the next pulse will
	}
}

// Nodes counts this process and the other nodes that had a pulse at the last count, about a second ago.
// So one that dies is missed within a second, and one that freezes or is cut off within three.
func (s *Store) Nodes() int { return 1 + int(s.others.Load()) }

// callRoll answers for this node, and counts the others that the server has not been waiting for in vain. It also cuts off
// any that has stopped halfway through sending a batch: that holds its locks, and no timeout of the server's covers it.
func (s *Store) callRoll(b *batch) {
	if s.joined.Load() {
		b.Queue(`SELECT set_config('application_name', $1, false)`, heartName)
	}
	var others int64
	each(b.Queue(`
		SELECT count(*) FILTER (WHERE application_name = $1 AND (wait_event_type = 'Client' AND state_change < now() - $3::interval) IS NOT TRUE),
			count(pg_terminate_backend(pid)) FILTER (WHERE application_name IN ($1, $2) AND usename = current_user AND state = 'active'
				AND wait_event_type = 'Client' AND backend_xid IS NOT NULL AND query_start < now() - $4::interval)
		FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`, heartName, poolName, silentAfter, patience), func() error {
		s.others.Store(others)
		return nil
	}, &others, nil)
}
