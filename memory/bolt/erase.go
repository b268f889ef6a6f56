package bolt

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Erase implements memory.Store.
func (s *Store) Erase(ctx context.Context, platform, person string) (changed int, _ error) {
	if person == "" {
		return 0, errors.New("erase: no person was named")
	}
	who := chat.Thread{Platform: platform}.Who(person)
	if err := s.Set(ctx, memory.ErasedKey(who), time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
		return 0, err
	}
	s.leases.erasing(platform, person)
	err := s.search(ctx, platform, memory.Spelling(person), func(suspects []chat.Thread) error {
		n, err := s.eraseFrom(suspects, person)
		changed += n
		return err
	})
	return changed, err
}

// eraseFrom has a transaction to itself: a commit that shared it would still find its lease held.
func (s *Store) eraseFrom(suspects []chat.Thread, person string) (changed int, err error) {
	if len(suspects) == 0 {
		return 0, nil
	}
	apply := func(tx *bbolt.Tx) error {
		outcome := errNoChange
		for _, suspect := range suspects {
			thread := suspect.Key()
			if err := eraseThread(tx, thread, person); err == nil {
				outcome = nil
				tx.OnCommit(func() {
					s.leases.changed(thread)
					changed++
				})
			} else if !errors.Is(err, errNoChange) {
				return err
			}
		}
		return outcome
	}
	if err = s.writer.alone(func(db *bbolt.DB) error { return db.Update(apply) }); errors.Is(err, errNoChange) {
		err = nil
	}
	return changed, err
}

func loadRecord(tx *bbolt.Tx, thread string) (head, memory.Record, error) {
	b := tx.Bucket(threads)
	h, headErr := loadHead(tx, thread)
	state, stateErr := memory.Decode[memory.State](b.Get(keyOf(thread, stateTag)))
	entries, entriesErr := loadEntries(b, thread, memory.View{})
	inputs, inputsErr := loadInputs(tx, thread, 0)
	r := memory.Record{Thread: h.Thread, Intake: h.Intake, State: state, Entries: entries, Inputs: inputs}
	return h, r, errors.Join(headErr, stateErr, entriesErr, inputsErr)
}

func eraseThread(tx *bbolt.Tx, thread, person string) error {
	b := tx.Bucket(threads)
	h, r, err := loadRecord(tx, thread)
	if err != nil {
		return err
	}
	edits, changed := r.Erase(person)
	if !changed {
		return errNoChange
	}
	h.Intake = r.Intake
	return errors.Join(put(b, keyOf(thread, headTag), h), put(b, keyOf(thread, stateTag), r.State), edit(b, thread, edits))
}

func edit(b *bbolt.Bucket, thread string, edits memory.Edits) error {
	var errs []error
	for _, e := range edits.Removed {
		if errs = append(errs, b.Delete(numbered(keyOf(thread, entryTag), e.Seq))); e.Message != "" {
			errs = append(errs, deletePrefix(b, fileKey(thread, e.Message, "")))
		}
	}
	for _, e := range edits.Entries {
		errs = append(errs, put(b, numbered(keyOf(thread, entryTag), e.Seq), e))
	}
	for _, in := range edits.Taken {
		errs = append(errs, b.Delete(numbered(keyOf(thread, inputTag), in.Seq)))
	}
	for _, in := range edits.Inputs {
		errs = append(errs, put(b, numbered(keyOf(thread, inputTag), in.Seq), in))
	}
	return errors.Join(errs...)
}
