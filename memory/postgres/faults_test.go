package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
	"bobbin/memory"
)

func question(thread, id int) memory.Input {
	return memory.Input{Kind: memory.Question, Event: chat.Event{
		Kind: chat.Said, Thread: chat.Thread{Platform: "test", ID: chat.MessageID(fmt.Sprint(thread))},
		ID: chat.MessageID(fmt.Sprint(id)), Author: chat.Person{ID: "ann"}, Addressed: true, Time: time.Unix(int64(id+1), 0),
	}}
}

func claim(t testing.TB, s *Store) memory.Lease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		sim.Must(t, s.Await(ctx, memory.Arrivals))
		if l, ok, _ := s.Claim(t.Context(), memory.Arrivals); ok {
			return l
		}
	}
}

func own(t testing.TB, s *Store, thread int) memory.Lease {
	t.Helper()
	_, err := s.Enqueue(t.Context(), []memory.Input{question(thread, thread)})
	sim.Must(t, err)
	return claim(t, s)
}

func unit(limit int) memory.Hold {
	return memory.Hold{Charge: memory.Charge{Meter: "m", Amount: 1, At: time.Now(), Until: time.Now().Add(time.Hour)}, Limit: limit}
}

// wire is a node's way to the database, which can fail as a network or a frozen node does.
type wire struct {
	url  string
	lose atomic.Bool  // the answer to the next write
	room atomic.Int64 // how many more bytes the node gets out
}

