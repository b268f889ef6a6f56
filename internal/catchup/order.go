package catchup

import (
	"context"
	"slices"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// patience is how long a live message waits for the platform. It leaves time to store the message
	// within the 3 s in which Slack wants it acknowledged.
	patience = 2 * time.Second
	// stall is how long the store may take before what it was sent counts as possibly lost.
	stall = time.Second
)

// doubt is a span in which messages may have been written that no node has stored. It is zero if there is none.
type doubt struct{ since, until time.Time }

// stalled tells whether the store has long been given an event. It needs t.mu.
func (t *Tracker) stalled() bool { return len(t.unstored) > 0 && time.Since(t.unstored[0]) > stall }

// shared tells whether some of the platform's events may be going to another node. It needs t.mu.
func (t *Tracker) shared() bool {
	return t.peers.scattered && (t.peers.others > 0 || t.state.Nodes() > 1 || !t.peers.echo.IsZero())
}

// doubt needs t.mu.
func (t *Tracker) doubt() doubt {
	d := doubt{since: t.cursor}
	switch {
	case t.shared():
		d = doubt{earliest(t.cursor, t.peers.cursor), time.Now()}
	case !t.connected, t.stalled():
		d.until = time.Now()
	case t.gaps > t.closed:
		d.until = t.missed
	}
	if d.until.IsZero() || t.maxAge == 0 {
		return doubt{}
	}
	return doubt{latest(d.since, t.Oldest()), d.until}
}

// mark is how far a thread has been read and stored.
type mark struct {
	began  time.Time // the reading, by our clock
	newest time.Time // its last message, by the platform's
}

// mayOvertake tells whether an event is a message in a thread that may lack an earlier one.
func (t *Tracker) mayOvertake(e chat.Event, d doubt) bool {
	if d.until.IsZero() || e.Kind != chat.Said || e.ID == e.Thread.ID {
		return false
	}
	read, _ := t.read.Get(e.Thread)
	return !read.began.After(d.until) && e.Time.After(read.newest)
}

// hold puts an event in its thread's line if it must wait, and tells whether it did. A deletion
// stays behind the message that it may be about.
func (t *Tracker) hold(e live) bool {
	if e.Kind != chat.Said && e.Kind != chat.Deleted {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shared() && !e.Addressed && e.ID != e.Thread.ID && len(t.repeats) < cap(t.repeats) {
		t.repeats <- live{Event: e.Event, heard: e.heard}
	}
	line, open := t.lines[e.Thread]
	if !open {
		if len(t.lines) == maxThreads || !t.mayOvertake(e.Event, t.doubt()) {
			return false
		}
		t.opened <- e.Thread
	}
	t.lines[e.Thread] = append(line, e)
	return true
}

// secondChances submits replies and deletions once more, until ctx ends. The store drops them outside the
// bot's threads, and another node may have been holding the mention that makes their thread one.
func (t *Tracker) secondChances(ctx context.Context) {
	for {
		select {
		case e := <-t.repeats:
			if pace.Sleep(ctx, time.Until(e.heard.Add(patience+stall))) == nil {
				t.submit(e, func(error) {})
			}
		case <-ctx.Done():
			return
		}
	}
}

// serveLines serves each line until ctx ends. What then still waits is behind no cursor.
func (t *Tracker) serveLines(ctx context.Context, source Source) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		select {
		case thread := <-t.opened:
			serving.Go(func() {
				for held, d := t.take(thread); len(held) > 0 && ctx.Err() == nil; held, d = t.take(thread) {
					if t.serve(ctx, source, held, d) != nil {
						t.refuse(held...)
						t.sweepAgain()
					}
				}
			})
		case <-ctx.Done():
			return
		}
	}
}

// take empties a thread's line, and closes one that is empty.
func (t *Tracker) take(thread chat.Thread) (held []live, _ doubt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if held, t.lines[thread] = t.lines[thread], nil; len(held) == 0 {
		delete(t.lines, thread)
	}
	return held, t.doubt()
}

// serve stores a line's events among those that its thread has missed. It fails only if the store does.
func (t *Tracker) serve(ctx context.Context, source Source, held []live, d doubt) error {
	worth, err := t.worthReading(ctx, held, d)
	if err != nil {
		return err
	} else if !worth || time.Since(held[0].heard) >= patience {
		return t.storeInOrder(ctx, held)
	}
	thread, read := held[0].Thread, mark{began: time.Now()}
	reading, cancel := context.WithDeadline(ctx, held[0].heard.Add(patience))
	defer cancel()
	written, err := source.Thread(reading, thread, d.since)
	if err != nil {
		t.log.Debug("storing a message that may overtake a missed one: could not read its thread", "thread", thread.Key(), "error", err)
		return t.storeInOrder(ctx, held)
	}
	if err := t.storeInOrder(ctx, merge(written, held)); err != nil {
		return err
	}
	if len(written) > 0 {
		read.newest = written[len(written)-1].Time
	}
	t.read.Put(thread, read)
	return nil
}

// worthReading spares the platform's limits. It says no to talk in other people's threads, and
// fails if the store could not take what would be read.
func (t *Tracker) worthReading(ctx context.Context, held []live, d doubt) (bool, error) {
	if !slices.ContainsFunc(held, func(e live) bool { return t.mayOvertake(e.Event, d) }) {
		return false, nil
	}
	thread := held[0].Thread
	joined, err := t.in.Joined(ctx, thread)
	t.mu.Lock()
	defer t.mu.Unlock()
	return joined || t.refused[thread] > 0 || slices.ContainsFunc(held, func(e live) bool { return e.Addressed }), err
}

// merge puts live events in place of their copies in a thread's history, since they say more, and the rest at its end.
func merge(written []chat.Event, held []live) []live {
	all, copies := make([]live, len(written)), map[chat.MessageID]int{}
	for i, e := range written {
		all[i], copies[e.ID] = live{Event: e}, i
	}
	for _, e := range held {
		if i, ok := copies[e.ID]; ok && e.Kind == all[i].Kind {
			all[i] = e
			delete(copies, e.ID)
		} else {
			all = append(all, e)
		}
	}
	return all
}
