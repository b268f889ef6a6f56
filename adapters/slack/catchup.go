package slack

import (
	"context"
	"errors"
	"slices"
	"time"

	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

// A channel's history holds no replies, but each root there tells the time of its latest. So it is
// read further back than the gap, and only the threads that have news are fetched.
const (
	lookBack     = 7 * 24 * time.Hour
	longestYield = 10 * time.Second
	maxFailures  = 5 // more are an outage, and end the reading
)

// archive is Slack's history as a catchup.Source.
type archive struct {
	*Adapter
	tracker *catchup.Tracker
}

// reading is one pass over what was written since a time.
type reading struct {
	*archive
	me    identity
	since time.Time

	due      []dueThread
	failures []error
}

// dueThread is a thread that has missed replies, or may have.
type dueThread struct {
	chat.Thread
	latestReply time.Time // zero if unknown
}

// Scatters implements catchup.Source.
func (*archive) Scatters() bool { return true }

// Thread implements catchup.Source.
func (a *archive) Thread(ctx context.Context, t chat.Thread, since time.Time) ([]chat.Event, error) {
	self, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	return (&reading{archive: a, me: self, since: since}).thread(ctx, a.promptPage, t)
}

// Sweep implements catchup.Source.
func (a *archive) Sweep(ctx context.Context, since time.Time) error {
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	known, err := a.tracker.Threads(ctx, since.Add(-lookBack))
	if err != nil {
		return err
	}
	known = slices.DeleteFunc(known, func(t chat.Thread) bool { return t.Workspace != self.team })
	roots := map[string][]string{} // by channel
	for _, t := range known {
		if t.ID != "" {
			roots[t.Channel] = append(roots[t.Channel], string(t.ID))
		}
	}
	r := &reading{archive: a, me: self, since: since}
	for _, c := range r.channels(ctx, known) {
		if r.going(ctx) {
			r.note(c.id, r.readChannel(ctx, c, roots[c.id]))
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

// readChannel stores a channel's missed top-level messages, and notes the threads that have news.
//
// It reads a page's worth from before the gap. Each of the bot's threads whose root is not among
// them costs a call, so it reads on while that is likely to be cheaper: at most a page for each of them.
func (r *reading) readChannel(ctx context.Context, c channel, roots []string) error {
	oldest, unseen := timestamp(r.since.Add(-lookBack)), map[string]bool{}
	for _, root := range roots {
		if messageTS(chat.MessageID(root)) != "" {
			oldest, unseen[root] = min(oldest, root), true
		}
	}
	var events []chat.Event
	due := map[string]time.Time{} // the latest reply, by root
	older, barren := 0, 0         // messages from before the gap, and those of them since the last of roots
	err := walk(ctx, r.patientPage, query{channel: c.id, oldest: oldest}, func(m *message) bool {
		if timeOf(m.TS).Before(r.since) {
			older, barren = older+1, barren+1
		}
		if m.isReply() { // also sent to the channel, and read with its thread
			if _, noted := due[m.ThreadTS]; !noted && older == 0 {
				due[m.ThreadTS] = timeOf(m.TS)
			}
		} else {
			events = r.appendMissed(events, c, m)
			due[m.TS] = timeOf(m.LatestReply)
		}
		if unseen[m.TS] {
			delete(unseen, m.TS)
			barren = 0
		}
		return older < pageSize || older < pageSize*len(roots) && barren < pageSize*len(unseen)
	})
	if err != nil {
		return err
	}
	slices.Reverse(events)
	if err := r.tracker.Store(ctx, events); err != nil {
		return err
	}
	for root, latest := range due {
		if delete(unseen, root); !latest.Before(r.since) {
			r.due = append(r.due, dueThread{c.thread("", root), latest})
		}
	}
	for _, root := range roots {
		if unseen[root] {
			r.due = append(r.due, dueThread{Thread: c.thread("", root)})
		}
	}
	return nil
}

// readThreads stores the replies in the threads that are due, the latest first, while more holds.
func (r *reading) readThreads(ctx context.Context, more func() bool) {
	slices.SortStableFunc(r.due, func(a, b dueThread) int { return b.latestReply.Compare(a.latestReply) })
	for len(r.due) > 0 && r.going(ctx) && more() {
		t := r.due[0].Thread
		r.due = r.due[1:]
		events, err := r.thread(ctx, r.patientPage, t)
		if err == nil {
			err = r.tracker.Store(ctx, events)
		}
		r.note(t.Key(), err)
	}
}

// thread returns what one conversation has missed, oldest first.
func (r *reading) thread(ctx context.Context, fetch func(context.Context, query) (page, error), t chat.Thread) (events []chat.Event, _ error) {
	c := channelOf(t)
	err := walk(ctx, fetch, query{channel: c.id, root: string(t.ID), oldest: timestamp(r.since)}, func(m *message) bool {
		if c.thread(m.TS, m.ThreadTS) == t { // a direct message's replies are a conversation apart from it
			events = r.appendMissed(events, c, m)
		}
		return true
	})
	if t.ID == "" {
		slices.Reverse(events)
	}
	return events, err
}

func (r *reading) appendMissed(events []chat.Event, c channel, m *message) []chat.Event {
	if t := c.thread(m.TS, m.ThreadTS); m.Subtype == tombstone {
		return append(events, chat.Event{Kind: chat.Deleted, Thread: t, ID: chat.MessageID(m.TS), Time: timeOf(m.TS)})
	}
	if timeOf(m.TS).Before(r.since) || r.me.wrote(m) {
		return events
	}
	if e, ok := m.said(r.me, c); ok {
		r.learnFiles(m)
		e.Author = r.recognise(e.Author)
		return append(events, e)
	}
	return events
}

// promptPage fails if there is no room for it now. Unless a gap is known it leaves out what has been
// edited: an edit asks nothing, and a sweep finds the message if it was really missed.
func (a *archive) promptPage(ctx context.Context, q query) (page, error) {
	if !a.takeRoom(q) {
		return page{}, errHeldBack
	}
	p, err := a.page(ctx, q)
	if !a.tracker.Behind() {
		p.Messages = slices.DeleteFunc(p.Messages, func(m message) bool { return m.Edited != nil })
	}
	return p, err
}

// takeRoom counts a reading that a live message waits for, if there is room for it.
func (a *archive) takeRoom(q query) bool {
	if q.root == "" {
		return a.directReads.Take() == 0
	}
	return a.threadReads.Room() > 0 && a.liveReads.Take() == 0
}

// patientPage waits out rate limits. Threads have a limit of their own, so a wait for a channel's
// history is spent on them.
func (r *reading) patientPage(ctx context.Context, q query) (page, error) {
	for {
		if q.root != "" {
			if err := r.awaitRoom(ctx); err != nil {
				return page{}, err
			}
		}
		p, err := r.fetchPage(ctx, q)
		wait := retryAfter(err)
		if wait == 0 {
			return p, err
		}
		until := time.Now().Add(wait)
		if q.root == "" {
			r.readThreads(ctx, func() bool { return min(r.sweepReads.Room(), r.threadReads.Room()) > 0 })
		}
		if err := pace.Sleep(ctx, time.Until(until)); err != nil {
			return page{}, err
		}
	}
}

// awaitRoom counts a sweep's reading of a thread. It yields to other readings, but not for ever.
func (r *reading) awaitRoom(ctx context.Context) error {
	if err := r.sweepReads.Wait(ctx); err != nil {
		return err
	}
	wait := r.threadReads.Take()
	if wait > 0 {
		r.threadReads.Add()
	}
	return pace.Sleep(ctx, min(wait, longestYield))
}
