package slacksim

import (
	"maps"
	"slices"
	"strings"

	"bobbin/internal/sim"
)

const bystander = 999 // the person whom an aside mentions

var (
	escaper   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// Say implements sim.Platform.
func (s *Server) Say(p sim.Post) sim.Message { return s.SayWith(p, nil) }

// SayWith is Say with fields laid over the message's JSON. A "ts" among them backdates it.
func (s *Server) SayWith(p sim.Post, fields Object) sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := sim.Message{Channel: s.ChannelID(p.Channel), Author: s.UserID(p.Person), Text: p.Text, Files: p.Files}
	text := escaper.Replace(p.Text)
	if p.Aside {
		text = "<@" + s.UserID(bystander) + "> " + text
	}
	if p.Mention {
		text = "<@" + BotUser + "> " + text
	}
	wire := Object{"type": "message", "ts": s.nextTS(), "user": m.Author, "team": s.teamOf(m.Author), "text": text}
	if p.Bot {
		wire["bot_id"], wire["bot_profile"] = "B00OTHER", Object{"name": "otherbot"}
	} else {
		wire["client_msg_id"] = s.nextID("m")
	}
	if len(p.Files) > 0 {
		wire["subtype"], wire["files"] = "file_share", s.attach(p.Files)
	}
	switch {
	case p.In != nil:
		m.Channel, wire["thread_ts"] = p.In.Channel, p.In.Root
	case p.Direct:
		if m.Channel = "D" + m.Author[1:]; !slices.Contains(s.directs, m.Channel) {
			s.directs = append(s.directs, m.Channel)
		}
	}
	maps.Copy(wire, fields)
	if m = s.add(m, wire); !p.Unheard {
		s.announce(m, 0)
	}
	return m
}

// Redeliver implements sim.Platform.
func (s *Server) Redeliver(m sim.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.announce(m, 1)
}

// Rewrite edits a person's message, which raises its mention again.
func (s *Server) Rewrite(m sim.Message, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(m, Object{"text": text, "edited": Object{"user": m.Author, "ts": s.nextTS()}})
	s.announceMention(m, 0)
}

// Delete implements sim.Platform.
func (s *Server) Delete(m sim.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(m)
}

// Press implements sim.Platform.
func (s *Server) Press(person int, on sim.Message, label string) {
	button, found := on.Button(label)
	if !found {
		s.record.Problem("the message has no %s button to press", label)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	container := Object{"type": "message", "message_ts": on.ID, "channel_id": on.Channel}
	if on.Root != on.ID {
		container["thread_ts"] = on.Root
	}
	s.deliver("interactive", 0, Object{
		"type": "block_actions", "team": Object{"id": Team}, "user": Object{"id": s.UserID(person), "team_id": s.teamOf(s.UserID(person))},
		"channel": Object{"id": on.Channel}, "container": container, "message": s.wire[on.ID],
		"actions": []Object{{
			"type": "button", "block_id": "b", "action_id": button.ID, "value": button.Value, "action_ts": s.nextTS(),
		}},
	})
}

// emojiNames spells thumbs and skin tones as Slack does. Any other emoji stands for its own name.
var emojiNames = strings.NewReplacer("👍", "+1", "👎", "-1",
	"🏻", "::skin-tone-2", "🏼", "::skin-tone-3", "🏽", "::skin-tone-4", "🏾", "::skin-tone-5", "🏿", "::skin-tone-6")

// React implements sim.Platform.
func (s *Server) React(person int, on sim.Message, emoji string, add bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := "reaction_removed"
	if add {
		kind = "reaction_added"
	}
	if slices.Contains(s.scopes, "reactions:read") {
		s.emit(Object{
			"type": kind, "user": s.UserID(person), "reaction": emojiNames.Replace(emoji), "item_user": on.Author,
			"item": Object{"type": "message", "channel": on.Channel, "ts": on.ID}, "event_ts": s.nextTS(),
		}, 0)
	}
}

// Emit sends any event of the Events API.
func (s *Server) Emit(event Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emit(event, 0)
}
