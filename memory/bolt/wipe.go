package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/internal/pace"
)

// wipeSize is how many pages one stretch of a wipe visits, so that turns do not wait for it.
const wipeSize = 1024

var errBeingRead = errors.New("a reader still sees pages that have been freed")

// Wipe leaves no trace in the file of what was deleted before it. bbolt writes pages whole, so
// such traces are only in free pages, which it overwrites with zeros. It waits for a backup.
func (s *Store) Wipe(ctx context.Context) (err error) {
	defer s.readAhead()()
	for first := 0; err == nil; {
		var wrote bool
		err = s.writer.alone(func(db *bbolt.DB) (err error) {
			wrote, err = wipeStretch(db, s.file, first)
			return err
		})
		if errors.Is(err, errBeingRead) {
			err = pace.Sleep(ctx, time.Millisecond)
			continue
		}
		if first += wipeSize; wrote { // now, or a commit's sync would have to write it all
			err = cmp.Or(s.file.Sync(), err)
		}
		err = cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("wipe the store's free pages: %w", err)
}

// wipeStretch needs nothing else to be writing. It returns io.EOF at the end of the file.
func wipeStretch(db *bbolt.DB, file *os.File, first int) (wrote bool, _ error) {
	// A write transaction begins by releasing the freed pages that no reader sees, and ends by counting the rest.
	if err := db.Update(func(*bbolt.Tx) error { return errNoChange }); !errors.Is(err, errNoChange) {
		return false, err
	} else if db.Stats().PendingPageN > 0 {
		return false, errBeingRead
	}
	size := db.Info().PageSize
	held, zeros := make([]byte, size), make([]byte, size)
	err := db.View(func(tx *bbolt.Tx) error {
		for id := first; id < first+wipeSize; id++ {
			if page, err := tx.Page(id); err != nil {
				return err
			} else if page != nil && page.Type != "free" { // nil is past the last, where a crash may have left some
				continue
			}
			at := int64(id) * int64(size)
			n, err := file.ReadAt(held, at)
			if !bytes.Equal(held[:n], zeros[:n]) {
				_, writeErr := file.WriteAt(zeros[:n], at)
				wrote, err = true, cmp.Or(writeErr, err)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return wrote, err
}
