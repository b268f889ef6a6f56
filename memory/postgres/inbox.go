package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Enqueue implements memory.Store. It reads, decides and writes, and begins again if another node
// wrote in between. So copies of what is stored, and chatter, cost one read and no lock.
func (s *Store) Enqueue(ctx context.Context, inputs []memory.Input) ([]memory.Fate, error) {
	for ctx.Err() == nil {
		a := admission{heads: map[string]*head{}, seen: map[string]bool{}}
		if err := s.do(ctx, func(b *batch) { a.read(b, inputs) }); err != nil {
			return nil, err
		}
		fates := make([]memory.Fate, len(inputs))
		for i, in := range inputs {
			fates[i] = a.admit(in)
		}
		if len(a.gainers) == 0 {
			return fates, nil
		}
		var written bool
		switch err := s.do(ctx, func(b *batch) { a.write(b, &written) }); {
		case codeOf(err) == "23505" || codeOf(err) == "40P01": // a name that another thread has just gained
		case err != nil:
			return nil, err
		case written:
			return fates, nil
		}
	}
	return nil, ctx.Err()
}

// admission is one try at storing some inputs.
type admission struct {
	heads   map[string]*head
	seen    map[string]bool // names
	names   []string        // the new ones
	gainers []string        // the threads that gain input, in order
}

type head struct {
	thread    chat.Thread
	intake    memory.Intake
	lastInput uint64 // as read
	gained    []memory.Input
}

// read takes names first: a thread is then at least as new as the copies that are dropped from it.
func (a *admission) read(b *batch, inputs []memory.Input) {
	var names []string
	for _, in := range inputs {
		names = append(names, in.Bars()...)
		a.heads[in.Event.Thread.Key()] = &head{}
	}
	var key, queue []byte
	var h head
	var waiting int
	each(b.Queue(`SELECT name FROM names WHERE name = ANY ($1)`, bytesOf(names)), func() error {
		a.seen[string(key)] = true
		return nil
	}, &key)
	each(b.Queue(`
		SELECT key, thread, intake, last_input, queue, coalesce(waiting, 0) FROM threads t
		LEFT JOIN LATERAL (SELECT queue, count(*) waiting FROM inputs WHERE thread = t.key GROUP BY queue) q ON true
		WHERE key = ANY ($1)`, bytesOf(slices.Collect(maps.Keys(a.heads)))), func() error {
		known := a.heads[string(key)]
		if known.intake.Waiting == nil {
			*known = h
			known.intake.Waiting = map[string]int{}
		}
		known.intake.Waiting[string(queue)] = waiting
		return nil
	}, &key, record(&h.thread), record(&h.intake), &h.lastInput, &queue, &waiting)
}

func (a *admission) admit(in memory.Input) memory.Fate {
	if slices.ContainsFunc(in.Bars(), func(name string) bool { return a.seen[name] }) {
		return memory.Duplicate
	}
	key := in.Event.Thread.Key()
	h := a.heads[key]
	intake := h.intake
	intake.Floor = slices.Clone(intake.Floor)
	if fate := intake.Admit(&in); fate != memory.Stored {
		return fate
	}
	if len(h.gained) == 0 {
		a.gainers = append(a.gainers, key)
	}
	in.Seq = h.lastInput + uint64(len(h.gained)) + 1
	h.thread, h.intake, h.gained = cmp.Or(h.thread, in.Event.Thread), intake, append(h.gained, in)
	for _, name := range in.Names() {
		if !a.seen[name] {
			a.names, a.seen[name] = append(a.names, name), true
		}
	}
	return memory.Stored
}

// write stores all that was admitted, or nothing if what was read has changed. The threads' times
// are a microsecond apart, to keep their order.
func (a *admission) write(b *batch, written *bool) {
	var threads, intakes, owners, queues, data [][]byte
	var before, after, seqs []uint64
	for _, key := range a.gainers {
		h := a.heads[key]
		threads, intakes = append(threads, b.encode(h.thread)), append(intakes, b.encodeIntake(h.intake))
		before, after = append(before, h.lastInput), append(after, h.gained[len(h.gained)-1].Seq)
		for _, in := range h.gained {
			queue, _ := in.Queue()
			owners, seqs, queues, data = append(owners, []byte(key)), append(seqs, in.Seq), append(queues, []byte(queue)), append(data, b.encode(in))
		}
	}
	b.lock("inbox", a.gainers)
	one(b.Queue(`
		WITH heads AS (
			SELECT *, statement_timestamp() - (cardinality($1) - n) * interval '1 microsecond' AS at
			FROM unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::bigint[], $5::bigint[]) WITH ORDINALITY h(key, thread, intake, before, after, n)
		), unchanged AS (
			SELECT WHERE NOT EXISTS (SELECT FROM heads h WHERE before <> coalesce((SELECT last_input FROM threads WHERE key = h.key), 0))
			AND NOT EXISTS (SELECT FROM names WHERE name = ANY ($6))
		), touched AS (
			INSERT INTO threads AS t (key, thread, intake, last_input, active, due) SELECT key, thread, intake, after, at, at FROM heads, unchanged
			ON CONFLICT (key) DO UPDATE SET intake = excluded.intake, last_input = excluded.last_input, active = excluded.active,
				due = CASE WHEN t.epoch = 0 THEN least(t.due, excluded.due) ELSE t.due END
			RETURNING epoch
		), named AS (
			INSERT INTO names SELECT name, now() FROM unnest($6::bytea[]) name, unchanged
		), added AS (
			INSERT INTO inputs SELECT i.* FROM unnest($7::bytea[], $8::bigint[], $9::bytea[], $10::bytea[]) i, unchanged
		)
		SELECT count(CASE epoch WHEN 0 THEN pg_notify('bobbin_arrivals', '') ELSE pg_notify('bobbin_alarm', epoch::text) END) > 0 FROM touched`,
		bytesOf(a.gainers), threads, intakes, before, after, bytesOf(a.names), owners, seqs, queues, data), written)
}

// encodeIntake leaves out what is counted from the inbox, so that taking an input need not rewrite it.
func (b *batch) encodeIntake(intake memory.Intake) []byte {
	intake.Waiting = nil
	return b.encode(intake)
}
