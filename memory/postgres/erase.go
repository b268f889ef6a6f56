package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// unfinished is true of a row of threads that has, or waits for, an owner.
const unfinished = `(due IS NOT NULL OR EXISTS (SELECT FROM tickets k WHERE k.thread = key))`

// Erase implements memory.Store.
func (s *Store) Erase(ctx context.Context, platform, person string) (changed int, _ error) {
	if person == "" {
		return 0, errors.New("erase: no person was named")
	}
	who := chat.Thread{Platform: platform}.Who(person)
	err := s.do(ctx, func(b *batch) {
		b.Queue(`DO 'BEGIN LOCK erasures IN EXCLUSIVE MODE; END'`) // waits for the commits that have passed the fence
		b.Queue(`INSERT INTO erasures VALUES ($1, nextval('epochs')) ON CONFLICT (who) DO UPDATE SET epoch = excluded.epoch`, []byte(who))
		b.setValue(memory.ErasedKey(who), time.Now().UTC().Format(time.RFC3339Nano))
	})
	if err != nil {
		return 0, err
	}
	suspects, err := s.Search(ctx, platform, memory.Spelling(person))
	for i := 0; i < len(suspects) && err == nil; i++ {
		var erased bool
		if err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
			erased, err = eraseThread(ctx, tx, keyOf(suspects[i]), person)
			return err
		}); err == nil && erased {
			changed++
		}
	}
	return changed, err
}

// eraseThread does hold a lock between two round trips, or a busy thread might never be erased.
func eraseThread(ctx context.Context, tx pgx.Tx, thread []byte, person string) (bool, error) {
	var r memory.Record
	var read, write batch
	read.Queue(`SELECT FROM threads WHERE key = $1 FOR NO KEY UPDATE`, thread)
	read.loadRecord(thread, &r)
	if err := read.send(ctx, tx); err != nil {
		return false, err
	}
	edits, changed := r.Erase(person)
	if !changed {
		return false, nil
	}
	write.edit(thread, edits)
	write.Queue(`SELECT pg_notify('bobbin_revoked', epoch::text), pg_notify('bobbin_arrivals', '') FROM threads WHERE key = $1`, thread)
	write.Queue(`UPDATE threads SET state = $2, epoch = 0, due = CASE WHEN `+unfinished+` THEN least(due, now()) END WHERE key = $1`, thread, write.encode(r.State))
	return true, write.send(ctx, tx)
}

func (b *batch) loadRecord(thread []byte, r *memory.Record) {
	one(b.Queue(`SELECT thread, intake, state FROM threads WHERE key = $1`, thread), record(&r.Thread), record(&r.Intake), record(&r.State))
	b.loadEntries(thread, memory.View{}, &r.Entries)
	b.loadInputs(thread, 0, &r.Inputs)
}

// Wipe implements memory.Store. It frees for reuse the space of what was deleted, but cannot overwrite it.
func (s *Store) Wipe(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `VACUUM (SKIP_LOCKED) threads, entries, inputs, files, vals`)
	return err
}
