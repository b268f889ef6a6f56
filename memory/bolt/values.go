package bolt

import (
	"bytes"
	"context"
	"iter"

	"go.etcd.io/bbolt"

	"bobbin/memory"
)

// Get implements memory.Values.
func (s *Store) Get(_ context.Context, key string) (value string, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		value = string(tx.Bucket(values).Get([]byte(key)))
		return nil
	})
	return value, err
}

// Set implements memory.Values.
func (s *Store) Set(_ context.Context, key, value string) error {
	return s.writer.do(func(tx *bbolt.Tx) error { return setValue(tx, key, value) })
}

// Update implements memory.Values.
func (s *Store) Update(_ context.Context, key string, change func(old string) (string, error)) error {
	return s.writer.do(func(tx *bbolt.Tx) error {
		old := string(tx.Bucket(values).Get([]byte(key)))
		value, err := change(old)
		switch {
		case err != nil:
			return err
		case value == old:
			return errNoChange
		}
		return setValue(tx, key, value)
	})
}

func setValue(tx *bbolt.Tx, key, value string) error {
	if value == "" {
		return tx.Bucket(values).Delete([]byte(key))
	}
	return tx.Bucket(values).Put([]byte(key), []byte(value))
}

// Scan implements memory.Values.
func (s *Store) Scan(_ context.Context, span memory.Span) (found []memory.Value, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		for key, text := range within(tx.Bucket(values), span) {
			if !span.Holding.In(text) {
				continue
			}
			if found = append(found, memory.Value{Key: string(key), Text: string(text)}); len(found) == span.Limit {
				break
			}
		}
		return nil
	})
	return found, err
}

// within yields the pairs of a span, whatever its clue and its limit.
func within(b *bbolt.Bucket, span memory.Span) iter.Seq2[[]byte, []byte] {
	prefix := []byte(span.Prefix)
	if !span.Reverse {
		return scan(b, prefix, []byte(max(span.Prefix, span.After+"\x00")))
	}
	end := span.Prefix + "\xff" // past every key, since no text has that byte
	if span.After != "" {
		end = min(end, span.After)
	}
	return func(yield func(key, value []byte) bool) {
		c := b.Cursor()
		c.Seek([]byte(end))
		for k, v := c.Prev(); k != nil && bytes.HasPrefix(k, prefix) && yield(k, v); {
			k, v = c.Prev()
		}
	}
}
