package bolt

import (
	"errors"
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
	defer s.readAhead()()
	file, err := os.CreateTemp(filepath.Dir(s.db.Path()), ".backup-")
	if err != nil {
		return err
	}
	if err := os.Remove(file.Name()); err != nil { // without a name, it cannot outlast a crash
		return errors.Join(err, file.Close())
	}
	db, err := bbolt.Open(file.Name(), 0, &bbolt.Options{
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil }, // which it then owns
		NoSync:   true, NoGrowSync: true, FreelistType: bbolt.FreelistMapType,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := s.db.View(func(tx *bbolt.Tx) error { return copyAll(db, tx) }); err != nil {
		return err
	}
	return db.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}

// copyAll copies what a transaction sees.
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
