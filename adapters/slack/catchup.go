package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

// A channel's history holds no replies, but each root there tells the time of its latest. So it is
// read further back than the gap, and only the threads that have news are fetched.
const (
	lookBack      = 7 * 24 * time.Hour
	lookBackRoots = pageSize // ends the look back sooner in a busy channel
	maxFailures   = 5        // more are an outage, and end the reading
)

// reading is one pass over all that was written since a time.
type reading struct {
	*Adapter
	me      identity
	tracker *catchup.Tracker
	since   time.Time

	unseen   map[chat.Thread]bool // the bot's threads whose roots no history has shown yet
	due      []dueThread
	failures []error
}

// dueThread is a thread that has missed replies, or may have.
type dueThread struct {
	chat.Thread
	latestReply time.Time // zero if unknown
}

// readMissed is a catchup.Read.
func (a *Adapter) readMissed(ctx context.Context, in chat.Inbox, tracker *catchup.Tracker, since time.Time) error {
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	known, err := in.Threads(ctx, since.Add(-lookBack))
	if err != nil {
		return fmt.Errorf("list the active threads: %w", err)
	}
	known = slices.DeleteFunc(known, func(t chat.Thread) bool { return t.Workspace != self.team })
	r := &reading{Adapter: a, me: self, tracker: tracker, since: since, unseen: map[chat.Thread]bool{}}
	for _, t := range known {
		r.unseen[t] = t.ID != ""
	}
	for _, c := range r.channels(ctx, known) {
		if r.going(ctx) {
			r.note(c.id, r.readChannel(ctx, c))
		}
	}
	for _, t := range known {
		if r.unseen[t] {
			r.due = append(r.due, dueThread{Thread: t})
		}
	}
	r.readThreads(ctx, func() bool { return true })
	return errors.Join(append(r.failures, ctx.Err())...)
}

func (r *reading) going(ctx context.Context) bool {
	return ctx.Err() == nil && len(r.failures) < maxFailures
}

// note keeps a failure that another try may cure. A place that is closed to the bot is skipped.
func (r *reading) note(place string, err error) {
	if err == nil {
		return
	}
	if failure := chat.Classify(err).Failure; failure == chat.Gone || failure == chat.Refused || codeOf(err) == "missing_scope" {
		r.log.Debug("catch-up skips what it cannot read", "place", place, "error", err)
		return
	}
	r.failures = append(r.failures, err)
}

// channels lists where the bot is: direct messages first, and within each kind the active ones first.
func (r *reading) channels(ctx context.Context, known []chat.Thread) []channel {
	var direct, shared []channel
	listed := map[string]bool{}
	add := func(c channel) {
		switch {
		case listed[c.id]:
		case c.direct:
			direct = append(direct, c)
		default:
			shared = append(shared, c)
		}
		listed[c.id] = true
	}
	for _, t := range known {
		add(channelOf(t))
	}
	// One kind at a time, since each takes a scope of its own.
	for _, kind := range []string{"im", "mpim", "private_channel", "public_channel"} {
		r.note(kind, r.list(ctx, kind, add))
	}
	return append(direct, shared...)
}

func (r *reading) list(ctx context.Context, kind string, add func(channel)) error {
	for cursor := ""; ; {
		found, next, err := r.joined(ctx, kind, cursor)
		if wait := retryAfter(err); wait > 0 {
			if err := pace.Sleep(ctx, wait); err != nil {
				return err
			}
			continue
		}
		for _, c := range found {
			add(channel{team: r.me.team, id: c.ID, direct: c.IsIM})
		}
		if cursor = next; err != nil || cursor == "" {
			return err
		}
	}
}

// readChannel submits a channel's missed top-level messages, and notes the threads that have news.
func (r *reading) readChannel(ctx context.Context, c channel) error {
	var events []chat.Event
	due := map[string]time.Time{} // the latest reply, by root
	older := 0
	err := walk(ctx, r.patientPage, query{channel: c.id, oldest: timestamp(r.since.Add(-lookBack))}, func(m *message) bool {
		if timeOf(m.TS).Before(r.since) {
			older++
		}
		if m.isReply() { // also sent to the channel, and read with its thread
			if _, noted := due[m.ThreadTS]; !noted && older == 0 {
				due[m.ThreadTS] = timeOf(m.TS)
			}
		} else {
			events = r.appendMissed(events, c, m)
			due[m.TS] = timeOf(m.LatestReply)
		}
		return older < lookBackRoots
	})
	if err != nil {
		return err
	}
	slices.Reverse(events)
	if err := r.tracker.Store(ctx, events); err != nil {
		return err
	}
	for root, latest := range due {
		t := c.thread("", root)
		if delete(r.unseen, t); !latest.Before(r.since) {
			r.due = append(r.due, dueThread{t, latest})
		}
	}
	return nil
}

// readThreads submits the replies in the threads that are due, the latest first, while more holds.
func (r *reading) readThreads(ctx context.Context, more func() bool) {
	slices.SortStableFunc(r.due, func(a, b dueThread) int { return b.latestReply.Compare(a.latestReply) })
	for len(r.due) > 0 && r.going(ctx) && more() {
		t := r.due[0].Thread
		r.due = r.due[1:]
		var events []chat.Event
		err := walk(ctx, r.patientPage, query{channel: t.Channel, root: string(t.ID), oldest: timestamp(r.since)}, func(m *message) bool {
			if m.isReply() {
				events = r.appendMissed(events, channelOf(t), m)
			}
			return true
		})
		if err == nil {
			err = r.tracker.Store(ctx, events)
		}
		r.note(t.Key(), err)
	}
}

func (r *reading) appendMissed(events []chat.Event, c channel, m *message) []chat.Event {
	if t := c.thread(m.TS, m.ThreadTS); m.Subtype == tombstone {
		return append(events, chat.Event{Kind: chat.Deleted, Thread: t, ID: chat.MessageID(m.TS), Time: timeOf(m.TS)})
	}
	if timeOf(m.TS).Before(r.since) || r.me.wrote(m) {
		return events
	}
	if e, ok := m.said(r.me, c); ok {
		r.learn(r.me, m)
		return append(events, e)
	}
	return events
}

// patientPage waits out rate limits. Threads have a limit of their own, so a wait for a channel's
// history is spent on them.
func (r *reading) patientPage(ctx context.Context, q query) (page, error) {
	for {
		if q.root != "" {
			if err := r.missedThreads.Wait(ctx); err != nil {
				return page{}, err
			}
		}
		p, err := r.page(ctx, q)
		wait := retryAfter(err)
		if wait == 0 {
			return p, err
		}
		until := time.Now().Add(wait)
		if q.root == "" {
			r.readThreads(ctx, func() bool { return r.missedThreads.Room() > 0 })
		}
		if err := pace.Sleep(ctx, time.Until(until)); err != nil {
			return page{}, err
		}
	}
}
