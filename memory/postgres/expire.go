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
		{"threads", `active < $2 AND NOT ` + unfinished, before},
		{"names", `stored < $2`, time.Now().Add(-memory.NamesLast)},
		{"meters", `until < $2`, time.Now()},
		{"holds", `NOT EXISTS (SELECT FROM threads t WHERE key = holds.thread AND t.epoch = holds.epoch AND due > $2)`, time.Now().Add(-time.Hour)},
		{"erasures", `NOT EXISTS (SELECT FROM threads t WHERE due > $2 AND t.epoch BETWEEN 1 AND erasures.epoch)`, time.Time{}},
	} {
		for deleted := sweepSize; deleted == sweepSize; {
			if err := s.do(ctx, func(b *batch) {
				b.slow = true
				one(b.Queue(`WITH gone AS (DELETE FROM `+stale.table+` WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM `+stale.table+` WHERE `+stale.where+` LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING 1)
					SELECT count(*) FROM gone`, sweepSize, stale.before), &deleted)
			}); err != nil {
				return err
			}
		}
	}
	return s.expireValues(ctx, before)
}

func (s *Store) expireValues(ctx context.Context, before time.Time) error {
	for after := []byte(memory.LogPrefix); ctx.Err() == nil; {
		var keys, stale [][]byte
		err := s.do(ctx, func(b *batch) {
			one(b.Queue(`SELECT ARRAY(SELECT key FROM vals WHERE key > $1 AND key < $2 ORDER BY key LIMIT $3)`, after, []byte(past(memory.LogPrefix)), sweepSize), &keys)
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		for _, after = range keys {
			if at, logged := memory.Logged(string(after)); logged && at.Before(before) {
				stale = append(stale, after)
			}
		}
		if err := s.do(ctx, func(b *batch) {
			if len(stale) > 0 {
				b.Queue(`DELETE FROM vals WHERE key IN (SELECT key FROM vals WHERE key = ANY ($1) FOR UPDATE SKIP LOCKED)`, stale)
			}
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}
