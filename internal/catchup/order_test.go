package catchup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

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

func (w *world) Joined(ctx context.Context, t chat.Thread) (bool, error) {
	if w.away.Load() {
		return false, errAway
	}
	return w.Inbox.Joined(ctx, t)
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
		trouble        func(*world, *Tracker)
		doubt, ofPeers bool
	}{
		"all is well":                       {trouble: func(*world, *Tracker) {}},
		"it has a gap":                      {doubt: true, trouble: func(_ *world, n *Tracker) { n.Missed() }},
		"it is being resumed":               {doubt: true, trouble: func(_ *world, n *Tracker) { n.Disconnected() }},
		"it has a peer":                     {doubt: true, ofPeers: true, trouble: func(w *world, _ *Tracker) { w.join() }},
		"a peer has only just been counted": {doubt: true, ofPeers: true, trouble: func(w *world, _ *Tracker) { w.nodes.Add(1) }},
		"a peer has fallen silent": {doubt: true, ofPeers: true, trouble: func(w *world, _ *Tracker) {
			w.join()
			time.Sleep(beat)
			w.nodes.Add(-1)
		}},
		"a peer has long had a gap": {doubt: true, ofPeers: true, trouble: func(w *world, n *Tracker) {
			w.join().Missed()
			listenForAnHour(n)
		}},
		"there is a stray socket": {doubt: true, ofPeers: true, trouble: func(_ *world, n *Tracker) {
			n.Stray()
			time.Sleep(lastEcho / 2)
		}},
	} {
		for platform, broadcast := range map[string]bool{"scattered": false, "broadcast": true} {
			t.Run(name+"/"+platform, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.broadcast = broadcast
					node := w.join()
					w.write("a", "missed")
					tc.trouble(w, node)
					if node.Submit(w.write("a", "live"), nil); tc.doubt && (!tc.ofPeers || !broadcast) {
						w.expect("missed live", 1)
					} else {
						w.expect("live", 0)
					}
				})
			})
		}
	}
}

func TestMessagesKeepTheirOrderHoweverTheyAreScattered(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const count = 8
		receivers := rapid.SliceOfN(rapid.IntRange(0, 3), count, count).Draw(rt, "receivers") // the last loses all
		delays := rapid.SliceOfN(rapid.IntRange(0, 20), count, count).Draw(rt, "delays")
		inWorld(t, func(w *world) {
			nodes := []*Tracker{w.join(), w.join(), w.join()}
			w.slow.Store(int64(3 * time.Millisecond))
			for i, receiver := range receivers {
				if e := w.write("a", strconv.Itoa(i)); receiver < len(nodes) {
					time.AfterFunc(time.Duration(delays[i])*time.Millisecond, func() { nodes[receiver].Submit(e, nil) })
				}
			}
			nodes[0].Submit(w.write("a", "last"), nil)
			time.Sleep(time.Second)
			w.expect("0 1 2 3 4 5 6 7 last", w.reads.Load())
		})
	})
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

func TestAThreadIsReadOnceForEachMessageAmongPeers(t *testing.T) {
	inWorld(t, func(w *world) {
		_, node := w.join(), w.join()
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
		if w.expect("press new", 1); acknowledged.Load() {
			t.Error("acknowledged before it was stored")
		}
		time.Sleep(patience)
		if w.expect("press new held behind deletion", 2); !acknowledged.Load() {
			t.Error("never acknowledged")
		}
	})
}

func TestAStopStaysBehindAQuestionThatAnotherNodeHolds(t *testing.T) {
	inWorld(t, func(w *world) {
		one, other := w.join(), w.join()
		w.slow.Store(int64(time.Second))
		one.Submit(w.write("a", "question"), nil)
		other.Submit(w.write("a", "stop"), nil)
		time.Sleep(patience)
		w.expect("question stop", 2)
	})
}

func TestAMessageThatComesDuringAReadingWaitsNoLongerForThat(t *testing.T) {
	inWorld(t, func(w *world) {
		_, node := w.join(), w.join()
		w.slow.Store(int64(patience - time.Millisecond))
		node.Submit(w.write("a", "1"), nil)
		e := w.write("b", "2") // which the first reading will not show
		e.Thread.ID = "a"
		node.Submit(e, nil)
		time.Sleep(patience)
		w.expect("1 2", 2)
	})
}

func TestTalkIsSubmittedAgainBehindAMentionThatAnotherNodeHolds(t *testing.T) {
	inWorld(t, func(w *world) {
		one, other := w.join(), w.join()
		w.slow.Store(int64(time.Hour))
		one.Submit(w.write("a", "mention"), nil)
		talk := w.write("a", "talk")
		talk.Addressed = false
		other.Submit(talk, nil)
		time.Sleep(patience + stall)
		synctest.Wait()
		if got := w.Events(); len(got) != 3 || got[1].Text != "mention" || got[2].Text != "talk" {
			t.Errorf("submitted %+v", got)
		}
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

func TestANodeThatStoodStillReadsAgain(t *testing.T) {
	for name, stop := range map[string]func(*Tracker){
		"its process": func(n *Tracker) { n.peers.stood = time.Now().Add(-5 * time.Second) },
		"its store":   func(n *Tracker) { n.unstored = append(n.unstored, time.Now()) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				peer, _ := w.join(), w.join()
				peer.update(func() { stop(peer) })
				time.Sleep(4 * glance)
				peer.update(func() {
					if peer.gaps == peer.closed {
						t.Error("the peer has no gap to read")
					}
				})
			})
		})
	}
}
