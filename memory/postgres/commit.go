package postgres

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/memory"
)

// The codes with which the schema's fence refuses a commit.
const leaseLost, committedBefore = "BB001", "BB002"

// Commit implements memory.Store. A lease's commits are numbered, so that a change whose answer
// was lost is not applied again.
func (s *Store) Commit(ctx context.Context, l memory.Lease, c memory.Change) ([]memory.Input, error) {
	held := s.leases.find(l.Epoch)
	if held == nil {
		return nil, memory.ErrLeaseLost
	}
	held.committing.Lock()
	defer held.committing.Unlock()
	if held.doubtful != nil && !bytes.Equal(held.doubtful, fingerprint(c)) { // how much of it is new cannot be known
		s.abandon(held)
		return nil, memory.ErrLeaseLost
	}
	fresh, err := s.commit(ctx, l, held, c)
	if codeOf(err) == committedBefore {
		fresh, err = s.Inputs(ctx, l.Thread, c.Seen)
	}
	switch {
	case codeOf(err) == leaseLost:
		s.abandon(held)
		return nil, memory.ErrLeaseLost
	case err != nil:
		held.doubtful = fingerprint(c)
		return nil, err
	case c.Release != nil && len(fresh) == 0:
		s.leases.end(held)
	}
	held.commits, held.doubtful = held.commits+1, nil
	return fresh, nil
}

func fingerprint(c memory.Change) []byte {
	data, _ := memory.Encode(c) // one that cannot be encoded is never sent
	return data
}

// commit locks a thread, then values, then meters, each in order, so that no two wait for each other.
func (s *Store) commit(ctx context.Context, l memory.Lease, held *lease, c memory.Change) (fresh []memory.Input, _ error) {
	thread := keyOf(l.Thread)
	// The transcript can be read beforehand: whoever else changes it ends the lease.
	edits, err := c.Delete(l.Thread, func(v memory.View) ([]memory.Entry, error) { return s.Entries(ctx, l.Thread, v) })
	if err != nil {
		return nil, err
	}
	edits.Taken = c.Taken
	var sent *batch
	err = s.do(ctx, func(b *batch) {
		sent = b
		b.Queue(`SELECT fence($1, $2, $3, $4)`, thread, l.Epoch, held.commits, bytesOf(c.Quoted(l.Thread)))
		b.Queue(`UPDATE threads SET state = $2, commits = commits + 1 WHERE key = $1`, thread, b.encode(c.State))
		b.putEntries(thread, c.Entries)
		b.putFiles(thread, c.Files)
		b.edit(thread, edits)
		for _, id := range c.Erased {
			b.dropFiles(thread, id)
		}
		for _, key := range slices.Sorted(maps.Keys(c.Values)) {
			b.setValue(key, c.Values[key])
		}
		b.charge(thread, c.Charges)
		if r := c.Release; r != nil {
			b.Queue(`SELECT let_go($1, $2, $3, nullif($4::bytea, ''))`, thread, c.Seen, until(r.Wake), []byte(r.Line))
		}
		b.loadInputs(thread, c.Seen, &fresh)
	})
	s.leases.keepUnsent(held, sent, err)
	return fresh, err
}

// charge is memory.Meter.Add, done where no node has to be waited for.
func (b *batch) charge(thread []byte, charges []memory.Charge) {
	for _, c := range slices.SortedStableFunc(slices.Values(charges), func(a, b memory.Charge) int { return strings.Compare(a.Meter, b.Meter) }) {
		b.Queue(`
			WITH settled AS (DELETE FROM holds WHERE thread = $1 AND meter = $2)
			INSERT INTO meters AS m VALUES ($2, $3, $5) ON CONFLICT (name) DO UPDATE SET
				used = CASE WHEN $4 < m.until THEN m.used ELSE 0 END + excluded.used,
				until = CASE WHEN $4 < m.until THEN m.until ELSE excluded.until END`,
			thread, []byte(c.Meter), c.Amount, c.At, c.Until)
	}
}

// Reserve implements memory.Store. The database grants holds as memory.Meter.Check would, and
// returns what it went by.
func (s *Store) Reserve(ctx context.Context, l memory.Lease, holds ...memory.Hold) (refusal *memory.Refusal, err error) {
	held := s.leases.find(l.Epoch)
	if held == nil {
		return nil, memory.ErrLeaseLost
	} else if len(holds) == 0 {
		return nil, nil
	}
	var meter memory.Meter
	var n, others int
	err = s.do(ctx, func(b *batch) {
		each(b.reserve(l, holds), func() error {
			if meter.Until = meter.Until.UTC(); refusal == nil {
				refusal = meter.Check(holds[n-1], others)
			}
			return nil
		}, &n, &meter.Used, &meter.Until, &others)
	})
	if err == nil && n == 0 {
		s.leases.end(held)
		return nil, memory.ErrLeaseLost
	}
	return refusal, err
}

// reserve returns a statement with a row for each hold, or none if the lease has ended.
func (b *batch) reserve(l memory.Lease, holds []memory.Hold) *pgx.QueuedQuery {
	var meters []string
	var amounts, limits []int
	var times []time.Time
	for _, h := range holds {
		meters, amounts, limits, times = append(meters, h.Meter), append(amounts, h.Amount), append(limits, h.Limit), append(times, h.At)
	}
	b.Queue(`SELECT set_config('synchronous_commit', 'off', true)`) // the meters' locks do not wait for the disk
	b.lock("meter", meters)
	return b.Queue(`
		WITH asked AS MATERIALIZED (
			SELECT a.*, coalesce(m.used, 0) AS used, coalesce(m.until, a.at) AS until, (
				SELECT coalesce(sum(amount), 0)::bigint FROM holds h WHERE h.meter = a.meter AND h.thread <> $1
				AND h.epoch = (SELECT epoch FROM threads WHERE key = h.thread AND due > now())
			) AS others
			FROM unnest($3::bytea[], $4::bigint[], $5::bigint[], $6::timestamptz[]) WITH ORDINALITY a(meter, amount, most, at, n)
			LEFT JOIN meters m ON m.name = a.meter AND a.at < m.until
			WHERE EXISTS (SELECT FROM threads WHERE key = $1 AND epoch = $2)
		), granted AS (
			INSERT INTO holds SELECT DISTINCT ON (meter) $1, meter, $2, amount FROM asked
			WHERE NOT EXISTS (SELECT FROM asked WHERE used + others >= most) ORDER BY meter, n DESC
			ON CONFLICT (thread, meter) DO UPDATE SET epoch = excluded.epoch, amount = excluded.amount
		)
		SELECT n, used, until, others FROM asked ORDER BY n`, keyOf(l.Thread), l.Epoch, bytesOf(meters), amounts, limits, times)
}
