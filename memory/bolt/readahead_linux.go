package bolt

import (
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// readAhead has the system read the file in long stretches until done is called. bbolt tells it to read
// single pages, with which a pass over a store that is not cached takes many times as long.
func (s *Store) readAhead() (done func()) {
	advise := func(advice uintptr) {
		_ = s.db.View(func(tx *bbolt.Tx) error { // which keeps the map in place; a failure costs only time
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.db.Info().Data, uintptr(tx.Size()), advice)
			return nil
		})
	}
	advise(unix.MADV_NORMAL)
	return func() { advise(unix.MADV_RANDOM) }
}
