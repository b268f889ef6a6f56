package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/memory"
)

// importSize is how many statements of an import share a round trip.
const importSize = 500

const hasData = `SELECT EXISTS (SELECT FROM threads UNION ALL SELECT FROM names UNION ALL SELECT FROM meters UNION ALL SELECT FROM vals)`

// Empty tells whether the database holds nothing, as Import needs.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	var used bool
	err := s.do(ctx, func(b *batch) { one(b.Queue(hasData), &used) })
	if err != nil {
		return false, explain(s.pool.Config().ConnConfig, err)
	}
	return !used, nil
}

// Census counts what was imported.
type Census struct{ Threads, Unfinished, Entries, Inputs, Files, Names, Meters, Values int }

// Import fills an empty database from another store, and reads all back to compare. It is one
// transaction, so a failure leaves the database empty. Unfinished threads are taken up as after a crash.
func (s *Store) Import(ctx context.Context, source memory.Dump) (n Census, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := seize(ctx, tx); err != nil {
			return err
		}
		b := &batch{slow: true}
		err := source(func(item memory.Item) error {
			if b.insert(item, &n); b.Len() < importSize && item.File == nil {
				return nil
			}
			defer func() { b = &batch{slow: true} }()
			return b.send(ctx, tx)
		})
		if err != nil {
			return err
		}
		if err := b.send(ctx, tx); err != nil {
			return err
		}
		return compare(source, func(visit func(memory.Item) error) error { return dump(ctx, tx, visit) })
	})
	return n, err
}

// seize keeps other writers out of a database, which must be empty, for as long as a transaction takes.
func seize(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `
		SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL application_name = 'bobbin migrate';
		LOCK threads, names, meters, vals IN SHARE ROW EXCLUSIVE MODE`); err != nil {
		return err
	}
	var used bool
	err := tx.QueryRow(ctx, hasData).Scan(&used)
	if used {
		return errors.New("it already has data, so nothing was copied: point store.url at an empty database, and start no node before this is done")
	}
	return err
}

func (b *batch) insert(item memory.Item, n *Census) {
	switch key := []byte(item.Key); {
	case item.Thread != nil:
		t, lastInput := item.Thread, uint64(0)
		for _, in := range t.Inputs {
			lastInput = in.Seq
		}
		b.Queue(`INSERT INTO threads (key, thread, intake, state, active, last_input, dirty, due) VALUES ($1, $2, $3, $4, $5, $6, $7, CASE WHEN $7 THEN clock_timestamp() END)`,
			key, b.encode(t.Thread), b.encodeIntake(t.Intake), b.encode(t.State), t.Active, lastInput, t.Unfinished)
		b.edit(key, memory.Edits{Entries: t.Entries, Inputs: t.Inputs})
		if n.Threads, n.Entries, n.Inputs = n.Threads+1, n.Entries+len(t.Entries), n.Inputs+len(t.Inputs); t.Unfinished {
			n.Unfinished++
		}
	case item.File != nil:
		b.putFiles(key, []memory.File{*item.File})
		n.Files++
	case item.Meter != nil:
		b.Queue(`INSERT INTO meters VALUES ($1, $2, $3)`, key, item.Meter.Used, item.Meter.Until)
		n.Meters++
	case item.Value != "":
		b.setValue(item.Key, item.Value)
		n.Values++
	default:
		b.Queue(`INSERT INTO names VALUES ($1, $2)`, key, item.Name)
		n.Names++
	}
}

// compare returns an error unless two dumps are the same.
func compare(source, copied memory.Dump) error {
	var sourceErr error
	next, stop := iter.Pull(func(yield func(memory.Item) bool) {
		sourceErr = source(func(item memory.Item) error {
			if !yield(item) {
				return context.Canceled
			}
			return nil
		})
	})
	defer stop()
	differs := func(key string) error { return fmt.Errorf("the copy differs at %q, so it was not kept", key) }
	err := copied(func(got memory.Item) error {
		if want, _ := next(); !reflect.DeepEqual(got, want) {
			return differs(got.Key)
		}
		return nil
	})
	if missing, more := next(); more && err == nil {
		return differs(missing.Key)
	}
	return errors.Join(err, sourceErr)
}

// dump is a memory.Dump of what a transaction sees.
func dump(ctx context.Context, tx pgx.Tx, visit func(memory.Item) error) error {
	var threads [][]byte
	if err := tx.QueryRow(ctx, `SELECT ARRAY(SELECT key FROM threads ORDER BY key)`).Scan(&threads); err != nil {
		return err
	}
	for _, thread := range threads {
		b := batch{slow: true}
		b.dumpThread(thread, visit)
		if err := b.send(ctx, tx); err != nil {
			return err
		}
	}
	b := batch{slow: true}
	var key, value []byte
	var stored time.Time
	var m memory.Meter
	each(b.Queue(`SELECT name, stored FROM names ORDER BY name`), func() error {
		return visit(memory.Item{Key: string(key), Name: stored.UTC()})
	}, &key, &stored)
	each(b.Queue(`SELECT name, used, until FROM meters ORDER BY name`), func() error {
		return visit(memory.Item{Key: string(key), Meter: &memory.Meter{Used: m.Used, Until: m.Until.UTC()}})
	}, &key, &m.Used, &m.Until)
	each(b.Queue(`SELECT key, value FROM vals ORDER BY key`), func() error {
		return visit(memory.Item{Key: string(key), Value: string(value)})
	}, &key, &value)
	return b.send(ctx, tx)
}

func (b *batch) dumpThread(thread []byte, visit func(memory.Item) error) {
	var t memory.Archive
	var file memory.File
	b.loadRecord(thread, &t.Record)
	each(b.Queue(`SELECT active, `+unfinished+` FROM threads WHERE key = $1`, thread), func() error {
		t.Active = t.Active.UTC()
		return visit(memory.Item{Key: string(thread), Thread: &t})
	}, &t.Active, &t.Unfinished)
	each(b.Queue(`SELECT data FROM files WHERE thread = $1 ORDER BY message, id`, thread), func() error {
		return visit(memory.Item{Key: string(thread), File: new(file)})
	}, record(&file))
}
