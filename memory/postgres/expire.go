package postgres

import (
	"context"
	"time"

	"bobbin/memory"
)

// sweepSize is how many rows one transaction of a sweep deletes, so that turns do not wait for it.
const sweepSize = 250

// Expire implements memory.Store. Any number of nodes may run it at once.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	for _, stale := range []struct {
		table, where string
		before       time.Time
	}{
		{"threads", `active < $2 AND NOT ` + unfinished + ` ORDER BY active`, before},
		{"names", `stored < $2`, time.Now().Add(-memory.NamesLast)},
		{"meters", `until < $2`, time.Now()},
		{"holds", `NOT EXISTS (SELECT FROM threads t WHERE key = holds.thread AND t.epoch = holds.epoch AND due > $2)`, time.Now().Add(-time.Hour)},
		{"erasures", `NOT EXISTS (SELECT FROM threads t WHERE due > $2 AND t.epoch BETWEEN 1 AND erasures.epoch)`, time.Time{}},
	} {
		if err := s.sweep(ctx, stale.table, stale.where, stale.before); err != nil {
			return err
		}
	}
	return memory.EachExpired(ctx, s, before, func(from, end string) error {
		return s.sweep(ctx, "vals", `key >= $2 AND key < $3 ORDER BY key`, []byte(from), []byte(end))
	})
}

// sweep deletes the rows that meet a condition, whose arguments begin at $2. A condition that an index serves
// ends with that index's order, or each transaction may gather every stale row to take its few.
func (s *Store) sweep(ctx context.Context, table, where string, arguments ...any) (err error) {
	for deleted := sweepSize; deleted == sweepSize && err == nil; {
		err = s.do(ctx, func(b *batch) {
			b.slow = true
			one(b.Queue(`WITH gone AS (DELETE FROM `+table+` WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM `+table+` WHERE `+where+` LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING 1)
				SELECT count(*) FROM gone`, append([]any{sweepSize}, arguments...)...), &deleted)
		})
	}
	return err
}
