package slack

import (
	"context"
	"slices"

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
	err = walk(ctx, a.page, q, func(m *message) bool {
		e, ok := m.said(self, channelOf(t))
		thinking := e.Author.Self && m.Metadata.Label.Kind == chat.Progress
		if ok && !thinking && m.TS != q.latest && (t.ID != "" || !m.isReply()) {
			a.learn(self, m)
			events = append(events, e)
		}
		return t.ID != "" || len(events) < limit
	})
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

// messageTS returns id if it names a message, and "" if it names a press, a file or nothing.
func messageTS(id chat.MessageID) string {
	if timeOf(string(id)).IsZero() {
		return ""
	}
	return string(id)
}
