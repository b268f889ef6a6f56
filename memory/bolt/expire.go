package bolt

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/memory"
)

// So that turns do not wait for a sweep, each of its transactions ends after visiting so many keys,
// or with the thread that takes it to so many deleted records.
const sweepSize, sweepRecords = 250, 2000

// Expire implements memory.Store.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	err := s.sweep(ctx, active, nil, hour(before.Add(time.Hour)), func(st *stretch, key, _ []byte) (bool, error) {
		return st.expireThread(string(key[8:]), before)
	})
	if err != nil {
		return err
	}
	err = memory.EachExpired(ctx, s, before, func(from, end string) error {
		return s.sweep(ctx, values, []byte(from), []byte(end), func(*stretch, []byte, []byte) (bool, error) { return true, nil })
	})
	if err != nil {
		return err
	}
	oldest := hour(time.Now().Add(-memory.NamesLast))
	err = s.sweep(ctx, names, nil, nil, func(_ *stretch, _, stored []byte) (bool, error) {
		return bytes.Compare(stored, oldest) < 0, nil
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, meters, nil, nil, func(st *stretch, name, data []byte) (bool, error) {
		meter, err := memory.Decode[memory.Meter](data)
		over := err == nil && meter.Until.Before(time.Now())
		if over {
			st.tx.OnCommit(func() { s.leases.forgetMeter(string(name)) })
		}
		return over, err
	})
}

// stretch is one transaction of a sweep.
type stretch struct {
	tx               *bbolt.Tx
	visited, records int
}

func (st *stretch) expireThread(thread string, before time.Time) (bool, error) {
	h, err := loadHead(st.tx, thread)
	if err != nil || !h.Active.Before(before) || st.tx.Bucket(unfinished).Get([]byte(thread)) != nil {
		return false, err
	}
	keys := keysWith(st.tx.Bucket(threads), keyOf(thread))
	st.records += len(keys)
	return true, deleteAll(st.tx.Bucket(threads), keys)
}

// sweep visits a bucket's keys with a prefix, those below end if that is not nil, and deletes the stale ones.
func (s *Store) sweep(ctx context.Context, bucket, prefix, end []byte, stale func(st *stretch, key, value []byte) (bool, error)) error {
	for from := append([]byte{}, prefix...); from != nil && ctx.Err() == nil; {
		var next []byte
		err := s.writer.do(func(tx *bbolt.Tx) error {
			var doomed [][]byte
			next = nil
			st := stretch{tx: tx}
			for key, value := range scan(tx.Bucket(bucket), prefix, from) {
				if key = bytes.Clone(key); end != nil && bytes.Compare(key, end) >= 0 {
					break
				}
				if st.visited++; st.visited > sweepSize || st.records >= sweepRecords {
					next = key
					break
				}
				if gone, err := stale(&st, key, value); err != nil {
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

func deletePrefix(b *bbolt.Bucket, prefix []byte) error { return deleteAll(b, keysWith(b, prefix)) }

func keysWith(b *bbolt.Bucket, prefix []byte) (keys [][]byte) {
	for key := range scan(b, prefix, nil) {
		keys = append(keys, key)
	}
	return keys
}
