package catchup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
)

// node is one of several trackers on a state, with a connection that keeps proving itself.
type node struct {
	*Tracker
	kill  func()
	stuck atomic.Bool // its readings never end

	mu    sync.Mutex
	reads []time.Time // from when
}

func join(t *testing.T, in chat.Inbox, state chat.State) *node {
	tracker, err := Open(t.Context(), in, state, maxAge, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	n := &node{Tracker: tracker, kill: func() { cancel(); wg.Wait() }}
	t.Cleanup(n.kill)
	wg.Go(func() { tracker.Run(ctx, sweeper(n.read)) })
	wg.Go(func() {
		for tracker.Connected(); ctx.Err() == nil; time.Sleep(time.Second) {
			tracker.Heard()
		}
	})
	return n
}

func (n *node) read(ctx context.Context, since time.Time) error {
	if _, err := n.state.Get(ctx, firstKey); err != nil {
		return err
	}
	if n.stuck.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reads = append(n.reads, since)
	return nil
}

// hasRead tells whether a reading since the last call went back to a time.
func (n *node) hasRead(at time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.reads = nil }()
	return slices.ContainsFunc(n.reads, at.After)
}

func TestTheGapOfANodeThatDiesIsReadByAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := &sim.Inbox{Peers: 1}
		doomed, survivor := join(t, in, in), join(t, in, in)
		time.Sleep(10 * time.Minute)
		survivor.hasRead(time.Now())

		opened := time.Now()
		doomed.stuck.Store(true)
		doomed.Missed()
		if time.Sleep(10 * time.Minute); survivor.hasRead(time.Now()) {
			t.Error("a node read for another that was alive")
		}
		doomed.kill()
		died := time.Now()
		if time.Sleep((missedBeats+1)*beat + time.Second); !survivor.hasRead(opened) {
			t.Error("the gap was skipped")
		}
		if time.Sleep(lastEcho + 2*beat); !survivor.hasRead(died) {
			t.Error("what still went to the dead node's socket was skipped")
		}
	})
}

// remote is a state that can be out of reach, and an inbox that stores nothing until it is told to fail.
type remote struct {
	*sim.Inbox
	away atomic.Bool
	fail func(error)
}

var errAway = errors.New("the database is away")

func (r *remote) Submit(_ chat.Event, done func(error)) { r.fail = done }

func (r *remote) Get(ctx context.Context, key string) (string, error) {
	if r.away.Load() {
		return "", errAway
	}
	return r.Inbox.Get(ctx, key)
}

func (r *remote) Update(ctx context.Context, key string, change func(string) (string, error)) error {
	if r.away.Load() {
		return errAway
	}
	return r.Inbox.Update(ctx, key, change)
}

func TestALongOutageOfTheStoreIsCaughtUpOnAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &remote{Inbox: &sim.Inbox{}}
		n := join(t, store, store)
		time.Sleep(10 * time.Minute)

		asked := time.Now()
		store.away.Store(true)
		n.Submit(chat.Event{}, func() { t.Error("acknowledged") })
		time.Sleep(10 * time.Minute) // the write hangs before it fails
		store.fail(errAway)
		time.Sleep(10 * time.Minute)
		store.away.Store(false)
		if time.Sleep(2 * time.Second); !n.hasRead(asked) {
			t.Error("the question was not read")
		}
	})
}
