// Package catchup decides when an adapter must read the messages that it missed, and from when.
//
// It keeps one cursor per platform and node: a time before which every message that was sent to
// that node has reached the inbox.
// The cursor follows a healthy connection, and stands still from the start of a gap until a
// reading that began after the gap has finished. A crash therefore only repeats work.
//
// A platform may give an event to one node alone, so no node moves another's cursor. The cursor of
// one that falls silent passes to another as a gap to read.
//
// Reading a gap can take minutes. Meanwhile a live message waits a moment for a reading of its own
// thread alone, so that it overtakes nothing there. So does every live message while other nodes
// share the platform's events, since one of them may be holding or losing an earlier one.
package catchup

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// lag is how far the cursor trails the connection. It covers events still on their way, and
	// the difference between the platform's clock and ours.
	lag = 2 * time.Minute
	// youngSweep is how long after its first start a sweep starts again for a new gap. Later it goes
	// on, and the gap waits for it, or the last places might never be read.
	youngSweep = 30 * time.Second
	// maxThreads bounds each set of threads that is kept in memory.
	maxThreads = 4096
	// maxRepeats bounds the events that wait for a second chance, at far more than Slack sends meanwhile.
	maxRepeats = 128

	firstKey = "first_start"
)

var retry = pace.Backoff{First: time.Second, Max: 5 * time.Minute}

// Source is a platform's record of what was written.
type Source interface {
	// Sweep stores every message written since a time, oldest first within each thread.
	// It waits out rate limits itself, and is called again if it fails.
	Sweep(ctx context.Context, since time.Time) error
	// Thread returns what others have written in one thread since a time, oldest first. It is called
	// concurrently, and keeps to the platform's limits even if it must fail.
	Thread(ctx context.Context, t chat.Thread, since time.Time) ([]chat.Event, error)
	// Scatters tells whether the platform gives each event to one node alone.
	Scatters() bool
}

// Tracker keeps one platform's cursor. Its methods are safe for concurrent use.
type Tracker struct {
	in     chat.Inbox
	state  chat.State
	maxAge time.Duration
	log    *slog.Logger
	first  time.Time // the very first start
	name   string    // on the roster
	wake   chan struct{}

	opened  chan chat.Thread // each of lines, until Run has taken it up
	repeats chan live        // due a second chance, in order
	read    *cache.Cache[chat.Thread, mark]

	keeping sync.Mutex // held while the roster is written, and guards kept
	kept    entry

	mu        sync.Mutex // guards the fields below
	cursor    time.Time
	connected bool
	heard     time.Time              // when the connection last proved itself
	unstored  []time.Time            // when each event was submitted that still waits for the store
	refused   map[chat.Thread]int    // by thread, the gap that a question opened there when it could not be stored
	gaps      int                    // how many gaps have opened
	closed    int                    // how many of them have been read
	legacies  int                    // how many of them were other nodes'
	missed    time.Time              // when the last of them ended
	swept     time.Time              // when the sweep under way first started
	abort     context.CancelFunc     // ends it
	lines     map[chat.Thread][]live // the events that wait for their thread to be read
	peers     peers
}

// Insist repeats a step that an adapter needs of its state before it can listen, until it works or ctx ends.
func Insist(ctx context.Context, log *slog.Logger, step func() error) error {
	for failures := 0; ; failures++ {
		err := step()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if failures == 0 {
			log.Warn("cannot listen until the store answers; will keep trying", "error", err)
		}
		_ = pace.Sleep(ctx, retry.First)
	}
}

// Open loads the cursor, and waits for a store that fails. The very first start sets it to now.
// A maxAge of 0 turns catch-up off.
func Open(ctx context.Context, in chat.Inbox, state chat.State, maxAge time.Duration, log *slog.Logger) (*Tracker, error) {
	t := &Tracker{
		in: in, state: state, maxAge: maxAge, log: log, name: rand.Text(), wake: make(chan struct{}, 1), gaps: 1,
		refused: map[chat.Thread]int{}, lines: map[chat.Thread][]live{}, read: cache.New[chat.Thread, mark](maxThreads, time.Hour),
		opened: make(chan chat.Thread, maxThreads), repeats: make(chan live, maxRepeats),
	}
	now := time.Now().Format(time.RFC3339Nano)
	var first string
	err := Insist(ctx, log, func() error {
		return state.Update(ctx, firstKey, func(old string) (string, error) {
			first = cmp.Or(old, now)
			return first, nil
		})
	})
	if err == nil {
		t.first, err = time.Parse(time.RFC3339Nano, first)
	}
	if err != nil {
		return nil, fmt.Errorf("load the catch-up cursor: %w", err)
	}
	if first == now {
		t.gaps = 0
	}
	return t, Insist(ctx, log, func() error { return t.keep(ctx) })
}

// Nodes tells how many processes listen to the platform.
func (t *Tracker) Nodes() int { return t.state.Nodes() }

// Behind tells whether this node has a gap that it has yet to read.
func (t *Tracker) Behind() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.gaps > t.closed
}

// Oldest returns the time before which a message that was not heard live is left alone.
func (t *Tracker) Oldest() time.Time { return latest(t.first, time.Now().Add(-max(t.maxAge, lag))) }

