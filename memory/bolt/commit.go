package bolt

import (
	"context"
	"errors"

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
	edits, err := c.Delete(t, func(v memory.View) ([]memory.Entry, error) { return loadEntries(b, thread, v) })
	for _, id := range c.Erased {
		err = errors.Join(err, deletePrefix(b, fileKey(thread, id, "")))
	}
	return errors.Join(err, edit(b, thread, edits), put(b, keyOf(thread, stateTag), c.State))
}

func (s *Store) charge(tx *bbolt.Tx, l memory.Lease, charges []memory.Charge) error {
	for _, c := range charges {
		meter, err := memory.Decode[memory.Meter](tx.Bucket(meters).Get([]byte(c.Meter)))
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

// Unfinished implements memory.Store.
func (s *Store) Unfinished(context.Context) (threads []chat.Thread, _ error) {
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	for _, slot := range s.leases.slots {
		threads = append(threads, slot.thread)
	}
	return threads, nil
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
