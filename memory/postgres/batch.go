package postgres

import (
	"context"
	"errors"
	"hash/crc64"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// batch is statements that go in one round trip and one transaction. Each sees what was committed
// before it began. Text is passed as []byte, since pgx would send a string as bytea's escaped form.
type batch struct {
	pgx.Batch
	err  error // of encoding a record
	slow bool  // it may read whole tables
}

type sender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func (b *batch) send(ctx context.Context, to sender) error {
	if b.err != nil || b.Len() == 0 {
		return b.err
	}
	limit := patience
	if b.slow {
		limit = slowPatience
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return to.SendBatch(ctx, &b.Batch).Close()
}

// do sends the batch that fill makes. Like a write to a file it is not given up halfway when ctx
// ends, which would cost a connection and leave its outcome unknown.
func (s *Store) do(ctx context.Context, fill func(*batch)) error {
	var b batch
	if fill(&b); !b.slow {
		ctx = context.WithoutCancel(ctx)
	}
	return b.send(ctx, s.pool)
}

func (b *batch) encode(record any) []byte {
	data, err := memory.Encode(record)
	b.err = errors.Join(b.err, err)
	return data
}

// lock takes a lock on each name until the batch ends, in an order that all nodes share.
func (b *batch) lock(kind string, names []string) {
	ids := make([]int64, len(names))
	for i, name := range names {
		ids[i] = int64(crc64.Checksum([]byte(kind+"/"+name), crc64.MakeTable(crc64.ECMA)) >> 1)
	}
	slices.Sort(ids)
	b.Queue(`SELECT pg_advisory_xact_lock(id) FROM unnest($1::bigint[]) id`, ids)
}

// each scans every row of a statement into the same places, and calls found after each.
func each(q *pgx.QueuedQuery, found func() error, into ...any) {
	q.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, found)
		return err
	})
}

// gather adds a copy of row to all for every row of a statement, which it scans into parts of row.
func gather[T any](q *pgx.QueuedQuery, all *[]T, row *T, into ...any) {
	each(q, func() error {
		*all = append(*all, *row)
		return nil
	}, into...)
}

// one scans a statement's row, if it has one.
func one(q *pgx.QueuedQuery, into ...any) { each(q, func() error { return nil }, into...) }

// stored is a place to scan a record into.
type stored[T any] struct{ record *T }

func record[T any](into *T) *stored[T] { return &stored[T]{into} }

// ScanBytes implements pgtype.BytesScanner.
func (s *stored[T]) ScanBytes(data []byte) (err error) {
	*s.record, err = memory.Decode[T](data)
	return err
}

func keyOf(t chat.Thread) []byte { return []byte(t.Key()) }

func bytesOf[T ~string](texts []T) [][]byte {
	all := make([][]byte, len(texts))
	for i, text := range texts {
		all[i] = []byte(text)
	}
	return all
}

// past returns a key beyond all that have a prefix, since no text has that byte.
func past(prefix string) string { return prefix + "\xff" }

// until returns a time of this node's as a wait, so that the database's clock need not agree with it.
func until(t time.Time) *time.Duration {
	if t.IsZero() {
		return nil
	}
	return new(max(0, time.Until(t)))
}