func newWire(t *testing.T, database string) *wire {
	u, err := url.Parse(database)
	sim.Must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	sim.Must(t, err)
	server := u.Host
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	w := &wire{url: u.String()}
	w.room.Store(1 << 60)
	var running sync.WaitGroup
	running.Go(func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			if db, err := new(net.Dialer).DialContext(t.Context(), "tcp", server); err == nil {
				context.AfterFunc(t.Context(), func() { _, _ = node.Close(), db.Close() })
				running.Go(func() { w.carry(node, db) })
				running.Go(func() { _, _ = io.Copy(node, db) })
			} else {
				_ = node.Close()
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return w
}

func (w *wire) carry(node, db net.Conn) {
	buffer := make([]byte, 1<<16)
	for n, err := node.Read(buffer); err == nil; n, err = node.Read(buffer) {
		if bytes.Contains(buffer[:n], []byte("fateful")) && w.lose.Swap(false) {
			_ = node.Close()
		}
		if w.room.Add(-int64(n)) >= 0 {
			_, _ = db.Write(buffer[:n])
		}
	}
}

func TestACommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	t.Parallel()
	w := newWire(t, pgsim.Database(t))
	s := open(t, w.url)
	l := own(t, s, 1)
	c := memory.Change{Values: map[string]string{"k": "fateful"}, Charges: []memory.Charge{unit(0).Charge}}
	w.lose.Store(true)
	if _, err := s.Commit(t.Context(), l, c); err == nil || errors.Is(err, memory.ErrLeaseLost) {
		t.Fatalf("the first try ended with %v", err)
	}
	for value := ""; value == ""; time.Sleep(10 * time.Millisecond) {
		value, _ = s.Get(t.Context(), "k")
	}
	fresh, err := s.Commit(t.Context(), l, c)
	if err != nil || len(fresh) != 1 {
		t.Fatalf("the second try gave %v, %v", fresh, err)
	}
	for used := 1; used <= 2; used++ {
		full, _ := s.Reserve(t.Context(), l, unit(used))
		free, _ := s.Reserve(t.Context(), l, unit(used+1))
		if full == nil || free != nil {
			t.Errorf("the meter is not at %d: %v, %v", used, full, free)
		}
		_, err = s.Commit(t.Context(), l, c)
		sim.Must(t, err)
	}
}

func TestANodeThatFreezesInMidCommitLosesItsThreadInTime(t *testing.T) {
	t.Parallel()
	database := pgsim.Database(t)
	w := newWire(t, database)
	frozen := open(t, w.url)
	old := own(t, frozen, 1)
	other := open(t, database)
	kept := own(t, other, 2)
	c := memory.Change{Files: []memory.File{{ID: "f"}}}
	_, err := frozen.Commit(t.Context(), old, c) // prepares its statements
	sim.Must(t, err)
	c.Files[0].Text = strings.Repeat("x", 1<<20)
	w.room.Store(1 << 19)
	if _, err := frozen.Commit(t.Context(), old, c); err == nil {
		t.Fatal("half a commit was taken")
	}
	taken := claim(t, other)
	if !taken.Recovered || taken.Thread != old.Thread || old.Context.Err() == nil {
		t.Errorf("took %+v while the old lease says %v", taken, old.Context.Err())
	}
	w.room.Store(1 << 60)
	if _, err := frozen.Commit(t.Context(), old, c); !errors.Is(err, memory.ErrLeaseLost) {
		t.Errorf("the node that woke up committed: %v", err)
	}
	_, err = other.Commit(t.Context(), kept, memory.Change{}) // renewed meanwhile
	sim.Must(t, err)
}

func TestCallsFailWhileTheDatabaseIsAwayAndWorkAfterwards(t *testing.T) {
	t.Parallel()
	server := pgsim.Start(t)
	s := open(t, server.URL())
	own(t, s, 1)
	server.Stop()
	answers := func() bool {
		_, err := s.Get(t.Context(), "k")
		return err == nil
	}
	if _, err := s.Enqueue(t.Context(), []memory.Input{question(2, 2)}); err == nil || answers() {
		t.Error("calls succeed without a database")
	}
	server.Resume()
	sim.Await(t, "the database", answers)
	if l := own(t, s, 2); l.Thread.ID != "2" && !l.Recovered { // on a slow machine the first lease has run out
		t.Errorf("claimed %+v", l)
	}
}

func TestAStepThatEndedDuringALongOutageIsStoredBeforeItsThreadIsTakenOver(t *testing.T) {
	t.Parallel()
	server := pgsim.Start(t)
	holder, other := open(t, server.URL()), open(t, server.URL())
	l := own(t, holder, 1)
	_, err := other.pool.Exec(t.Context(), `UPDATE threads SET due = now()`) // as it is after a long outage
	sim.Must(t, err)
	held := holder.leases.find(l.Epoch)
	server.Stop()
	if _, err := holder.Commit(t.Context(), l, memory.Change{Values: map[string]string{"k": "written"}}); err == nil {
		t.Fatal("committed without a database")
	}
	holder.leases.end(held)
	sim.Await(t, "the outage to be noticed", func() bool { return other.back.Load() == nil })
	server.Resume()
	var taken memory.Lease
	sim.Await(t, "the thread", func() (ok bool) {
		taken, ok, _ = other.Claim(t.Context(), memory.Arrivals)
		return ok
	})
	if value, err := other.Get(t.Context(), "k"); value != "written" || !taken.Recovered {
		t.Errorf("took %+v, and found %q, %v", taken, value, err)
	}
}

func TestAFencedCommitIsNotKeptForLater(t *testing.T) {
	t.Parallel()
	s := open(t, pgsim.Database(t))
	l := own(t, s, 1)
	_, err := s.pool.Exec(t.Context(), `UPDATE threads SET epoch = epoch + 1`)
	sim.Must(t, err)
	_, err = s.Commit(t.Context(), l, memory.Change{})
	s.leases.mu.Lock()
	defer s.leases.mu.Unlock()
	if !errors.Is(err, memory.ErrLeaseLost) || len(s.leases.unsent) > 0 {
		t.Errorf("%v, with %d commits kept", err, len(s.leases.unsent))
	}
}

func TestANodeThatFallsSilentIsNoLongerCounted(t *testing.T) {
	t.Parallel()
	database := pgsim.Database(t)
	silent, other := open(t, database), open(t, database)
	if other.Nodes() != 2 {
		t.Errorf("counted %d nodes", other.Nodes())
	}
	heart, err := silent.heart.Acquire(t.Context())
	sim.Must(t, err)
	defer heart.Release()
	sim.Await(t, "the count to fall", func() bool { return other.Nodes() == 1 })
}

func TestOnlyAProcessThatWaitsForWorkIsANode(t *testing.T) {
	t.Parallel()
	database := pgsim.Database(t)
	first := visit(t, database)
	if n := visit(t, database).Nodes(); n != 1 {
		t.Errorf("a command beside another counted %d", n)
	}
	own(t, first, 1)
	if n := visit(t, database).Nodes(); n != 2 {
		t.Errorf("a command beside a node counted %d", n)
	}
	first.heart.Reset()
	time.Sleep(2 * pulseEvery)
	if n := first.Nodes(); n != 1 {
		t.Errorf("a node beside commands counted %d", n)
	}
	last := visit(t, database)
	sim.Await(t, "the node's new connection to be counted", func() bool { return last.Nodes() == 2 })
}

func TestNodesThatStartAndHearTogetherStoreEachEventOnceInOrder(t *testing.T) {
	t.Parallel()
	const threads, events = 7, 140
	database := pgsim.Database(t)
	var all []memory.Input
	for id := range events {
		all = append(all, question(id%threads, id))
	}
	var nodes sync.WaitGroup
	var stored atomic.Int64
	for size := 3; size <= 6; size++ {
		nodes.Go(func() {
			s := open(t, database)
			for batch := range slices.Chunk(all, size) {
				fates, err := s.Enqueue(t.Context(), batch)
				sim.Must(t, err)
				stored.Add(int64(len(slices.DeleteFunc(fates, func(f memory.Fate) bool { return f != memory.Stored }))))
			}
		})
	}
	nodes.Wait()
	s := open(t, database)
	for thread := range threads {
		inputs, err := s.Inputs(t.Context(), question(thread, 0).Event.Thread, 0)
		if sim.Must(t, err); len(inputs) != events/threads || !slices.IsSortedFunc(inputs, func(a, b memory.Input) int { return a.Event.Time.Compare(b.Event.Time) }) {
			t.Errorf("thread %d has %v", thread, inputs)
		}
	}
	if stored.Load() != events || s.Nodes() != 5 {
		t.Errorf("%d nodes stored %d events", s.Nodes(), stored.Load())
	}
}

func TestNodesShareALimit(t *testing.T) {
	t.Parallel()
	database := pgsim.Database(t)
	nodes := []*Store{open(t, database), open(t, database)}
	var leases []memory.Lease
	for i := range 20 {
		leases = append(leases, own(t, nodes[i%2], i))
	}
	var turns sync.WaitGroup
	var granted atomic.Int64
	for i, l := range leases {
		turns.Go(func() {
			refusal, err := nodes[i%2].Reserve(t.Context(), l, unit(5))
			if sim.Must(t, err); refusal == nil {
				granted.Add(1)
				_, err = nodes[i%2].Commit(t.Context(), l, memory.Change{Charges: []memory.Charge{unit(5).Charge}})
				sim.Must(t, err)
			}
		})
	}
	if turns.Wait(); granted.Load() != 5 {
		t.Errorf("%d holds were granted", granted.Load())
	}
}

func TestBroadcastsReachOtherNodesWholeAndInOrder(t *testing.T) {
	t.Parallel()
	database := pgsim.Database(t)
	sender, receiver := open(t, database), open(t, database)
	payloads := [][]byte{[]byte("a \x00\xff"), {}, bytes.Repeat([]byte{7}, 3<<20), make([]byte, partSize), []byte("z")}
	heard := make(chan []byte, len(payloads))
	sender.Subscribe(func([]byte) { t.Error("a node heard itself") })
	receiver.Subscribe(func(payload []byte) { heard <- payload })
	for _, payload := range payloads {
		sim.Must(t, sender.Publish(t.Context(), payload))
	}
	for _, want := range payloads {
		if got := <-heard; !bytes.Equal(got, want) {
			t.Errorf("heard %d bytes, not %d", len(got), len(want))
		}
	}
}

func TestABadDatabaseGivesOneLineWithTheFix(t *testing.T) {
	t.Parallel()
	server := pgsim.Start(t)
	refuses := func(url, fix string) {
		_, err := Open(t.Context(), url, slog.New(slog.DiscardHandler))
		if text := fmt.Sprint(err); !strings.Contains(text, fix) || strings.Contains(text, "\n") || strings.Contains(text, pgsim.Password) {
			t.Errorf("got %q, want %q", text, fix)
		}
	}
	refuses(strings.Replace(server.URL(), "@", "x@", 1), "check the user and password")
	refuses(strings.Replace(server.URL(), "/postgres?", "/absent?", 1), "CREATE DATABASE")
	refuses(server.URL()+"d", "not a PostgreSQL URL")
	_, err := open(t, server.URL()).pool.Exec(t.Context(), `INSERT INTO versions VALUES (99)`)
	sim.Must(t, err)
	refuses(server.URL(), "upgrade Bobbin")
	server.Stop()
	refuses(server.URL(), "check that PostgreSQL is running")
}

// BenchmarkTurn is the store's share of a short answer.
func BenchmarkTurn(b *testing.B) {
	s := open(b, pgsim.Database(b))
	for i := 0; b.Loop(); i++ {
		l := own(b, s, i)
		_, loadErr := s.Load(b.Context(), l.Thread)
		inputs, inputsErr := s.Inputs(b.Context(), l.Thread, 0)
		_, reserveErr := s.Reserve(b.Context(), l, unit(1<<40))
		_, commitErr := s.Commit(b.Context(), l, memory.Change{Taken: inputs, Entries: []memory.Entry{{Seq: 1}}, Charges: []memory.Charge{unit(0).Charge}})
		_, releaseErr := s.Commit(b.Context(), l, memory.Change{Release: &memory.Release{}})
		sim.Must(b, errors.Join(loadErr, inputsErr, reserveErr, commitErr, releaseErr))
	}
}
