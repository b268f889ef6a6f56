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
	var nodes int64
	renewed := s.leases.renew(&b)
	b.peek(memory.Arrivals, &waits[memory.Arrivals])
	b.peek(memory.Line, &waits[memory.Line])
	b.countNodes(&nodes)
	if b.send(ctx, s.heart) != nil {
		s.back.Store(nil)
		return
	}
	renewed()
	s.back.CompareAndSwap(nil, new(time.Now()))
	s.commitLate(ctx)
	s.nodes.Store(nodes)
	for lane, wait := range waits {
		s.lanes[lane].expect(wait)
	}
}

// countNodes counts the nodes that the server has not been waiting for in vain. It also cuts off any that
// has stopped halfway through sending a batch: that holds its locks, and no timeout of the server's covers it.
func (b *batch) countNodes(nodes *int64) {
	one(b.Queue(`
		SELECT count(*) FILTER (WHERE application_name = $1 AND (wait_event_type = 'Client' AND state_change < now() - $3::interval) IS NOT TRUE),
			count(pg_terminate_backend(pid)) FILTER (WHERE application_name IN ($1, $2) AND usename = current_user AND state = 'active'
				AND wait_event_type = 'Client' AND backend_xid IS NOT NULL AND query_start < now() - $4::interval)
		FROM pg_stat_activity WHERE datname = current_database()`, heartName, poolName, silentAfter, patience), nodes, nil)
}
