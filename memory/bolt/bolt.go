// Package bolt keeps the bot's memory in one bbolt file.
//
// Only one process can open the file, so leases, lanes and holds live in memory. The file records
// which threads are unfinished, and Open treats each of those as abandoned.
package bolt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Store is a memory.Store in a file.
type Store struct {
	db     *bbolt.DB
	file   *os.File // bbolt's own, which its path may no longer name
	writer writer
	leases *leases
}

var _ memory.Store = (*Store)(nil)

// growth is by how many bytes the file is lengthened when it is full.
const growth = 256 << 10

// ErrInUse means that another process has the store open.
var ErrInUse = errors.New("in use by another process")

// Open opens the store at path, creating it and its folder if need be.
func Open(path string) (*Store, error) {
	s, err := open(path)
	switch {
	case errors.Is(err, bbolterrors.ErrTimeout):
		return nil, fmt.Errorf("the store %s is %w: stop that one, or give this one its own store.path", path, ErrInUse)
	case errors.Is(err, bbolterrors.ErrInvalid), errors.Is(err, bbolterrors.ErrChecksum):
		return nil, fmt.Errorf("%s is damaged or is not a store: restore it from a backup, or change store.path", path)
	case errors.Is(err, errFormat):
		return nil, fmt.Errorf("%s: %w", path, err)
	case err != nil:
		return nil, fmt.Errorf("open the store: %w: check that store.path names a file that this user can write", err)
	}
	return s, nil
}

func open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	s := &Store{leases: newLeases()}
	options := &bbolt.Options{
		Timeout:         200 * time.Millisecond, // for the lock, which a killed process gives up within this
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: mapSize(path),
		OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
			s.file, err = os.OpenFile(path, flag, mode)
			return s.file, err
		},
	}
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, syscall.ENOMEM) { // the process's address space is limited
		options.InitialMmapSize = 0
		db, err = bbolt.Open(path, 0o600, options)
	}
	if err != nil {
		return nil, err
	}
	db.AllocSize = growth
	s.db, s.writer = db, newWriter(db)
	if err := db.Update(s.restore); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// mapSize returns how much address space to map. A write that outgrows the map waits for every
// reader, and a backup may read for a minute.
func mapSize(path string) int {
	if runtime.GOOS == "windows" { // where bbolt makes the file as large as its map
		return 0
	}
	size := math.MaxInt >> 29 // 16 GiB, where addresses have 64 bits
	if file, err := os.Stat(path); err == nil {
		size += int(file.Size())
	}
	return size
}

// restore rebuilds what lives in memory.
func (s *Store) restore(tx *bbolt.Tx) error {
	if err := prepare(tx); err != nil {
		return err
	}
	for name, data := range scan(tx.Bucket(meters), nil, nil) {
		meter, err := memory.Decode[memory.Meter](data)
		if err != nil {
			return err
		}
		s.leases.meters[string(name)] = meter
	}
	for key := range scan(tx.Bucket(unfinished), nil, nil) {
		h, err := loadHead(tx, string(key))
		if err != nil {
			return err
		}
		s.leases.recover(h.Thread)
	}
	return nil
}

// Close closes the file.
func (s *Store) Close() error {
	s.leases.close()
	return s.writer.alone(func(db *bbolt.DB) (err error) {
		if db.NoFreelistSync { // so that the next start need not find the free pages
			db.NoFreelistSync = false
			err = db.Update(func(*bbolt.Tx) error { return nil })
		}
		return errors.Join(err, db.Close())
	})
}

// Load implements memory.Store.
func (s *Store) Load(_ context.Context, t chat.Thread) (state memory.State, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		state, err = memory.Decode[memory.State](tx.Bucket(threads).Get(keyOf(t.Key(), stateTag)))
		return err
	})
	return state, err
}

// Entries implements memory.Store.
func (s *Store) Entries(_ context.Context, t chat.Thread, v memory.View) (entries []memory.Entry, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		entries, err = loadEntries(tx.Bucket(threads), t.Key(), v)
		return err
	})
	return entries, err
}

func loadEntries(b *bbolt.Bucket, thread string, v memory.View) ([]memory.Entry, error) {
	type stored struct {
		seq  uint64
		data []byte
	}
	var shown []stored // first, since entries are large to copy as a slice grows
	prefix := keyOf(thread, entryTag)
	for _, seq := range v.Pinned {
		if data := b.Get(numbered(prefix, seq)); seq < v.From && data != nil {
			shown = append(shown, stored{seq, data})
		}
	}
	for key, data := range scan(b, prefix, numbered(prefix, v.From)) {
		if v.Before > 0 && seqOf(key) >= v.Before {
			break
		} else if v.Holding.In(data) {
			shown = append(shown, stored{seqOf(key), data})
		}
	}
	entries := slices.Grow([]memory.Entry(nil), len(shown))
	for _, s := range shown {
		entry, err := memory.Decode[memory.Entry](s.data)
		if err != nil {
			return nil, err
		}
		entry.Seq = s.seq
		entries = append(entries, entry)
	}
	return entries, nil
}

// File implements memory.Store.
func (s *Store) File(_ context.Context, t chat.Thread, message chat.MessageID, id string) (file memory.File, found bool, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		data := tx.Bucket(threads).Get(fileKey(t.Key(), message, id))
		file, err = memory.Decode[memory.File](data)
		found = data != nil
		return err
	})
	return file, found, err
}
