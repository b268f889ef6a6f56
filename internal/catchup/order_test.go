package catchup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
)

// world is a platform whose sweeps never end, and a store that several nodes share.
type world struct {
	sim.Inbox
	t         *testing.T
	broadcast bool
	nodes     atomic.Int64
	away      atomic.Bool
	slow      atomic.Int64 // how long a thread takes to read
	reads     atomic.Int64

	mu      sync.Mutex
	written []chat.Event
}

func (w *world) Nodes() int     { return int(w.nodes.Load()) }
func (w *world) Scatters() bool { return !w.broadcast }

func (w *world) Get(ctx context.Context, key string) (string, error) {
	if w.away.Load() {
		return "", errAway
	}
	return w.Inbox.Get(ctx, key)
}

func (w *world) Sweep(ctx context.Context, _ time.Time) error {
	<-ctx.Done()
	return ctx.Err()
}

func (w *world) Thread(ctx context.Context, t chat.Thread, since time.Time) ([]chat.Event, error) {
	w.reads.Add(1)
	select {
	case <-time.After(time.Duration(w.slow.Load())):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.written), func(e chat.Event) bool { return e.Thread != t || e.Time.Before(since) }), nil
}

// join starts a node that has no gap.
func (w *world) join() *Tracker {
	w.nodes.Add(1)
	sim.Must(w.t, w.Set(w.t.Context(), firstKey, ""))
	tracker, err := Open(w.t.Context(), w, w, maxAge, slog.New(slog.DiscardHandler))
	sim.Must(w.t, err)
	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	running.Go(func() { tracker.Run(w.t.Context(), w) })
	tracker.Connected()
	time.Sleep(2 * glance)
	return tracker
}

// write mentions the bot in a thread, in a message that is named by its text.
func (w *world) write(thread, text string) chat.Event {
	time.Sleep(time.Millisecond)
	e := chat.Event{Kind: chat.Said, Thread: chat.Thread{ID: chat.MessageID(thread)}, ID: chat.MessageID(text), Text: text, Time: time.Now(), Addressed: true}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = append(w.written, e)
	return e
}

// expect checks what has been stored, less copies, and how many threads have been read.
func (w *world) expect(stored string, reads int64) {
	w.t.Helper()
	synctest.Wait()
	var texts []string
	for _, e := range w.Events() {
		if !slices.Contains(texts, e.Text) {
			texts = append(texts, e.Text)
		}
	}
	if got := strings.Join(texts, " "); got != stored || w.reads.Load() != reads {
		w.t.Errorf("stored %q after %d readings, want %q after %d", got, w.reads.Load(), stored, reads)
	}
}

func inWorld(t *testing.T, story func(*world)) {
	synctest.Test(t, func(t *testing.T) { story(&world{t: t}) })
}

func TestAMessageWaitsForItsThreadOnlyInDoubt(t *testing.T) {
	for name, tc := range map[string]struct {
		trouble        func(w *world, own, peer *Tracker)
		doubt, ofPeers bool
	}{
		"all is well":         {trouble: func(*world, *Tracker, *Tracker) {}},
		"it has a gap":        {doubt: true, trouble: func(_ *world, own, _ *Tracker) { own.Missed() }},
		"it is being resumed": {doubt: true, trouble: func(_ *world, own, _ *Tracker) { own.Disconnected() }},
		"a peer is silent":    {doubt: true, ofPeers: true, trouble: func(w *world, _, _ *Tracker) { w.nodes.Add(-1) }},
		"a peer has a gap": {doubt: true, ofPeers: true, trouble: func(_ *world, _, peer *Tracker) {
			peer.Missed()
			time.Sleep(10 * time.Minute)
		}},
		"a peer has a stray socket": {doubt: true, ofPeers: true, trouble: func(_ *world, _, peer *Tracker) {
			peer.Stray()
			time.Sleep(lastEcho / 2)
		}},
		"the store was away": {doubt: true, ofPeers: true, trouble: func(w *world, _, _ *Tracker) {
			w.away.Store(true)
			time.Sleep(2 * glance)
			w.away.Store(false)
		}},
		"a peer was silent long ago": {trouble: func(w *world, _, _ *Tracker) {
			w.nodes.Add(-1)
			time.Sleep(2 * glance)
			w.nodes.Add(1)
			time.Sleep(takeover)
		}},
	} {
		for platform, broadcast := range map[string]bool{"scattered": false, "broadcast": true} {
			t.Run(name+"/"+platform, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.broadcast = broadcast
					peer, own := w.join(), w.join()
					w.write("a", "missed")
					tc.trouble(w, own, peer)
					if own.Submit(w.write("a", "live"), nil); tc.doubt && (!tc.ofPeers || !broadcast) {
						w.expect("missed live", 1)
					} else {
						w.expect("live", 0)
					}
				})
			})
		}
	}
}