// Threads lists the conversations that have been active since a time, the latest first. They begin
// with those where a question could not be stored, which a platform may have no other way to find.
func (t *Tracker) Threads(ctx context.Context, since time.Time) ([]chat.Thread, error) {
	threads, err := t.in.Threads(ctx, since)
	if err != nil {
		return nil, fmt.Errorf("list the active threads: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	threads = slices.DeleteFunc(threads, func(thread chat.Thread) bool { return t.refused[thread] > 0 })
	return append(slices.Collect(maps.Keys(t.refused)), threads...), nil
}

// Connected reports that events flow again.
func (t *Tracker) Connected() {
	t.update(func() { t.connected, t.heard, t.missed = true, time.Now(), time.Now() })
}

// Disconnected reports that the connection has ended or could not be made.
func (t *Tracker) Disconnected() {
	t.update(func() {
		if t.gaps++; t.connected {
			t.connected, t.missed = false, time.Now()
		}
	})
}

// Missed reports that an event was heard but could not be submitted.
func (t *Tracker) Missed() {
	t.sweepAgain()
	t.update(t.openGap)
}

// openGap needs t.mu.
func (t *Tracker) openGap() { t.gaps, t.missed = t.gaps+1, time.Now() }

// sweepAgain has a young sweep start again, since a live event has been missed.
func (t *Tracker) sweepAgain() {
	t.update(func() {
		if time.Since(t.swept) < youngSweep {
			t.abort()
		}
	})
}

// Heard reports that the connection has just proved itself, by an event or a heartbeat.
func (t *Tracker) Heard() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard = time.Now()
}

// Submit hands a live event to the inbox and calls stored, if it is not nil, once it is safe to
// acknowledge. An event that cannot be stored opens a gap. It never waits for the platform.
func (t *Tracker) Submit(e chat.Event, stored func()) {
	if l := (live{e, stored, time.Now()}); !t.hold(l) {
		t.submit(l, func(err error) {
			if err != nil {
				t.sweepAgain()
			}
		})
	}
}

// live is an event, and how to acknowledge it if the connection has brought it.
type live struct {
	chat.Event
	stored func() // may be nil
	heard  time.Time
}

func (t *Tracker) submit(l live, done func(error)) {
	t.mu.Lock()
	t.unstored = append(t.unstored, time.Now())
	t.mu.Unlock()
	t.in.Submit(l.Event, func(err error) {
		if err != nil {
			t.refuse(l)
		}
		t.mu.Lock()
		t.unstored = t.unstored[1:]
		t.mu.Unlock()
		if err == nil && l.stored != nil {
			l.stored()
		}
		done(err)
	})
}

// refuse leaves events to the next reading.
func (t *Tracker) refuse(events ...live) {
	t.update(func() {
		t.openGap()
		for _, e := range events {
			if e.Addressed && e.ID != e.Thread.ID && len(t.refused) < maxThreads {
				t.refused[e.Thread] = t.gaps
			}
		}
	})
}

// Store hands missed events to the inbox, and waits until they are stored.
func (t *Tracker) Store(ctx context.Context, events []chat.Event) error {
	return t.storeInOrder(ctx, merge(events, nil))
}

// storeInOrder stores one event at a time, since the inbox would go on past one that it failed to store.
func (t *Tracker) storeInOrder(ctx context.Context, events []live) error {
	stored := make(chan error, 1)
	for _, e := range events {
		t.submit(e, func(err error) { stored <- err })
		select {
		case err := <-stored:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Run reads after each gap and moves the cursor, until ctx ends.
func (t *Tracker) Run(ctx context.Context, source Source) {
	t.update(func() { t.peers.scattered = source.Scatters() })
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { t.attend(ctx) })
	running.Go(func() { t.secondChances(ctx) })
	running.Go(func() { t.serveLines(ctx, source) })
	for failures, tick := 0, time.Tick(beat); ctx.Err() == nil; {
		if err := t.advance(ctx, source); err != nil && ctx.Err() == nil {
			failures++
			t.log.Warn("could not catch up on missed messages; will try again", "error", err)
			_ = pace.Sleep(ctx, retry.After(failures))
			t.awaitStore(ctx)
			continue
		}
		failures = 0
		select {
		case <-t.wake:
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// awaitStore waits out an outage of the store, which would otherwise lengthen the wait between readings.
func (t *Tracker) awaitStore(ctx context.Context) {
	for ctx.Err() == nil && t.keep(ctx) != nil {
		_ = pace.Sleep(ctx, retry.First)
	}
}

func (t *Tracker) advance(ctx context.Context, source Source) error {
	sweeping, abort := context.WithCancel(ctx)
	defer abort()
	t.mu.Lock()
	cursor, connected, heard, gaps, closed, legacies := t.cursor, t.connected, t.heard, t.gaps, t.closed, t.legacies
	if len(t.unstored) > 0 {
		heard = earliest(heard, t.unstored[0])
	}
	due := connected && gaps > closed && t.maxAge > 0
	if due {
		t.swept, t.abort = cmp.Or(t.swept, time.Now()), abort
	}
	t.mu.Unlock()
	if !connected {
		return nil
	}
	if due {
		err := source.Sweep(sweeping, latest(cursor, t.Oldest()))
		if sweeping.Err() != nil {
			return pace.Sleep(ctx, retry.First) // a failing store opens one gap after another
		} else if err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.swept = time.Time{}
	maps.DeleteFunc(t.refused, func(_ chat.Thread, gap int) bool { return gap <= gaps })
	if t.closed = gaps; t.legacies == legacies { // else the cursor has gone back past what was read
		t.cursor = latest(cursor, heard.Add(-lag))
	}
	return nil
}

func (t *Tracker) update(change func()) {
	t.mu.Lock()
	change()
	t.mu.Unlock()
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
