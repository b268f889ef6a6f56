package bolt

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"go.uber.org/goleak"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/memory"
	"bobbin/memory/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func opened(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path)
	sim.Must(t, err)
	t.Cleanup(func() { sim.Must(t, s.Close()) })
	return s
}

func question(n int) memory.Input {
	id := chat.MessageID(fmt.Sprint(n))
	return memory.Input{Kind: memory.Question, Event: chat.Event{
		Kind: chat.Said, Thread: chat.Thread{Platform: "test", ID: id}, ID: id, Author: chat.Person{ID: "ann"},
		Time: time.Now(), Text: strings.Repeat("text ", 40), Addressed: true,
	}}
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (memory.Store, func() memory.Store) {
		path := filepath.Join(t.TempDir(), "new folder", "bot.db")
		s := opened(t, path)
		return s, func() memory.Store {
			sim.Must(t, s.Close()) // which writes no record
			s = opened(t, path)
			return s
		}
	})
}

func TestOpenNamesTheCause(t *testing.T) {
	write := func(t *testing.T, path, bucket string) {
		db, err := bbolt.Open(path, 0o600, nil)
		sim.Must(t, err)
		sim.Must(t, db.Update(func(tx *bbolt.Tx) error {
			b, err := tx.CreateBucket([]byte(bucket))
			sim.Must(t, err)
			return b.Put([]byte("version"), []byte("99"))
		}))
		sim.Must(t, db.Close())
	}
	for want, prepare := range map[string]func(*testing.T, string){
		"in use by another process": func(t *testing.T, path string) { opened(t, path) },
		"upgrade Bobbin":            func(t *testing.T, path string) { write(t, path, "meta") },
		"another program":           func(t *testing.T, path string) { write(t, path, "theirs") },
		"is not a store": func(t *testing.T, path string) {
			sim.Must(t, os.WriteFile(path, bytes.Repeat([]byte("text"), 9000), 0o600))
		},
		"this user can write": func(t *testing.T, path string) { sim.Must(t, os.Mkdir(path, 0o700)) },
	} {
		t.Run(want, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "bot.db")
			prepare(t, path)
			if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFullDiskStoresNothingAndDamagesNothing(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	s.db.MaxSize = 2 * growth
	stored := 0
	for ; ; stored++ {
		if _, err := s.Enqueue(t.Context(), []memory.Input{question(stored)}); err != nil {
			break
		}
	}
	if got := s.leases.arrivals.Len(); got != stored || stored == 0 {
		t.Errorf("%d threads are ready after %d were stored", got, stored)
	}
	s.db.MaxSize = 0
	fates, err := s.Enqueue(t.Context(), []memory.Input{question(stored - 1), question(stored)})
	if sim.Must(t, err); fates[0] != memory.Duplicate || fates[1] != memory.Stored {
		t.Errorf("once there is room, the last stored and the refused input are %v", fates)
	}
	sim.Must(t, s.db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

func TestChatterCostsNoWrite(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	chatter := question(1)
	chatter.Event.Addressed = false
	before := s.db.Stats().TxStats
	_, err := s.Enqueue(t.Context(), []memory.Input{chatter})
	sim.Must(t, err)
	if after := s.db.Stats().TxStats; after.GetWrite() != before.GetWrite() {
		t.Error("a message outside the bot's threads was written")
	}
}

func TestExpiryLeavesNothingBehind(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	s.db.NoSync = true
	for n := range 2*sweepSize + 1 {
		answer(t, s, n)
	}
	sim.Must(t, s.Expire(t.Context(), time.Now()))
	sim.Must(t, s.db.View(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{threads, unfinished, active, meters} {
			if n := tx.Bucket(name).Stats().KeyN; n > 0 {
				t.Errorf("%d keys are left in %s", n, name)
			}
		}
		return nil
	}))
	if n := len(s.leases.slots) + len(s.leases.meters) + len(s.leases.held); n > 0 {
		t.Errorf("%d things are left in memory", n)
	}
}

func TestLongThreadsExpireOneAtATime(t *testing.T) {
	const long = 3
	s := opened(t, filepath.Join(t.TempDir(), "bot.db"))
	change := memory.Change{Seen: math.MaxInt64, Release: &memory.Release{}}
	for seq := range uint64(sweepRecords) {
		change.Entries = append(change.Entries, memory.Entry{Seq: seq + 1})
	}
	for n := range long {
		_, err := s.Enqueue(t.Context(), []memory.Input{question(n)})
		sim.Must(t, err)
		lease, _, err := s.Claim(t.Context(), memory.Arrivals)
		sim.Must(t, err)
		_, err = s.Commit(t.Context(), lease, change)
		sim.Must(t, err)
	}
	commits := func() (n int) {
		sim.Must(t, s.db.View(func(tx *bbolt.Tx) error { n = tx.ID(); return nil }))
		return n
	}
	before := commits()
	sim.Must(t, s.Expire(t.Context(), time.Now()))
	if n := commits() - before; n != long {
		t.Errorf("%d long threads went in %d commits", long, n)
	}
}

// answer makes the commits of a plain answer.
func answer(t testing.TB, s *Store, n int) {
	_, err := s.Enqueue(t.Context(), []memory.Input{question(n)})
	sim.Must(t, err)
	lease, _, err := s.Claim(t.Context(), memory.Arrivals)
	sim.Must(t, err)
	inputs, err := s.Inputs(t.Context(), lease.Thread, 0)
	sim.Must(t, err)
	charges := []memory.Charge{{Meter: fmt.Sprint(n % 100), Amount: 1, At: time.Now(), Until: time.Now()}}
	_, err = s.Commit(t.Context(), lease, memory.Change{Taken: inputs, Entries: storetest.SampleEntries(), Charges: charges, Seen: inputs[0].Seq})
	sim.Must(t, err)
	_, err = s.Commit(t.Context(), lease, memory.Change{Seen: inputs[0].Seq, Release: &memory.Release{}})
	sim.Must(t, err)
}

func BenchmarkPlainAnswer(b *testing.B) {
	s := opened(b, filepath.Join(b.TempDir(), "bot.db"))
	for n := 0; b.Loop(); n++ {
		answer(b, s, n)
	}
}

func TestALongFreelistIsWrittenOnlyAtTheClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bot.db")
	s := opened(t, path)
	s.db.NoSync = true
	sim.Must(t, s.Set(t.Context(), "key", strings.Repeat("x", (longFreelist+100)*s.db.Info().PageSize)))
	sim.Must(t, s.Set(t.Context(), "key", ""))
	before := s.db.Stats().TxStats
	sim.Must(t, s.Set(t.Context(), "key", "small"))
	if after := s.db.Stats().TxStats; after.GetPageCount()-before.GetPageCount() > 5 {
		t.Errorf("a small commit wrote %d pages", after.GetPageCount()-before.GetPageCount())
	}
	crashed := filepath.Join(t.TempDir(), "bot.db")
	sim.Must(t, os.WriteFile(crashed, contents(t, path), 0o600))
	sim.Must(t, s.Close())
	for _, path := range []string{path, crashed} {
		s := opened(t, path)
		if value, _ := s.Get(t.Context(), "key"); value != "small" || s.db.Stats().FreePageN < longFreelist {
			t.Errorf("it opened with %q and %d free pages", value, s.db.Stats().FreePageN)
		}
		sim.Must(t, s.db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
	}
}