func TestAThreadIsReadOnceForAGapThatHasEnded(t *testing.T) {
	inWorld(t, func(w *world) {
		node := w.join()
		node.Missed()
		for _, text := range []string{"1", "2"} {
			node.Submit(w.write("a", text), nil)
		}
		w.expect("1 2", 1)
		w.write("a", "3")
		node.Missed()
		node.Submit(w.write("a", "4"), nil)
		w.expect("1 2 3 4", 2)
	})
}

func TestAThreadIsReadForEachMessageWhileAPeerIsSilent(t *testing.T) {
	inWorld(t, func(w *world) {
		_, node := w.join(), w.join()
		w.nodes.Add(-1)
		first := w.write("a", "1")
		for range 2 { // as Slack sends a mention
			node.Submit(first, nil)
			w.expect("1", 1)
		}
		time.Sleep(lastEcho / 2)
		w.write("a", "2")
		node.Submit(w.write("a", "3"), nil)
		w.expect("1 2 3", 2)
	})
}

func TestASlowThreadHoldsUpOnlyItselfAndNotForLong(t *testing.T) {
	inWorld(t, func(w *world) {
		node := w.join()
		node.Missed()
		w.slow.Store(int64(time.Hour))
		var acknowledged atomic.Bool
		held := w.write("a", "held")
		node.Submit(held, func() { acknowledged.Store(true) })
		node.Submit(w.write("a", "behind"), nil)
		node.Submit(chat.Event{Kind: chat.Deleted, Thread: held.Thread, ID: held.ID, Text: "deletion"}, nil)
		node.Submit(chat.Event{Kind: chat.Pressed, Thread: held.Thread, Text: "press"}, nil)
		node.Submit(w.write("new", "new"), nil)
		node.Submit(w.write("b", "stop"), nil)
		if w.expect("press new stop", 1); acknowledged.Load() {
			t.Error("acknowledged before it was stored")
		}
		time.Sleep(patience)
		if w.expect("press new stop held behind deletion", 1); !acknowledged.Load() {
			t.Error("never acknowledged")
		}
	})
}

func TestAStopEndsTheWaitOfTheQuestionBeforeIt(t *testing.T) {
	inWorld(t, func(w *world) {
		node := w.join()
		node.Missed()
		w.slow.Store(int64(time.Hour))
		node.Submit(w.write("a", "question"), nil)
		node.Submit(w.write("a", "stop"), nil)
		w.expect("question stop", 1)
	})
}

func TestTalkCostsAReadingOnlyInTheBotsThreads(t *testing.T) {
	inWorld(t, func(w *world) {
		node := w.join()
		node.Submit(w.write("own", "own"), nil)
		w.write("own", "missed")
		node.Missed()
		for _, thread := range []string{"foreign", "own"} {
			e := w.write(thread, thread+"-talk")
			e.Addressed = false
			node.Submit(e, nil)
		}
		w.expect("own foreign-talk missed own-talk", 1)
	})
}

func TestAFailingStoreCostsNoReadingAndLosesNoOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		node := w.join()
		node.Missed()
		w.away.Store(true)
		node.Submit(w.write("a", "1"), func() { t.Error("acknowledged") })
		w.expect("", 0)
		w.away.Store(false)
		w.Fail(errors.New("disk full"))
		node.Submit(w.write("a", "2"), func() { t.Error("acknowledged") })
		w.expect("", 1)
		w.Fail(nil)
		node.Submit(w.write("a", "3"), nil)
		w.expect("1 2 3", 2)
	})
}

func TestANodeThatStoodStillTellsTheOthersAndReadsAgain(t *testing.T) {
	for name, stop := range map[string]func(*Tracker){
		"its process": func(n *Tracker) { n.peers.stood = time.Now().Add(-5 * time.Second) },
		"its store":   func(n *Tracker) { n.unstored = append(n.unstored, time.Now()) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				peer, own := w.join(), w.join()
				w.write("a", "1") // which went to the peer
				peer.update(func() { stop(peer) })
				time.Sleep(4 * glance)
				own.Submit(w.write("a", "2"), nil)
				w.expect("1 2", 1)
				peer.update(func() {
					if peer.gaps == peer.closed {
						t.Error("the peer has no gap to read")
					}
				})
			})
		})
	}
}
