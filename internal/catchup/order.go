package catchup

import (
	"context"
	"slices"
	"sync"
	"time"

	"bobbin/internal/chat"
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

// doubt needs t.mu.
func (t *Tracker) doubt() doubt {
	d := doubt{since: t.cursor}
	switch p := t.peers; {
	case p.scattered && (p.others > 0 || t.state.Nodes() > 1 || !p.echo.IsZero()):
		d = doubt{earliest(t.cursor, p.cursor), time.Now()}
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
	if d.until.IsZero() || e.Kind != chat.Said || e.ID == e.Thread.ID || e.Command() == chat.Stop {
		return false
	}
	read, _ := t.read.Get(e.Thread)
	return !read.began.After(d.until) && e.Time.After(read.newest)
}

// line is the live events of one thread that wait for it to be read.
type line struct {
	thread  chat.Thread
	waiting []live          // guarded by Tracker.mu
	patient context.Context // ends when they must wait no longer
	hurry   context.CancelFunc
}

// hold puts an event in its thread's line if it must wait, and tells whether it did. A deletion
// stays behind the message that it may be about. So does a stop, which therefore ends the wait.
func (t *Tracker) hold(e live) bool {
	if e.Kind != chat.Said && e.Kind != chat.Deleted {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[e.Thread]
	if l == nil {
		if len(t.lines) == maxThreads || !t.mayOvertake(e.Event, t.doubt()) {
			return false
		}
		l = &line{thread: e.Thread}
		l.patient, l.hurry = context.WithCancel(context.Background())
		t.lines[e.Thread] = l
		t.opened <- l
	}
	if l.waiting = append(l.waiting, e); e.Command() == chat.Stop {
		l.hurry()
	}
	return true
}

// serveLines serves each line until ctx ends. What then still waits is behind no cursor.
func (t *Tracker) serveLines(ctx context.Context, source Source) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		select {
		case l := <-t.opened:
			serving.Go(func() {
				defer context.AfterFunc(ctx, l.hurry)()
				for held, d := t.take(l); len(held) > 0 && ctx.Err() == nil; held, d = t.take(l) {
					if t.serve(ctx, source, l, held, d) != nil {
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

// take empties a line, and closes one that is empty.
func (t *Tracker) take(l *line) (held []live, _ doubt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if held, l.waiting = l.waiting, nil; len(held) == 0 {
		delete(t.lines, l.thread)
		l.hurry()
	}
	return held, t.doubt()
}

// serve stores a line's events among those that its thread has missed. It fails only if the store does.
func (t *Tracker) serve(ctx context.Context, source Source, l *line, held []live, d doubt) error {
	worth, err := t.worthReading(ctx, held, d)
	if err != nil {
		return err
	} else if !worth || l.patient.Err() != nil {
		return t.storeInOrder(ctx, held)
	}
	read := mark{began: time.Now()}
	reading, cancel := context.WithTimeout(l.patient, patience)
	defer cancel()
	written, err := source.Thread(reading, l.thread, d.since)
	if err != nil {
		t.log.Debug("storing a message that may overtake a missed one: could not read its thread", "thread", l.thread.Key(), "error", err)
		l.hurry() // those that came meanwhile have waited too
		return t.storeInOrder(ctx, held)
	}
	if err := t.storeInOrder(ctx, merge(written, held)); err != nil {
		return err
	}
	if len(written) > 0 {
		read.newest = written[len(written)-1].Time
	}
	t.read.Put(l.thread, read)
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
