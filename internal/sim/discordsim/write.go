package discordsim

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bobbin/internal/sim"
)

const (
	suppressEmbeds = 1 << 2
	maxUpload      = 10 << 20
)

// token matches what Discord's Markdown takes whole: an escape, code or a link.
var token = regexp.MustCompile(`(?s)\\[^0-9A-Za-z\s]|` + "```.+?```|``.+?``|`[^`]+`" + `|<?https?://[^\s<]+[^<.,:;"')\]\s]`)

// ExpireNonces forgets the nonces so far, as Discord does after a few minutes.
func (s *Server) ExpireNonces() { s.locked(func() { clear(s.nonces) }) }

func (s *Server) createMessage(c call) reply {
	if id := s.nonces[c.body.Nonce]; id != "" && c.body.EnforceNonce {
		if s.messages[id] == nil {
			return unknownMessage()
		}
		return ok(s.wire(s.messages[id], true))
	}
	m := &message{author: BotID, channel: c.channel, files: c.files}
	c.body.apply(m)
	if c.body.Reference != nil {
		m.replyTo = c.body.Reference.MessageID
	}
	if refusal := s.checkPlace(c); refusal.status != 0 {
		return refusal
	}
	if refusal := s.checkContent(m, c.body.Nonce); refusal.status != 0 {
		return refusal
	}
	if m.id = s.nextID(); c.body.Nonce != "" {
		s.nonces[c.body.Nonce] = m.id
	}
	var seen sim.Message
	m.show(&seen, c.body.AllowedMentions)
	s.add(m, seen)
	s.announce("MESSAGE_CREATE", m)
	return ok(s.wire(m, true))
}

func (s *Server) editMessage(c call) reply {
	switch {
	case c.message == nil:
		return unknownMessage()
	case c.message.author != BotID:
		return failure(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	case !c.channel.archived.IsZero():
		return failure(http.StatusBadRequest, 50083, "Thread is archived")
	}
	edited := *c.message
	c.body.apply(&edited)
	if refusal := s.checkContent(&edited, ""); refusal.status != 0 {
		return refusal
	}
	*c.message = edited
	s.record.Change(edited.id, func(seen *sim.Message) { c.message.show(seen, c.body.AllowedMentions) })
	s.announce("MESSAGE_UPDATE", c.message)
	return ok(s.wire(c.message, true))
}

func (s *Server) deleteMessage(c call) reply {
	switch {
	case c.message == nil:
		return unknownMessage()
	case c.message.author != BotID:
		return missingPermissions()
	}
	s.remove(c.message)
	return reply{status: http.StatusNoContent}
}

// checkPlace returns the refusal of a post where it is made, or the zero reply.
func (s *Server) checkPlace(c call) reply {
	send, to := Send, c.body.Reference
	if c.channel.parent != nil {
		send = SendInThreads
	}
	switch {
	case c.channel.kind == forumChannel:
		return wrongChannelType()
	case c.channel.locked:
		return failure(http.StatusForbidden, 160005, "Thread is locked")
	case !c.channel.allows(send), len(c.files) > 0 && !c.channel.allows(AttachFiles):
		return missingPermissions()
	case to == nil:
		return reply{}
	case !c.channel.allows(ReadHistory):
		return failure(http.StatusBadRequest, 160002, "Cannot reply without permission to read message history")
	case (to.FailIfNotExists == nil || *to.FailIfNotExists) && !slices.Contains(c.channel.messages, s.messages[to.MessageID]):
		return failure(http.StatusBadRequest, 50035, "Invalid Form Body")
	}
	return reply{}
}

// checkContent returns the refusal of what a message holds, or the zero reply.
func (s *Server) checkContent(m *message, nonce string) reply {
	switch {
	case slices.ContainsFunc(m.files, func(f sim.File) bool { return len(f.Data) > maxUpload }):
		return failure(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	case m.content == "" && len(m.files)+len(m.rows) == 0:
		s.record.Problem("an empty message")
		return failure(http.StatusBadRequest, 50006, "Cannot send an empty message")
	case utf8.RuneCountInString(m.content) > 2000:
		return s.invalid("content of over 2,000 characters")
	case len(nonce) > 25:
		return s.invalid("a nonce of over 25 characters")
	case len(m.rows) > 5:
		return s.invalid("over five rows of buttons")
	}
	used := map[string]bool{"": true}
	for _, r := range m.rows {
		if r.Type != 1 || len(r.Components) < 1 || len(r.Components) > 5 {
			return s.invalid("a row of type %d with %d buttons", r.Type, len(r.Components))
		}
		for _, b := range r.Components {
			if b.Type != 2 || b.Style == 0 || used[b.CustomID] || len(b.CustomID) > 100 || b.Label == "" || utf8.RuneCountInString(b.Label) > 80 {
				return s.invalid("the button %+v", b)
			}
			used[b.CustomID] = true
		}
	}
	return reply{}
}

// show sets what people see of one of the bot's messages, and what it sets off.
func (m *message) show(seen *sim.Message, allowed *allowedMentions) {
	seen.Text, seen.Files, seen.Buttons = shown(m.content), m.files, nil
	for _, r := range m.rows {
		for _, b := range r.Components {
			_, value, _ := strings.Cut(b.CustomID, ":")
			seen.Buttons = append(seen.Buttons, sim.Button{Label: b.Label, ID: b.CustomID, Value: value})
		}
	}
	prose := token.ReplaceAllStringFunc(m.content, func(t string) string {
		seen.Unfurled = seen.Unfurled || t[0] == 'h' && m.flags&suppressEmbeds == 0
		return " "
	})
	m.notified = append(m.notified, allowed.notified(prose, m.replyTo != "")...)
	seen.Pinged = len(m.notified) > 0
}

// shown drops the backslashes that Discord does not show.
func shown(content string) string {
	return token.ReplaceAllStringFunc(content, func(t string) string { return strings.TrimPrefix(t, `\`) })
}

type allowedMentions struct {
	Parse       []string `json:"parse"`
	Users       []string `json:"users"`
	Roles       []string `json:"roles"`
	RepliedUser bool     `json:"replied_user"`
}

// notified returns whom prose notifies: ids, "everyone" and "replied". With no explicit list, every mention does.
func (a *allowedMentions) notified(prose string, isReply bool) (whom []string) {
	if a == nil || a.Parse == nil {
		a = &allowedMentions{Parse: []string{"everyone", "users", "roles"}, RepliedUser: true}
	}
	for _, match := range mention.FindAllStringSubmatch(prose, -1) {
		kind, ids := "users", a.Users
		if match[1] == "&" {
			kind, ids = "roles", a.Roles
		}
		if slices.Contains(a.Parse, kind) || slices.Contains(ids, match[2]) {
			whom = append(whom, match[2])
		}
	}
	if (strings.Contains(prose, "@everyone") || strings.Contains(prose, "@here")) && slices.Contains(a.Parse, "everyone") {
		whom = append(whom, "everyone")
	}
	if isReply && a.RepliedUser {
		whom = append(whom, "replied")
	}
	return whom
}

// Notified returns whom one of the bot's messages has notified, in any revision.
func (s *Server) Notified(m sim.Message) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages[m.ID].notified)
}
