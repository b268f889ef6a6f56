package bolt

import (
	"bytes"
	"context"
	"slices"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Commit implements memory.Store.
func (s *Store) Commit(_ context.Context, l memory.Lease, c memory.Change) (fresh []memory.Input, err error) {
	thread := l.Thread.Key()
	err = s.writer.do(func(tx *bbolt.Tx) error {
		if !s.leases.mayCommit(l, c) {
			return memory.ErrLeaseLost
		}
		if err := takeInputs(tx, thread, c.Taken); err != nil {
			return err
		}
		if err := record(tx.Bucket(threads), l.Thread, c); err != nil {
			return err
		}
		for key, value := range c.Values {
			if err := setValue(tx, key, value); err != nil {
				return err
			}
		}
		if err := s.charge(tx, l, c.Charges); err != nil {
			return err
		}
		if fresh, err = loadInputs(tx, thread, c.Seen); err != nil || len(fresh) > 0 || c.Release == nil {
			return err
		}
		tx.OnCommit(func() { s.leases.release(l, *c.Release) })
		if *c.Release != (memory.Release{}) {
			return nil
		}
		return tx.Bucket(unfinished).Delete([]byte(thread))
	})
	if err != nil {
		return nil, err
	}
	return fresh, nil
}

func takeInputs(tx *bbolt.Tx, thread string, taken []memory.Input) error {
	if len(taken) == 0 {
		return nil
	}
	h, err := loadHead(tx, thread)
	if err != nil {
		return err
	}
	for _, in := range taken {
		h.Intake.Took(in)
		if err := tx.Bucket(threads).Delete(numbered(keyOf(thread, inputTag), in.Seq)); err != nil {
			return err
		}
	}
	return put(tx.Bucket(threads), keyOf(thread, headTag), h)
}

func record(b *bbolt.Bucket, t chat.Thread, c memory.Change) error {
	thread := t.Key()
	for _, entry := range c.Entries {
		if err := put(b, numbered(keyOf(thread, entryTag), entry.Seq), entry); err != nil {
			return err
		}
	}
	for _, file := range c.Files {
		if err := put(b, fileKey(thread, file.Message, file.ID), file); err != nil {
			return err
		}
	}
	for _, id := range c.Erased {
		if err := deleteMessage(b, t, id, &c.State); err != nil {
			return err
		}
	}
	if c.Unsaid != "" {
		if err := deleteAnswer(b, t, c.Unsaid, &c.State); err != nil {
			return err
		}
	}
	return put(b, keyOf(thread, stateTag), c.State)
}

func deleteMessage(b *bbolt.Bucket, t chat.Thread, id chat.MessageID, state *memory.State) error {
	if err := deletePrefix(b, fileKey(t.Key(), id, "")); err != nil {
		return err
	}
	found, err := entriesWith(b, t, id)
	at := slices.IndexFunc(found, func(e memory.Entry) bool { return e.Message == id })
	if err != nil || at < 0 {
		return err
	}
	deleted, prefix := found[at], keyOf(t.Key(), entryTag)
	state.Remove(deleted.Seq)
	if err := b.Delete(numbered(prefix, deleted.Seq)); err != nil || deleted.Turn == "" {
		return err
	}
	found, err = entriesWith(b, t, deleted.Turn)
	alone := !slices.ContainsFunc(found, func(e memory.Entry) bool { return e.Kind == memory.Asked && e.Turn == deleted.Turn })
	for _, e := range found {
		switch {
		case err != nil:
		case alone && e.Kind == memory.Acted && e.Turn == deleted.Turn: // its calls repeat the question
			state.Remove(e.Seq)
			err = b.Delete(numbered(prefix, e.Seq))
		case e.Outlive(t, deleted):
			err = put(b, numbered(prefix, e.Seq), e)
		}
	}
	return err
}

func deleteAnswer(b *bbolt.Bucket, t chat.Thread, turn chat.MessageID, state *memory.State) error {
	found, err := entriesWith(b, t, turn)
	for _, e := range found {
		if e.Kind == memory.Answered && e.Turn == turn {
			state.Forget(e.Seq)
			return put(b, numbered(keyOf(t.Key(), entryTag), e.Seq), e.Unsaid())
		}
	}
	return err
}

// entriesWith returns the entries that hold an id anywhere, without decoding a long transcript.
func entriesWith(b *bbolt.Bucket, t chat.Thread, id chat.MessageID) (entries []memory.Entry, _ error) {
	needle := spelling(string(id))
	for key, data := range scan(b, keyOf(t.Key(), entryTag), nil) {
		if bytes.Contains(data, needle) {
			entry, err := decodeEntry(key, data)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (s *Store) charge(tx *bbolt.Tx, l memory.Lease, charges []memory.Charge) error {
	for _, c := range charges {
		meter, err := decode[memory.Meter](tx.Bucket(meters).Get([]byte(c.Meter)))
		if err != nil {
			return err
		}
		meter = meter.Add(c)
		if err := put(tx.Bucket(meters), []byte(c.Meter), meter); err != nil {
			return err
		}
		tx.OnCommit(func() { s.leases.settle(l, c.Meter, meter) })
	}
	return nil
}

// Await implements memory.Store.
func (s *Store) Await(ctx context.Context, lane memory.Lane) error { return s.leases.await(ctx, lane) }

// Claim implements memory.Store.
func (s *Store) Claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	l, ok := s.leases.claim(ctx, lane)
	return l, ok, nil
}

// InLine implements memory.Store.
func (s *Store) InLine(_ context.Context, person string) (own, all int, _ error) {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	return s.leases.line.people[person].tickets, len(s.leases.line.waiting), nil
}

// Abandon implements memory.Store.
func (s *Store) Abandon(l memory.Lease) { s.leases.abandon(l) }

// Reserve implements memory.Store.
func (s *Store) Reserve(_ context.Context, l memory.Lease, holds ...memory.Hold) (*memory.Refusal, error) {
	return s.leases.reserve(l, holds)
}
