// Package catchup decides when an adapter must read the messages that it missed, and from when.
//
// It keeps one cursor per platform and node: a time before which every message that was sent to
// that node has reached the inbox.
// The cursor follows a healthy connection, and stands still from the start of a gap until a
// reading that began after the gap has finished. A crash therefore only repeats work.
//
// A platform may give an event to one node alone, so no node moves another's cursor. The cursor of
// one that falls silent passes to another as a gap to read.
package catchup

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// lag is how far the cursor trails the connection. It covers events still on their way, and
	// the difference between the platform's clock and ours.
	lag = 2 * time.Minute

	firstKey = "first_start"
)

var retry = pace.Backoff{First: time.Second, Max: 5 * time.Minute}

// Read submits every message written since a time, oldest first within each thread.
// It waits out rate limits itself, and is called again if it fails.
type Read func(ctx context.Context, since time.Time) error

// Tracker keeps one platform's cursor. Its methods are safe for concurrent use.
type Tracker struct {
	in     chat.Inbox
	state  chat.State
	maxAge time.Duration
	log    *slog.Logger
	first  time.Time // the very first start
	name   string    // on the roster
	wake   chan struct{}

	keeping sync.Mutex // held while the roster is written, and guards the fields below
	kept    time.Time  // when it last was
	echo    time.Time  // when to read once more for a node that is gone
	alone   bool       // at the last beat

	mu        sync.Mutex // guards the fields below
	cursor    time.Time
	connected bool
	heard     time.Time   // when the connection last proved itself
	unstored  []time.Time // when each live event came that still waits for the store
	gaps      int         // how many gaps have opened
	closed    int         // how many of them have been read
	legacies  int         // how many of them were other nodes'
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
	t := &Tracker{in: in, state: state, maxAge: maxAge, log: log, name: rand.Text(), wake: make(chan struct{}, 1), gaps: 1}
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

// Oldest returns the time before which a message that was not heard live is left alone.
func (t *Tracker) Oldest() time.Time { return latest(t.first, time.Now().Add(-max(t.maxAge, lag))) }

// Connected reports that events flow again.
func (t *Tracker) Connected() { t.update(func() { t.connected, t.heard = true, time.Now() }) }

// Disconnected reports that the connection has ended or could not be made.
func (t *Tracker) Disconnected() { t.update(func() { t.connected, t.gaps = false, t.gaps+1 }) }

// Missed reports that an event was heard but could not be submitted or stored.
func (t *Tracker) Missed() { t.update(func() { t.gaps++ }) }

// Heard reports that the connection has just proved itself, by an event or a heartbeat.
func (t *Tracker) Heard() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard = time.Now()
}

// Submit hands a live event to the inbox and calls stored, if it is not nil, once it is safe to
// acknowledge. An event that cannot be stored opens a gap.
func (t *Tracker) Submit(e chat.Event, stored func()) {
	t.mu.Lock()
	t.unstored = append(t.unstored, time.Now())
	t.mu.Unlock()
	t.in.Submit(e, func(err error) {
		if err != nil {
			t.Missed()
		}
		t.mu.Lock()
		t.unstored = t.unstored[1:]
		t.mu.Unlock()
		if err == nil && stored != nil {
			stored()
		}
	})
}

// Store hands missed events to the inbox, and waits until they are stored.
func (t *Tracker) Store(ctx context.Context, events []chat.Event) error {
	results := make(chan error, len(events))
	for _, e := range events {
		t.in.Submit(e, func(err error) { results <- err })
	}
	for range events {
		select {
		case err := <-results:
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
func (t *Tracker) Run(ctx context.Context, read Read) {
	var attending sync.WaitGroup
	defer attending.Wait()
	attending.Go(func() { t.attend(ctx) })
	for failures, tick := 0, time.Tick(beat); ctx.Err() == nil; {
		if err := t.advance(ctx, read); err != nil && ctx.Err() == nil {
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

func (t *Tracker) advance(ctx context.Context, read Read) error {
	t.mu.Lock()
	cursor, connected, heard, gaps, closed, legacies := t.cursor, t.connected, t.heard, t.gaps, t.closed, t.legacies
	if len(t.unstored) > 0 {
		heard = earliest(heard, t.unstored[0])
	}
	t.mu.Unlock()
	if !connected {
		return nil
	}
	if gaps > closed && t.maxAge > 0 {
		if err := read(ctx, latest(cursor, t.Oldest())); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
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
