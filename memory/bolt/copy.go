package bolt

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// copyBatch is how many bytes one transaction of a copy holds in memory.
const copyBatch = 4 << 20

// Backup writes a store that holds what this one did at one moment, and nothing deleted before it.
// It goes by way of a file beside the store, so that a slow reader holds no transaction open.
func (s *Store) Backup(w io.Writer) (err error) {
	file, err := os.CreateTemp(filepath.Dir(s.path), ".backup-")
	if err != nil {
		return err
	}
	if err := os.Remove(file.Name()); err != nil { // without a name, it cannot outlast a crash
		return errors.Join(err, file.Close())
	}
	db, err := openCopy(file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := s.view(func(tx *bbolt.Tx) error { return copyAll(db, tx) }); err != nil {
		return err
	}
	return db.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}

// Compact replaces the store's file with one that has no trace of what was deleted, which bbolt
// leaves in free pages. Writes wait meanwhile. The new file is locked before it takes the name.
func (s *Store) Compact() error {
	var old *bbolt.DB
	err := s.writer.alone(func(current *bbolt.DB) error {
		db, err := s.draft()
		if err != nil {
			return errors.Join(err, s.dropDraft())
		}
		if err := os.Rename(s.draftPath(), s.path); err != nil {
			return errors.Join(err, db.Close(), s.dropDraft())
		}
		old = current
		s.db.Store(db)
		return SyncFolder(s.path)
	})
	if old != nil { // this waits for its readers, and so is not done in the writers' way
		err = errors.Join(err, old.Close())
	}
	if err != nil {
		return fmt.Errorf("compact the store: %w", err)
	}
	return nil
}

// draft returns a durable copy of the store, at draftPath.
func (s *Store) draft() (*bbolt.DB, error) {
	file, err := os.OpenFile(s.draftPath(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := inherit(file, s.path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	db, err := openCopy(file)
	if err != nil {
		return nil, err
	}
	err = s.view(func(tx *bbolt.Tx) error { return copyAll(db, tx) })
	if err = errors.Join(err, file.Sync()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.NoSync, db.NoGrowSync = false, false
	return db, nil
}

func (s *Store) draftPath() string { return s.path + ".compacting" }

// dropDraft removes the copy that a failed compaction leaves, which no later erasure would reach.
func (s *Store) dropDraft() error {
	if _, err := os.Lstat(s.draftPath()); err == nil {
		return os.Remove(s.draftPath())
	}
	return nil
}

// openCopy makes a database of an empty file, which it then owns.
func openCopy(file *os.File) (*bbolt.DB, error) {
	return bbolt.Open(file.Name(), 0, &bbolt.Options{
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
		NoSync:   true, NoGrowSync: true, FreelistType: bbolt.FreelistMapType,
	})
}

// copyAll copies what a transaction sees. bbolt.Compact would begin one of its own, on a file that
// may have been replaced by then.
func copyAll(db *bbolt.DB, from *bbolt.Tx) error {
	return from.ForEach(func(name []byte, source *bbolt.Bucket) error {
		c := source.Cursor()
		for key, value := c.First(); ; {
			err := db.Update(func(tx *bbolt.Tx) error {
				b, err := tx.CreateBucketIfNotExists(name)
				if err != nil {
					return err
				}
				b.FillPercent = 1
				for size := 0; key != nil && size < copyBatch && err == nil; key, value = c.Next() {
					size, err = size+len(key)+len(value), b.Put(key, value)
				}
				return errors.Join(err, b.SetSequence(source.Sequence()))
			})
			if err != nil || key == nil {
				return err
			}
		}
	})
}

// SyncFolder makes a file's new name durable.
func SyncFolder(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
