package bolt

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/memory"
)

// sweepSize is how many keys one transaction of a sweep visits, so that turns do not wait for it.
const sweepSize = 250

// Expire implements memory.Store.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	err := s.sweep(ctx, active, nil, hour(before.Add(time.Hour)), func(tx *bbolt.Tx, key, _ []byte) (bool, error) {
		return expireThread(tx, key[8:], before)
	})
	if err != nil {
		return err
	}
	err = memory.EachExpired(ctx, s, before, func(from, end string) error {
		return s.sweep(ctx, values, []byte(from), []byte(end), func(*bbolt.Tx, []byte, []byte) (bool, error) { return true, nil })
	})
	if err != nil {
		return err
	}
	oldest := hour(time.Now().Add(-memory.NamesLast))
	err = s.sweep(ctx, names, nil, nil, func(_ *bbolt.Tx, _, stored []byte) (bool, error) {
		return bytes.Compare(stored, oldest) < 0, nil
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, meters, nil, nil, func(tx *bbolt.Tx, name, data []byte) (bool, error) {
		meter, err := memory.Decode[memory.Meter](data)
		over := err == nil && meter.Until.Before(time.Now())
		if over {
			tx.OnCommit(func() { s.leases.forgetMeter(string(name)) })
		}
		return over, err
	})
}

func expireThread(tx *bbolt.Tx, thread []byte, before time.Time) (bool, error) {
	h, err := loadHead(tx, string(thread))
	if err != nil || !h.Active.Before(before) || tx.Bucket(unfinished).Get(thread) != nil {
		return false, err
	}
	return true, deletePrefix(tx.Bucket(threads), keyOf(string(thread)))
}

// sweep visits a bucket's keys with a prefix, those below end if that is not nil, and deletes the stale ones.
func (s *Store) sweep(ctx context.Context, bucket, prefix, end []byte, stale func(tx *bbolt.Tx, key, value []byte) (bool, error)) error {
	for from := append([]byte{}, prefix...); from != nil && ctx.Err() == nil; {
		var next []byte
		err := s.writer.do(func(tx *bbolt.Tx) error {
			var doomed [][]byte
			next = nil
			visited := 0
			for key, value := range scan(tx.Bucket(bucket), prefix, from) {
				if key = bytes.Clone(key); end != nil && bytes.Compare(key, end) >= 0 {
					break
				}
				if visited++; visited > sweepSize {
					next = key
					break
				}
				if gone, err := stale(tx, key, value); err != nil {
					return err
				} else if gone {
					doomed = append(doomed, key)
				}
			}
			if len(doomed) == 0 {
				return errNoChange
			}
			return deleteAll(tx.Bucket(bucket), doomed)
		})
		if err != nil {
			return err
		}
		from = next
	}
	return ctx.Err()
}

// deleteAll deletes keys that a scan has gathered: deleting during the scan would skip some.
func deleteAll(b *bbolt.Bucket, keys [][]byte) error {
	for _, key := range keys {
		if err := b.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func deletePrefix(b *bbolt.Bucket, prefix []byte) error {
	var keys [][]byte
	for key := range scan(b, prefix, nil) {
		keys = append(keys, key)
	}
	return deleteAll(b, keys)
}
