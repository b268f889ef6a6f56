package slacksim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bobbin/internal/sim"
)

// The methods in this file keep the messages and raise their events. The caller holds s.mu.

func (s *Server) add(m sim.Message, wire Object) sim.Message {
	m.ID = str(wire["ts"])
	m.Root = cmp.Or(str(wire["thread_ts"]), m.ID)
	s.wire[m.ID] = wire
	for _, place := range []string{m.Channel, m.Root} {
		i, _ := slices.BinarySearch(s.under[place], m.ID)
		s.under[place] = slices.Insert(s.under[place], i, m.ID)
	}
	return s.record.Add(m)
}

func (s *Server) change(m sim.Message, fields Object) {
	previous := s.view(m)
	maps.Copy(s.wire[m.ID], fields)
	s.emitHidden(m, Object{"subtype": "message_changed", "message": s.view(m), "previous_message": previous})
}

// remove deletes a message. A root with replies leaves a tombstone, which goes with the last of them.
func (s *Server) remove(m sim.Message) {
	previous := s.view(m)
	s.record.Change(m.ID, func(m *sim.Message) { m.Deleted = true })
	if len(s.replies(m.ID)) == 0 {
		s.emitHidden(m, Object{"subtype": "message_deleted", "deleted_ts": m.ID, "previous_message": previous})
		return
	}
	s.wire[m.ID] = Object{
		"type": "message", "subtype": "tombstone", "ts": m.ID, "user": "USLACKBOT", "hidden": true, "text": "This message was deleted.",
	}
	s.emitHidden(m, Object{"subtype": "message_changed", "message": s.view(m), "previous_message": previous})
}

// visible tells whether the API returns m, if only as a tombstone.
func (s *Server) visible(m sim.Message) bool { return !m.Deleted || len(s.replies(m.ID)) > 0 }

func (s *Server) hasThread(channel, root string) bool {
	m, ok := s.record.Get(root)
	return ok && m.Channel == channel && s.visible(m)
}

func (s *Server) replies(root string) []sim.Message {
	return s.selectUnder(root, func(m sim.Message) bool { return m.ID != root && !m.Deleted })
}

// selectUnder returns the messages of a channel or a thread that match, oldest first.
func (s *Server) selectUnder(place string, match func(sim.Message) bool) (found []sim.Message) {
	for _, ts := range s.under[place] {
		if m, _ := s.record.Get(ts); match(m) {
			found = append(found, m)
		}
	}
	return found
}

// view returns a copy of the message's JSON, with a summary of its replies.
func (s *Server) view(m sim.Message) Object {
	wire := maps.Clone(s.wire[m.ID])
	if replies := s.replies(m.ID); len(replies) > 0 {
		wire["thread_ts"], wire["reply_count"], wire["latest_reply"] = m.ID, len(replies), replies[len(replies)-1].ID
	}
	return wire
}

// announce raises a new message's events. A mention outside direct messages raises two.
func (s *Server) announce(m sim.Message, retry int) {
	s.emit(inChannel(m, maps.Clone(s.wire[m.ID])), retry)
	s.announceMention(m, retry)
}

func (s *Server) announceMention(m sim.Message, retry int) {
	if event := maps.Clone(s.wire[m.ID]); !isDirect(m.Channel) && strings.Contains(str(event["text"]), "<@"+BotUser) {
		event["type"], event["channel"], event["event_ts"] = "app_mention", m.Channel, m.ID
		s.emit(event, retry)
	}
}

func (s *Server) emitHidden(about sim.Message, event Object) {
	event["type"], event["hidden"], event["ts"] = "message", true, s.nextTS()
	s.emit(inChannel(about, event), 0)
}

func (s *Server) emit(event Object, retry int) {
	s.deliver("events_api", retry, Object{
		"type": "event_callback", "team_id": Team, "event_id": s.nextID("Ev"), "event": event,
		"authorizations": []Object{{"team_id": Team, "user_id": BotUser, "is_bot": true}},
	})
}

func inChannel(m sim.Message, event Object) Object {
	event["channel"], event["channel_type"], event["event_ts"] = m.Channel, "channel", event["ts"]
	if isDirect(m.Channel) {
		event["channel_type"] = "im"
	}
	return event
}

func str(v any) string {
	s, _ := v.(string)
	return s
}
