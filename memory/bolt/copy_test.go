package bolt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/memory"
)

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	sim.Must(t, err)
	return data
}

func expectOnly(t *testing.T, path string) {
	t.Helper()
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the store's folder holds %v", files)
	}
}

// withDeleted returns a store whose free pages hold a marker.
func withDeleted(t *testing.T, path string) *Store {
	s := opened(t, path)
	sim.Must(t, s.Set(t.Context(), "key", strings.Repeat("MARKER", 9000)))
	sim.Must(t, s.Set(t.Context(), "key", ""))
	if !bytes.Contains(contents(t, path), []byte("MARKER")) {
		t.Fatal("bbolt has left nothing behind")
	}
	return s
}

func TestAWipeLeavesNoTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s := withDeleted(t, path)
	for n := range 40 { // pages that are in use again, and a file of several stretches
		sim.Must(t, s.Set(t.Context(), fmt.Sprint("filler", n%20), strings.Repeat("MARKER", n%2*30_000+1)))
		sim.Must(t, s.Set(t.Context(), fmt.Sprint("filler", n%20), strings.Repeat("x", 300_000)))
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	sim.Must(t, err)
	_, err = file.WriteString("MARKER") // as a commit that a crash cut short leaves past the last page
	sim.Must(t, errors.Join(err, file.Close(), s.Wipe(t.Context())))
	if value, _ := s.Get(t.Context(), "filler7"); bytes.Contains(contents(t, path), []byte("MARKER")) || value != strings.Repeat("x", 300_000) {
		t.Error("the marker is left, or a value is harmed")
	}
}

func TestAWipeWaitsForAReaderOfWhatWasDeleted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s, words := withDeleted(t, path), strings.Repeat("MARKER", 1000)
	sim.Must(t, s.Set(t.Context(), "key", words))
	sim.Must(t, s.db.View(func(tx *bbolt.Tx) error {
		sim.Must(t, s.Set(t.Context(), "key", ""))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if err := s.Wipe(ctx); err == nil || string(tx.Bucket(values).Get([]byte("key"))) != words {
			t.Errorf("the reader's pages were wiped: %v", err)
		}
		return nil
	}))
	if sim.Must(t, s.Wipe(t.Context())); bytes.Contains(contents(t, path), []byte("MARKER")) {
		t.Error("the marker is left")
	}
}

func TestWipesHarmNoWriteAndNoBackup(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s, written := opened(t, path), 0
	var work errgroup.Group
	var wipes atomic.Int32
	repeat := func(step func() error) {
		work.Go(func() (err error) {
			for err == nil && wipes.Load() < 30 {
				err = step()
				time.Sleep(time.Millisecond)
			}
			return err
		})
	}
	repeat(func() error {
		written++
		_, err := s.Enqueue(t.Context(), []memory.Input{question(written)})
		return err
	})
	repeat(func() error { return s.Backup(io.Discard) })
	repeat(func() error {
		defer wipes.Add(1)
		return s.Wipe(t.Context())
	})
	sim.Must(t, errors.Join(work.Wait(), s.Close()))
	s = opened(t, path)
	if inputs, err := s.Inputs(t.Context(), question(written).Event.Thread, uint64(written-1)); len(inputs) != 1 || s.leases.arrivals.Len() != written {
		t.Errorf("%d of %d threads are left, and the last has %v, %v", s.leases.arrivals.Len(), written, inputs, err)
	}
	sim.Must(t, s.db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

func TestAStalledBackupHoldsUpNothingAndHasNothingDeleted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s := withDeleted(t, path)
	sim.Must(t, s.Set(t.Context(), "large", strings.Repeat("x", copyBatch)))
	sim.Must(t, s.Set(t.Context(), "moment", "before"))
	r, w := io.Pipe()
	go func() { w.CloseWithError(s.Backup(w)) }()
	first := make([]byte, 1)
	_, err := r.Read(first)
	sim.Must(t, err)
	sim.Must(t, s.Set(t.Context(), "moment", strings.Repeat("after", copyBatch))) // which remaps the file
	expectOnly(t, path)

	rest, err := io.ReadAll(r)
	sim.Must(t, errors.Join(err, os.WriteFile(path+".copy", append(first, rest...), 0o600)))
	if moment, err := opened(t, path+".copy").Get(t.Context(), "moment"); moment != "before" || bytes.Contains(rest, []byte("MARKER")) {
		t.Errorf("the backup has the marker, or is of %.9q: %v", moment, err)
	}
}

func TestTheSizeLevelsOffUnderExpiry(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	s.db.NoSync = true
	var sizes []int64
	for round := range 12 {
		began := time.Now()
		for n := round * 50; n < (round+1)*50; n++ {
			answer(t, s, n)
			sim.Must(t, s.Set(t.Context(), memory.LogKey("approval", time.Now(), fmt.Sprint(n)), strings.Repeat("1", 4000)))
		}
		sim.Must(t, s.Expire(t.Context(), began))
		sim.Must(t, s.db.View(func(tx *bbolt.Tx) error {
			sizes = append(sizes, tx.Size())
			return nil
		}))
	}
	if sizes[11] > sizes[3]*5/4 { // the inputs' names, which last a week, are all that grows
		t.Errorf("sizes by round: %v", sizes)
	}
}

// crowded returns a store of threads of five turns, each thread by one of a hundred people.
func crowded(t testing.TB, count int) *Store {
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	sim.Must(t, s.db.Update(func(tx *bbolt.Tx) error {
		for n := range count {
			thread, c := chat.Thread{Platform: "test", ID: chat.MessageID(fmt.Sprintf("%06d", n))}, memory.Change{}
			for i := range uint64(5) {
				id := chat.MessageID(fmt.Sprint(i))
				c.Entries = append(c.Entries,
					memory.Entry{Seq: 2*i + 1, Kind: memory.Asked, Turn: id, Message: id, Author: chat.Person{ID: fmt.Sprint("U", n%100)}, Text: strings.Repeat("text ", 40)},
					memory.Entry{Seq: 2*i + 2, Kind: memory.Answered, Turn: id, Text: strings.Repeat("text ", 200)})
			}
			sim.Must(t, errors.Join(record(tx.Bucket(threads), thread, c), put(tx.Bucket(threads), keyOf(thread.Key(), headTag), head{Thread: thread})))
		}
		return nil
	}))
	return s
}

func TestErasureMissesNoThreadBetweenStretches(t *testing.T) {
	s := crowded(t, 1500)
	for _, want := range []int{15, 0} {
		if n, err := s.Erase(t.Context(), "test", "U7"); n != want {
			t.Errorf("changed %d threads, want %d: %v", n, want, err)
		}
	}
}

func TestALongReadHoldsUpNoWriteThatGrowsTheFile(t *testing.T) {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		t.Skip("the map has no room to spare here")
	}
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	written := make(chan error, 1)
	sim.Must(t, s.db.View(func(*bbolt.Tx) error {
		go func() { written <- s.Set(t.Context(), "key", strings.Repeat("x", 4<<20)) }()
		sim.Await(t, "the write", func() bool { return len(written) > 0 })
		return <-written
	}))
}

func TestAWipeSparesAFileThatHasTakenTheStoresName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s, other := withDeleted(t, path), bytes.Repeat([]byte("x"), 1<<18)
	sim.Must(t, errors.Join(os.Remove(path), os.WriteFile(path, other, 0o600), s.Wipe(t.Context())))
	if !bytes.Equal(contents(t, path), other) {
		t.Error("it was written to")
	}
}
