package discordsim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bobbin/internal/sim"
)

var mention = regexp.MustCompile(`<@([!&]?)(\d+)>`)

type message struct {
	id, author, content string
	channel             *channel
	replyTo             string
	forward             bool // its content and files are those of another message
	notified            []string
	flags               int
	rows                []row
	files               []sim.File
	fields              Object // laid over the rest
}

// row is an action row of buttons.
type row struct {
	Type       int `json:"type"`
	Components []struct {
		Type     int    `json:"type"`
		Style    int    `json:"style"`
		Label    string `json:"label"`
		CustomID string `json:"custom_id"`
	} `json:"components"`
}

// add stores a new message, and completes and records what people see of it.
func (s *Server) add(m *message, seen sim.Message) sim.Message {
	c := m.channel
	s.unarchive(c)
	s.messages[m.id], c.messages, c.lastID = m, append(c.messages, m), m.id
	seen.ID, seen.Channel, seen.Root, seen.Author, seen.Mine = m.id, c.id, m.id, m.author, m.author == BotID
	if c.parent != nil {
		seen.Root = c.id
	}
	return s.record.Add(seen)
}

func (s *Server) erase(m *message) {
	m.channel.messages = slices.DeleteFunc(m.channel.messages, func(other *message) bool { return other == m })
	if s.messages[m.id] != nil {
		delete(s.messages, m.id)
		s.record.Change(m.id, func(seen *sim.Message) { seen.Deleted = true })
	}
}

func (s *Server) remove(m *message) {
	s.erase(m)
	event := Object{"id": m.id, "channel_id": m.channel.id}
	if g := m.channel.guild; g != nil {
		event["guild_id"] = g.id
	}
	s.broadcast(m.intent(), "MESSAGE_DELETE", event)
}

func (m *message) intent() int {
	if m.channel.kind == directChannel {
		return directMessagesIntent
	}
	return guildMessagesIntent
}

// announce sends a message's event, with the fields that only the gateway gives.
func (s *Server) announce(kind string, m *message) {
	for _, session := range s.sessions {
		if session.intents&m.intent() == 0 || !m.channel.allows(View) {
			continue
		}
		event := s.wire(m, session.intents&contentIntent != 0)
		if g := m.channel.guild; g != nil {
			event["guild_id"] = g.id
			if event["webhook_id"] == nil {
				event["member"] = g.member(m.author)
			}
		}
		session.dispatch(kind, event)
	}
}

// wire returns a message as a bot sees it, with or without the message-content intent.
func (s *Server) wire(m *message, content bool) Object {
	o := s.wireAlone(m, content)
	if m.replyTo != "" {
		o["referenced_message"] = nil
		if to := s.messages[m.replyTo]; to != nil {
			o["referenced_message"] = s.wireAlone(to, content)
		}
	}
	return o
}

// wireAlone leaves out the message that m replies to.
func (s *Server) wireAlone(m *message, content bool) Object {
	users, roles := []Object{}, []string{}
	for _, match := range mention.FindAllStringSubmatch(m.content, -1) {
		if match[1] == "&" {
			roles = append(roles, match[2])
		} else {
			users = append(users, user(match[2]))
		}
	}
	o := Object{
		"id": m.id, "channel_id": m.channel.id, "type": 0, "author": user(m.author), "content": m.content,
		"timestamp": time.UnixMilli(number(m.id)>>22 + epoch).UTC(), "flags": m.flags, "mentions": users,
		"mention_roles": roles, "attachments": s.attachments(m), "embeds": []Object{}, "components": append([]row{}, m.rows...),
	}
	if m.replyTo != "" {
		o["type"], o["message_reference"] = 19, Object{"type": 0, "message_id": m.replyTo}
	}
	if m.forward {
		o["message_reference"], o["message_snapshots"] = Object{"type": 1}, []Object{{"message": Object{"content": m.content, "attachments": o["attachments"]}}}
		o["content"], o["attachments"] = "", []Object{}
	}
	maps.Copy(o, m.fields)
	users, _ = o["mentions"].([]Object)
	mentioned := slices.ContainsFunc(users, func(u Object) bool { return u["id"] == BotID })
	if !content && !mentioned && m.author != BotID && m.channel.kind != directChannel {
		o["content"], o["embeds"], o["attachments"], o["components"] = "", []Object{}, []Object{}, []Object{}
		delete(o, "message_snapshots")
	}
	return o
}

func (s *Server) getMessage(c call) reply {
	switch {
	case !c.channel.allows(ReadHistory):
		return missingAccess()
	case c.message == nil:
		return unknownMessage()
	}
	return ok(s.wire(c.message, s.settings.ContentIntent))
}

// history lists newest first. With after, it takes the messages right after that id.
func (s *Server) history(c call) reply {
	query := c.URL.Query()
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	after, before := query.Get("after"), query.Get("before")
	switch {
	case limit < 1 || limit > 100 || after != "" && before != "" || strings.Trim(after+before, "0123456789") != "":
		return s.invalid("history with the query %q", c.URL.RawQuery)
	case c.channel.kind == forumChannel:
		return wrongChannelType()
	case !c.channel.allows(ReadHistory):
		return ok([]Object{})
	}
	found := slices.DeleteFunc(slices.Clone(c.channel.messages), func(m *message) bool {
		return number(m.id) <= number(after) || before != "" && number(m.id) >= number(before)
	})
	if limit = min(limit, len(found)); after == "" {
		found = found[len(found)-limit:]
	}
	page := []Object{}
	for _, m := range slices.Backward(found[:limit]) {
		page = append(page, s.wire(m, s.settings.ContentIntent))
	}
	return ok(page)
}
