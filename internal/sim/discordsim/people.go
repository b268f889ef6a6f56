package discordsim

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"bobbin/internal/sim"
)

// bystander is the person whom an aside mentions.
const bystander = 99

// Say implements sim.Platform.
func (s *Server) Say(p sim.Post) sim.Message { return s.SayWith(p, nil) }

// SayWith is Say with fields laid over the message's JSON, such as embeds or a webhook's id.
func (s *Server) SayWith(p sim.Post, fields Object) sim.Message {
	return s.say(p, &message{fields: fields})
}

// Forward is Say as the forwarding of a message with that text and those files.
func (s *Server) Forward(p sim.Post) sim.Message { return s.say(p, &message{forward: true}) }

// Reply is Say as a reply to a message, with its author pinged or not.
func (s *Server) Reply(to sim.Message, ping bool, p sim.Post) sim.Message {
	m := &message{replyTo: to.ID}
	if ping {
		m.fields = Object{"mentions": []Object{user(to.Author)}}
	}
	return s.say(p, m)
}

func (s *Server) say(p sim.Post, m *message) sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.author, m.content, m.files = s.UserID(p.Person), p.Text, p.Files
	if p.Bot {
		m.author = otherBotID
	}
	if p.Aside {
		m.content = "<@" + s.UserID(bystander) + "> " + m.content
	}
	if p.Mention {
		m.content = "<@" + BotID + "> " + m.content
	}
	m.channel = s.destination(p)
	if m.id = s.nextID(); m.channel.kind == forumChannel {
		m.channel = s.openPost(m.channel, m.id, cmp.Or(p.Title, "a post"), p.Tags)
	}
	stored := s.add(m, sim.Message{Text: p.Text, Files: p.Files})
	if !p.Unheard {
		s.announce("MESSAGE_CREATE", m)
	}
	return stored
}

func (s *Server) destination(p sim.Post) *channel {
	if p.In != nil {
		c := s.channels[p.In.Channel]
		switch {
		case c.kind != textChannel:
			return c
		case s.channels[p.In.ID] != nil:
			return s.channels[p.In.ID]
		}
		return s.startThread(c, p.In.ID, "a thread")
	}
	if !p.Direct {
		return s.channels[ChannelID(p.Channel)]
	}
	id := strconv.Itoa(firstDirect + p.Person)
	if s.channels[id] == nil {
		s.channels[id] = &channel{id: id, kind: directChannel}
	}
	return s.channels[id]
}

// Redeliver implements sim.Platform.
func (s *Server) Redeliver(m sim.Message) {
	s.locked(func() {
		if found := s.messages[m.ID]; found != nil {
			s.announce("MESSAGE_CREATE", found)
		}
	})
}

// Delete implements sim.Platform.
func (s *Server) Delete(m sim.Message) {
	s.locked(func() {
		if found := s.messages[m.ID]; found != nil {
			s.remove(found)
		}
	})
}

// React implements sim.Platform. Only an added reaction tells whose message it is on.
func (s *Server) React(person int, on sim.Message, emoji string, add bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	intent, kind, g := directReactionsIntent, "MESSAGE_REACTION_REMOVE", s.channels[on.Channel].guild
	event := Object{"user_id": s.UserID(person), "channel_id": on.Channel, "message_id": on.ID, "emoji": Object{"id": nil, "name": emoji}}
	if g != nil {
		intent, event["guild_id"] = guildReactionsIntent, g.id
	}
	if add {
		kind, event["message_author_id"] = "MESSAGE_REACTION_ADD", on.Author
	}
	s.broadcast(intent, kind, event)
}

// interaction is a press that waits for the bot's response.
type interaction struct {
	token    string
	expires  time.Time
	answered bool
}

// Press implements sim.Platform. It presses the button as it was in on, as a stale client would.
func (s *Server) Press(person int, on sim.Message, label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	button, found := on.Button(label)
	if !found {
		s.record.Problem("message %s has no button %q to press", on.ID, label)
		return
	}
	m := s.messages[on.ID]
	if m == nil {
		return
	}
	id, actor := s.nextID(), user(s.UserID(person))
	s.interactions[id] = &interaction{token: "interaction-token-" + id, expires: time.Now().Add(3 * time.Second)}
	event := Object{
		"id": id, "token": s.interactions[id].token, "application_id": BotID, "type": 3, "version": 1,
		"channel_id": on.Channel, "channel": m.channel.wire(), "message": s.wire(m, true),
		"data": Object{"custom_id": button.ID, "component_type": 2},
	}
	if g := m.channel.guild; g == nil {
		event["user"] = actor
	} else {
		member := g.member(s.UserID(person))
		member["user"] = actor
		event["guild_id"], event["member"] = g.id, member
	}
	s.broadcast(0, "INTERACTION_CREATE", event)
}

func (s *Server) respond(c call) reply {
	press := s.interactions[c.PathValue("id")]
	switch {
	case press == nil || press.token != c.PathValue("token") || time.Now().After(press.expires):
		return failure(http.StatusNotFound, 10062, "Unknown interaction")
	case press.answered:
		return failure(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	case c.body.Type < 4 || c.body.Type > 7:
		return s.invalid("a response of type %d to a press", c.body.Type)
	}
	press.answered = true
	s.stats.Acknowledged++
	return reply{status: http.StatusNoContent}
}
