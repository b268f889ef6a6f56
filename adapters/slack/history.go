package slack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bobbin/internal/chat"
)

// History implements chat.Platform. Top-level direct messages have no first message to keep.
func (a *Adapter) History(ctx context.Context, t chat.Thread, before chat.MessageID, limit int) ([]chat.Event, error) {
	if limit <= 0 || t.ID != "" && before == t.ID {
		return nil, nil
	}
	self, err := a.self(ctx)
	if err != nil {
		return nil, chat.Classify(err)
	}
	q := query{channel: t.Channel, root: string(t.ID), latest: messageTS(before)}
	var events []chat.Event
	visit := func(m *message) bool {
		e, ok := m.said(self, channelOf(t))
		thinking := e.Author.Self && m.Metadata.Label.Kind == chat.Progress
		if ok && !thinking && m.TS != q.latest && (t.ID != "" || !m.isReply()) {
			a.learnFiles(m)
			e.Author = a.recognise(e.Author)
			events = append(events, e)
		}
		return t.ID != "" || len(events) < limit
	}
	if t.ID == "" {
		err = walk(ctx, a.page, q, visit)
	} else {
		err = a.walkEnds(ctx, q, 2*limit, visit) // twice, since some are no messages for the model
	}
	if err != nil {
		return nil, err
	}
	if excess := len(events) - limit; t.ID == "" {
		slices.Reverse(events)
	} else if excess > 0 && events[0].ID == t.ID {
		events = slices.Delete(events, 1, 1+excess)
	} else if excess > 0 {
		events = events[excess:]
	}
	a.resolve(ctx, events, "")
	return events, nil
}

// walkEnds visits a thread's root and at least its latest n replies, oldest first. Slack pages only
// from the start, and a long thread would use up the limit on reading. So past its first page, a
// thread is read backwards, in ever longer spans of time.
func (a *Adapter) walkEnds(ctx context.Context, q query, n int, visit func(*message) bool) error {
	first, err := a.page(ctx, q)
	start, more := first.Messages, first.ResponseMetadata.Cursor != ""
	if err != nil {
		return err
	} else if more && len(start) == 0 {
		return walk(ctx, a.page, q, visit)
	}
	if more {
		if start, err = a.withEnd(ctx, q, start, n); err != nil {
			return err
		}
	}
	for _, m := range start {
		visit(&m)
	}
	return nil
}

// withEnd adds at least a thread's latest n replies to its first page, of which only the root is kept if they do not meet.
func (a *Adapter) withEnd(ctx context.Context, q query, start []message, n int) ([]message, error) {
	root, known := start[0], start[len(start)-1].TS
	last := timeOf(cmp.Or(q.latest, root.LatestReply, timestamp(time.Now())))
	span := max(last.Sub(timeOf(known))/time.Duration(max(root.Replies/n, 1)), time.Microsecond)
	var end []message
	for ; len(end) < n && q.oldest != known; span *= 2 {
		q.oldest = max(known, timestamp(last.Add(-span)))
		var part []message
		if err := walk(ctx, a.page, q, func(m *message) bool {
			if m.TS > q.oldest {
				part = append(part, *m)
			}
			return true
		}); err != nil {
			return nil, err
		}
		end, q.latest = append(part, end...), q.oldest
	}
	if q.oldest != known {
		start = start[:1]
	}
	return slices.Concat(start, end), nil
}

// messageTS returns id if it names a message, and "" if it names a press, a file or nothing.
func messageTS(id chat.MessageID) string {
	if timeOf(string(id)).IsZero() {
		return ""
	}
	return string(id)
}
