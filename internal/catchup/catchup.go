// Package catchup decides when an adapter must read the messages that it missed, and from when.
//
// It keeps one cursor per platform: a time before which every message has reached the inbox.
// The cursor follows a healthy connection, and stands still from the start of a gap until a
// reading that began after the gap has finished. A crash therefore only repeats work.
package catchup

import (
	"context"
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
	lag          = 2 * time.Minute
	saveInterval = time.Minute

	firstKey, cursorKey = "first_start", "cursor"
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
	cursor time.Time // belongs to Run
	wake   chan struct{}

	mu        sync.Mutex // guards the fields below
	connected bool
	heard     time.Time // when the connection last proved itself
	gaps      int       // how many gaps have opened
	closed    int       // how many of them have been read
}

// Open loads the cursor. The very first start sets it to now. A maxAge of 0 turns catch-up off.
func Open(ctx context.Context, in chat.Inbox, state chat.State, maxAge time.Duration, log *slog.Logger) (*Tracker, error) {
	t := &Tracker{in: in, state: state, maxAge: maxAge, log: log, wake: make(chan struct{}, 1), gaps: 1}
	var err error
	if t.first, err = t.load(ctx, firstKey); err != nil {
		return nil, err
	}
	if t.first.IsZero() {
		t.first, t.gaps = time.Now(), 0
		return t, t.save(ctx, firstKey, t.first)
	}
	t.cursor, err = t.load(ctx, cursorKey)
	return t, err
}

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
	t.in.Submit(e, func(err error) {
		if err != nil {
			t.Missed()
		} else if stored != nil {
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
	tick := time.NewTicker(saveInterval)
	defer tick.Stop()
	for failures := 0; ctx.Err() == nil; {
		if err := t.advance(ctx, read); err != nil && ctx.Err() == nil {
			failures++
			t.log.Warn("could not catch up on missed messages; will try again", "error", err)
			_ = pace.Sleep(ctx, retry.After(failures))
			continue
		}
		failures = 0
		select {
		case <-t.wake:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

func (t *Tracker) advance(ctx context.Context, read Read) error {
	t.mu.Lock()
	connected, heard, gaps, closed := t.connected, t.heard, t.gaps, t.closed
	t.mu.Unlock()
	if !connected {
		return nil
	}
	if gaps > closed && t.maxAge > 0 {
		if err := read(ctx, latest(t.cursor, t.Oldest())); err != nil {
			return err
		}
	}
	t.mu.Lock()
	t.closed = gaps
	t.mu.Unlock()
	if next := heard.Add(-lag); next.After(latest(t.cursor, t.first)) {
		t.cursor = next
		return t.save(ctx, cursorKey, next)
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

func (t *Tracker) load(ctx context.Context, key string) (at time.Time, err error) {
	text, err := t.state.Get(ctx, key)
	if err == nil && text != "" {
		at, err = time.Parse(time.RFC3339Nano, text)
	}
	if err != nil {
		return at, fmt.Errorf("load the catch-up cursor: %w", err)
	}
	return at, nil
}

func (t *Tracker) save(ctx context.Context, key string, at time.Time) error {
	if err := t.state.Set(ctx, key, at.Format(time.RFC3339Nano)); err != nil {
		return fmt.Errorf("save the catch-up cursor: %w", err)
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
