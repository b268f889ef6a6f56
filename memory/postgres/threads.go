package postgres

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Load implements memory.Store.
func (s *Store) Load(ctx context.Context, t chat.Thread) (state memory.State, err error) {
	err = s.do(ctx, func(b *batch) { one(b.Queue(`SELECT state FROM threads WHERE key = $1`, keyOf(t)), record(&state)) })
	return state, err
}

// Inputs implements memory.Store.
func (s *Store) Inputs(ctx context.Context, t chat.Thread, after uint64) (inputs []memory.Input, err error) {
	err = s.do(ctx, func(b *batch) { b.loadInputs(keyOf(t), after, &inputs) })
	return inputs, err
}

func (b *batch) loadInputs(thread []byte, after uint64, inputs *[]memory.Input) {
	var in memory.Input
	gather(b.Queue(`SELECT data, seq FROM inputs WHERE thread = $1 AND seq > $2 ORDER BY seq`, thread, min(after, math.MaxInt64)),
		inputs, &in, record(&in), &in.Seq)
}

// Entries implements memory.Store.
func (s *Store) Entries(ctx context.Context, t chat.Thread, v memory.View) (entries []memory.Entry, err error) {
	err = s.do(ctx, func(b *batch) { b.loadEntries(keyOf(t), v, &entries) })
	return entries, err
}

func (b *batch) loadEntries(thread []byte, v memory.View, entries *[]memory.Entry) {
	var e memory.Entry
	gather(b.Queue(`
		SELECT data, seq FROM entries WHERE thread = $1 AND seq < $2 AND seq = ANY ($3)
		UNION ALL SELECT data, seq FROM entries WHERE thread = $1 AND seq >= $2 AND seq < $4 AND ($5 = ''::bytea OR position($5 IN data) > 0)
		ORDER BY seq`, thread, v.From, v.Pinned, cmp.Or(v.Before, math.MaxInt64), []byte(v.Holding)), entries, &e, record(&e), &e.Seq)
}

// File implements memory.Store.
func (s *Store) File(ctx context.Context, t chat.Thread, message chat.MessageID, id string) (file memory.File, found bool, err error) {
	err = s.do(ctx, func(b *batch) {
		one(b.Queue(`SELECT data, true FROM files WHERE thread = $1 AND message = $2 AND id = $3`, keyOf(t), []byte(message), []byte(id)), record(&file), &found)
	})
	return file, found, err
}

// Threads implements memory.Store.
func (s *Store) Threads(ctx context.Context, platform string, since time.Time) (threads []chat.Thread, err error) {
	if platform != "" {
		platform += "/"
	}
	err = s.do(ctx, func(b *batch) {
		b.slow = since.IsZero()
		gatherThreads(b.Queue(`SELECT thread FROM threads WHERE active >= $1 AND key >= $2 AND key < $3 ORDER BY active DESC`,
			since, []byte(platform), []byte(past(platform))), &threads)
	})
	return threads, err
}

// Search implements memory.Store.
func (s *Store) Search(ctx context.Context, platform string, clue memory.Clue) (threads []chat.Thread, err error) {
	err = s.do(ctx, func(b *batch) {
		b.slow = true
		gatherThreads(b.Queue(`
			SELECT thread FROM threads WHERE key >= $1 AND key < $2 AND (position($3 IN intake) > 0 OR position($3 IN state) > 0
				OR EXISTS (SELECT FROM entries WHERE thread = key AND position($3 IN data) > 0)
				OR EXISTS (SELECT FROM inputs WHERE thread = key AND position($3 IN data) > 0))
			ORDER BY key`, []byte(platform+"/"), []byte(past(platform+"/")), []byte(clue)), &threads)
	})
	return threads, err
}

// Unfinished implements memory.Store.
func (s *Store) Unfinished(ctx context.Context) (threads []chat.Thread, err error) {
	err = s.do(ctx, func(b *batch) {
		gatherThreads(b.Queue(`SELECT thread FROM threads WHERE due IS NOT NULL UNION SELECT t.thread FROM tickets k JOIN threads t ON t.key = k.thread`), &threads)
	})
	return threads, err
}

func gatherThreads(q *pgx.QueuedQuery, threads *[]chat.Thread) {
	var t chat.Thread
	gather(q, threads, &t, record(&t))
}

func (b *batch) putEntries(thread []byte, entries []memory.Entry) {
	for _, e := range entries {
		b.Queue(`INSERT INTO entries VALUES ($1, $2, $3) ON CONFLICT (thread, seq) DO UPDATE SET data = excluded.data`, thread, e.Seq, b.encode(e))
	}
}

func (b *batch) putInputs(thread []byte, inputs []memory.Input) {
	for _, in := range inputs {
		queue, _ := in.Queue()
		b.Queue(`INSERT INTO inputs VALUES ($1, $2, $3, $4) ON CONFLICT (thread, seq) DO UPDATE SET data = excluded.data`, thread, in.Seq, []byte(queue), b.encode(in))
	}
}

func (b *batch) putFiles(thread []byte, files []memory.File) {
	for _, f := range files {
		b.Queue(`INSERT INTO files VALUES ($1, $2, $3, $4) ON CONFLICT (thread, message, id) DO UPDATE SET data = excluded.data`,
			thread, []byte(f.Message), []byte(f.ID), b.encode(f))
	}
}

func (b *batch) dropFiles(thread []byte, message chat.MessageID) {
	b.Queue(`DELETE FROM files WHERE thread = $1 AND message = $2`, thread, []byte(message))
}

func (b *batch) edit(thread []byte, edits memory.Edits) {
	for _, e := range edits.Removed {
		if b.Queue(`DELETE FROM entries WHERE thread = $1 AND seq = $2`, thread, e.Seq); e.Message != "" {
			b.dropFiles(thread, e.Message)
		}
	}
	for _, in := range edits.Taken {
		b.Queue(`DELETE FROM inputs WHERE thread = $1 AND seq = $2`, thread, in.Seq)
	}
	b.putEntries(thread, edits.Entries)
	b.putInputs(thread, edits.Inputs)
}
