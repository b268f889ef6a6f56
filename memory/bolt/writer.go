package bolt

import (
	"errors"
	"sync"

	"go.etcd.io/bbolt"
)

// errNoChange is returned by a write that has changed nothing, to spare the disk. It is no failure.
var errNoChange = errors.New("nothing to write")

// maxBatch bounds the memory of one transaction, and the wait behind it.
const maxBatch = 512

// longFreelist is how many free pages a commit may list. A backup or a great expiry leaves far more, and
// writing them all would slow every commit. Without the list, a start after a crash reads the whole file.
const longFreelist = 10_000

// fill is how full a page is left when it splits. Transcripts and logs grow at their ends, so bbolt's
// own half would stay empty for good.
const fill = 0.9

// writer lets concurrent writes share one transaction, and so one sync. Unlike bbolt's own Batch
// it waits for no timer: a batch is whatever gathered while the previous one was on its way to disk.
type writer struct {
	db   *bbolt.DB
	lead chan struct{} // held by the caller that is committing a batch

	// These belong to whoever holds lead, and so to a write while it is applied.
	lone  bool     // no other write shares its transaction
	undos []func() // for what it has changed in memory ahead of the sync, should that fail

	mu      sync.Mutex // guards waiting
	waiting []*write
}

type write struct {
	apply func(*bbolt.Tx) error
	done  chan error
}

func newWriter(db *bbolt.DB) writer {
	return writer{db: db, lead: make(chan struct{}, 1)}
}

// alone runs work between two batches.
func (w *writer) alone(work func(*bbolt.DB) error) error {
	w.lead <- struct{}{}
	defer func() { <-w.lead }()
	return work(w.db)
}

// do runs apply in a transaction and returns once that is durable. Since another write may fail
// the transaction, apply may run more than once. It changes memory only through tx.OnCommit,
// whose functions run in the order of the writes and before any later write, or with an undo.
func (w *writer) do(apply func(*bbolt.Tx) error) error {
	own := &write{apply, make(chan error, 1)}
	w.mu.Lock()
	w.waiting = append(w.waiting, own)
	w.mu.Unlock()
	for len(own.done) == 0 {
		select {
		case err := <-own.done:
			return err
		case w.lead <- struct{}{}:
			w.commit(w.next())
			<-w.lead
		}
	}
	return <-own.done
}

func (w *writer) next() []*write {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch := w.waiting[:min(len(w.waiting), maxBatch)]
	if w.waiting = w.waiting[len(batch):]; len(w.waiting) == 0 {
		w.waiting = nil
	}
	return batch
}

// commit writes a batch. A write that fails is told so, and the others go again without it.
func (w *writer) commit(batch []*write) {
	for len(batch) > 0 {
		culprit, err := w.try(batch)
		if culprit < 0 {
			for _, write := range batch {
				write.done <- err
			}
			return
		}
		batch[culprit].done <- err
		batch = append(batch[:culprit], batch[culprit+1:]...)
	}
}

func (w *writer) try(batch []*write) (culprit int, err error) {
	free := w.db.Stats()
	w.db.NoFreelistSync = free.FreePageN+free.PendingPageN > longFreelist
	culprit, w.lone, w.undos = -1, len(batch) == 1, nil
	err = w.db.Update(func(tx *bbolt.Tx) error {
		tx.Bucket(threads).FillPercent, tx.Bucket(values).FillPercent = fill, fill
		outcome := errNoChange
		for i, write := range batch {
			switch err := write.apply(tx); {
			case err == nil:
				outcome = nil
			case !errors.Is(err, errNoChange):
				culprit = i
				return err
			}
		}
		return outcome
	})
	if errors.Is(err, errNoChange) {
		return culprit, nil
	} else if err != nil {
		for _, undo := range w.undos {
			undo()
		}
	}
	return culprit, err
}
