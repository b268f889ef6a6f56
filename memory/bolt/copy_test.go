package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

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

func TestCompactionLeavesNoTraceAndKeepsTheFilesPlace(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "bot.db"), filepath.Join(t.TempDir(), "link.db")
	sim.Must(t, os.WriteFile(path, nil, 0o600))
	sim.Must(t, os.Chmod(path, 0o640))
	sim.Must(t, os.Symlink(path, link))
	sim.Must(t, withDeleted(t, link).Compact())
	if info, _ := os.Stat(path); info.Mode() != 0o640 || bytes.Contains(contents(t, path), []byte("MARKER")) {
		t.Errorf("the marker is left, or the mode %v is new", info.Mode())
	}
	expectOnly(t, path)
}

func TestCompactionLosesNoWriteAndNeverTheLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s := opened(t, path)
	var work sync.WaitGroup
	done, written := make(chan struct{}), 0
	repeat := func(step func() error) {
		work.Go(func() {
			for {
				if err := step(); err != nil {
					t.Error(err)
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	repeat(func() error {
		written++
		_, err := s.Enqueue(t.Context(), []memory.Input{question(written)})
		return err
	})
	repeat(func() error { return s.Backup(io.Discard) })
	repeat(s.Compact)
	for range 4 {
		if other, err := Open(path); !errors.Is(err, ErrInUse) {
			t.Errorf("a second opening got %v, %v", other, err)
		}
	}
	close(done)
	work.Wait()
	sim.Must(t, s.Close())
	s = opened(t, path)
	if inputs, err := s.Inputs(t.Context(), question(written).Event.Thread, uint64(written-1)); len(inputs) != 1 || s.leases.arrivals.Len() != written {
		t.Errorf("%d of %d threads are left, and the last has %v, %v", s.leases.arrivals.Len(), written, inputs, err)
	}
	sim.Must(t, s.view(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

func TestACrashInCompactionLeavesTheStoreAndNoCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s := opened(t, path)
	sim.Must(t, s.Set(t.Context(), "key", "kept"))
	draft, err := s.draft()
	sim.Must(t, errors.Join(err, draft.Close(), s.Close()))
	if value, err := opened(t, path).Get(t.Context(), "key"); value != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
	expectOnly(t, path)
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
	s.db.Load().NoSync = true
	var sizes []int64
	for round := range 12 {
		began := time.Now()
		for n := round * 50; n < (round+1)*50; n++ {
			answer(t, s, n)
			sim.Must(t, s.Set(t.Context(), memory.LogKey("approval", time.Now(), fmt.Sprint(n)), strings.Repeat("1", 4000)))
		}
		sim.Must(t, s.Expire(t.Context(), began))
		sim.Must(t, s.view(func(tx *bbolt.Tx) error {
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
	sim.Must(t, s.db.Load().Update(func(tx *bbolt.Tx) error {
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

func Benchmark100000Turns(b *testing.B) {
	s, person := crowded(b, 20_000), 0
	for name, work := range map[string]func() error{
		"backup": func() error { return s.Backup(io.Discard) }, "compact": s.Compact,
		"erase": func() error {
			person++
			_, err := s.Erase(b.Context(), "test", fmt.Sprint("U", person))
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sim.Must(b, work())
			}
		})
	}
}
