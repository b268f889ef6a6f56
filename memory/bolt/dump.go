package bolt

import (
	"bytes"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/memory"
)

// Dump is a memory.Dump. Writes may wait while it runs.
func (s *Store) Dump(visit func(memory.Item) error) error {
	defer s.readAhead()()
	return s.db.View(func(tx *bbolt.Tx) error {
		for key := range scan(tx.Bucket(threads), nil, nil) {
			if thread, tagged, _ := bytes.Cut(key, []byte{0}); tagged[0] == headTag {
				if err := dumpThread(tx, string(thread), visit); err != nil {
					return err
				}
			}
		}
		return dumpRest(tx, visit)
	})
}

func dumpThread(tx *bbolt.Tx, thread string, visit func(memory.Item) error) error {
	h, r, err := loadRecord(tx, thread)
	if err != nil {
		return err
	}
	r.Intake.Waiting = nil
	archive := memory.Archive{Record: r, Active: portable(h.Active), Unfinished: tx.Bucket(unfinished).Get([]byte(thread)) != nil}
	if err := visit(memory.Item{Key: thread, Thread: &archive}); err != nil {
		return err
	}
	for _, data := range scan(tx.Bucket(threads), keyOf(thread, fileTag), nil) {
		file, err := memory.Decode[memory.File](data)
		if err = errors.Join(err, visit(memory.Item{Key: thread, File: &file})); err != nil {
			return err
		}
	}
	return nil
}

func dumpRest(tx *bbolt.Tx, visit func(memory.Item) error) error {
	for name, hours := range scan(tx.Bucket(names), nil, nil) {
		if err := visit(memory.Item{Key: string(name), Name: portable(time.Unix(int64(seqOf(hours))*3600, 0))}); err != nil {
			return err
		}
	}
	for name, data := range scan(tx.Bucket(meters), nil, nil) {
		meter, err := memory.Decode[memory.Meter](data)
		meter.Until = portable(meter.Until)
		if err = errors.Join(err, visit(memory.Item{Key: string(name), Meter: &meter})); err != nil {
			return err
		}
	}
	return tx.Bucket(values).ForEach(func(key, text []byte) error {
		return visit(memory.Item{Key: string(key), Value: string(text)})
	})
}

func portable(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
