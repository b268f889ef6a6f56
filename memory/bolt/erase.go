package bolt

import (
	"bytes"
	"context"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// An erasure goes in stretches of whole threads, so that turns do not wait for it. One ends after
// searching so many bytes, or finding threads of so many, which must then be decoded and rewritten.
const searchedBytes, foundBytes = 8 << 20, 256 << 10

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
	prefix := []byte(platform + "/")
	for from := prefix; from != nil; {
		if err := ctx.Err(); err != nil {
			return changed, err
		}
		var suspects []string
		if err := s.db.View(func(tx *bbolt.Tx) error {
			suspects, from = search(tx.Bucket(threads), prefix, from, memory.Spelling(person))
			return nil
		}); err != nil {
			return changed, err
		}
		n, err := s.eraseFrom(suspects, person)
		if changed += n; err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// search returns the threads of one stretch whose records hold some bytes, and where the next begins.
func search(b *bbolt.Bucket, prefix, from, needle []byte) (suspects []string, next []byte) {
	var thread []byte
	var searched, found, size int
	var suspect bool
	for key, data := range scan(b, prefix, from) {
		owner, tagged, _ := bytes.Cut(key, []byte{0})
		if !bytes.Equal(owner, thread) {
			if searched >= searchedBytes || found >= foundBytes {
				return suspects, bytes.Clone(key)
			}
			thread, size, suspect = owner, 0, false
		}
		if tagged[0] == fileTag { // large, and reached through its entry
			continue
		}
		searched, size = searched+len(data), size+len(data)
		if !suspect && bytes.Contains(data, needle) {
			suspects, suspect = append(suspects, string(thread)), true
		}
		if suspect {
			found, size = found+size, 0
		}
	}
	return suspects, nil
}

// eraseFrom has a transaction to itself: a commit that shared it would still find its lease held.
func (s *Store) eraseFrom(suspects []string, person string) (changed int, err error) {
	if len(suspects) == 0 {
		return 0, nil
	}
	apply := func(tx *bbolt.Tx) error {
		outcome := errNoChange
		for _, thread := range suspects {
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
