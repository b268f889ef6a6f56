package bolt

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Enqueue implements memory.Store.
func (s *Store) Enqueue(_ context.Context, inputs []memory.Input) ([]memory.Fate, error) {
	fates := make([]memory.Fate, len(inputs))
	err := s.writer.do(func(tx *bbolt.Tx) (err error) {
		for i, in := range inputs {
			if fates[i], err = s.enqueue(tx, in); err != nil {
				return err
			}
		}
		if !slices.Contains(fates, memory.Stored) {
			return errNoChange
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return fates, nil
}

func (s *Store) enqueue(tx *bbolt.Tx, in memory.Input) (memory.Fate, error) {
	if slices.ContainsFunc(in.Bars(), func(name string) bool { return tx.Bucket(names).Get([]byte(name)) != nil }) {
		return memory.Duplicate, nil
	}
	thread := in.Event.Thread
	h, err := loadHead(tx, thread.Key())
	if err != nil {
		return "", err
	}
	if fate := h.Intake.Admit(&in); fate != memory.Stored {
		return fate, nil
	}
	h.Thread = cmp.Or(h.Thread, thread)
	thread = h.Thread
	if err := touch(tx, h); err != nil {
		return "", err
	}
	if err := addInput(tx, &in); err != nil {
		return "", err
	}
	if s.writer.lone { // else the new holder might read what another write is changing
		s.leases.foresee(thread, in)
		s.writer.undos = append(s.writer.undos, func() { s.leases.unsee(thread) })
	}
	tx.OnCommit(func() { s.leases.arrive(thread) })
	return memory.Stored, nil
}

// touch stores the head of a thread that has just gained an input.
func touch(tx *bbolt.Tx, h head) error {
	before := activeKey(h)
	h.Active = time.Now()
	if after := activeKey(h); !bytes.Equal(before, after) {
		if err := tx.Bucket(active).Delete(before); err != nil {
			return err
		}
		if err := tx.Bucket(active).Put(after, nil); err != nil {
			return err
		}
	}
	if err := tx.Bucket(unfinished).Put([]byte(h.Thread.Key()), []byte{}); err != nil {
		return err
	}
	return put(tx.Bucket(threads), keyOf(h.Thread.Key(), headTag), h)
}

func addInput(tx *bbolt.Tx, in *memory.Input) (err error) {
	for _, name := range in.Names() {
		if err := tx.Bucket(names).Put([]byte(name), hour(time.Now())); err != nil {
			return err
		}
	}
	if in.Seq, err = tx.Bucket(threads).NextSequence(); err != nil {
		return err
	}
	return put(tx.Bucket(threads), numbered(keyOf(in.Event.Thread.Key(), inputTag), in.Seq), in)
}

// Inputs implements memory.Store.
func (s *Store) Inputs(_ context.Context, t chat.Thread, after uint64) (inputs []memory.Input, err error) {
	unsynced := s.leases.foreseen(t) // first, since they leave it for the file
	err = s.db.View(func(tx *bbolt.Tx) error {
		inputs, err = loadInputs(tx, t.Key(), after)
		return err
	})
	for _, in := range unsynced {
		if in.Seq > after && (len(inputs) == 0 || in.Seq > inputs[len(inputs)-1].Seq) {
			inputs = append(inputs, in)
		}
	}
	return inputs, err
}

func loadInputs(tx *bbolt.Tx, thread string, after uint64) (inputs []memory.Input, err error) {
	prefix := keyOf(thread, inputTag)
	for key, data := range scan(tx.Bucket(threads), prefix, numbered(prefix, after+1)) {
		in, err := memory.Decode[memory.Input](data)
		if err != nil {
			return nil, err
		}
		in.Seq = seqOf(key)
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// Threads implements memory.Store.
func (s *Store) Threads(_ context.Context, platform string, since time.Time) ([]chat.Thread, error) {
	type activity struct { // the part of a head that counts here, of which there may be very many
		Thread chat.Thread `json:"thread"`
		Active time.Time   `json:"active"`
	}
	if since.IsZero() { // all of them, whose heads lie all over the file
		defer s.readAhead()()
	}
	var all []*activity
	err := s.db.View(func(tx *bbolt.Tx) error {
		heads := tx.Bucket(threads)
		for key := range scan(tx.Bucket(active), nil, hour(since)) {
			if thread := string(key[8:]); platform == "" || strings.HasPrefix(thread, platform+"/") {
				a, err := memory.Decode[*activity](heads.Get(keyOf(thread, headTag)))
				if err != nil {
					return err
				} else if a != nil && !a.Active.Before(since) {
					all = append(all, a)
				}
			}
		}
		return nil
	})
	slices.SortFunc(all, func(a, b *activity) int { return b.Active.Compare(a.Active) })
	found := slices.Grow([]chat.Thread(nil), len(all))
	for _, a := range all {
		found = append(found, a.Thread)
	}
	return found, err
}
