package discord

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

const quoteLimit = 500

var mention = regexp.MustCompile(`<(?:@[!&]?|#)\d+>`)

// reading is what it takes to understand one message.
type reading struct {
	dir   *directory
	self  string
	roles []role // the server's, if the message mentions any
}

// said turns a message in a channel into an event. Live events, catch-up and History all come
// through here, so they agree.
func (a *Adapter) said(ctx context.Context, c channel, m *message) (e chat.Event, err error) {
	r := reading{dir: a.dir}
	if r.self, err = a.dir.self(ctx); err != nil {
		return e, err
	}
	if len(m.MentionRoles) > 0 && c.GuildID != "" {
		if r.roles, err = a.dir.rolesOf(ctx, c.GuildID); err != nil {
			return e, err
		}
	}
	e = chat.Event{
		Kind: chat.Said, Thread: c.thread(m.ID), ID: m.ID, Time: timeOf(m.ID), Text: r.text(m), Files: a.cdn.describe(m),
		Author: chat.Person{
			ID: m.Author.ID, Name: m.Author.name(m.Member), Bot: m.Author.Bot || m.WebhookID != "", Self: m.Author.ID == r.self,
		},
	}
	e.Addressed, e.Aside = r.audience(m)
	e.Addressed = e.Addressed || e.Thread.Direct
	if quote := r.quote(m, e); quote != "" {
		e.Text = strings.TrimSpace(e.Text + "\n\n" + quote)
	}
	if err := a.dir.place(ctx, &e); !failed(err, chat.Gone) {
		return e, err
	}
	return e, nil
}

// audience tells whether a message speaks to the bot, and whether to anyone else.
func (r reading) audience(m *message) (bot, others bool) {
	others = m.MentionEveryone
	note := func(isBot bool) { bot, others = bot || isBot, others || !isBot }
	for _, u := range m.Mentions {
		if u.ID != m.Author.ID {
			note(u.ID == r.self)
		}
	}
	for _, id := range m.MentionRoles {
		note(r.role(id).Tags.BotID == r.self)
	}
	if to := m.repliedTo(); to != nil && to.Author.ID != m.Author.ID {
		note(to.Author.ID == r.self)
	}
	return bot, others
}

// quote returns the start of what a message replies to, where the bot may not have seen that.
func (r reading) quote(m *message, e chat.Event) string {
	to := m.repliedTo()
	// Without the message-content intent there is no content, and a quote would pass for it.
	if to == nil || e.Author.Bot || m.Content == "" {
		return ""
	}
	toBot, ongoing, command := to.Author.ID == r.self, e.Thread.ID != e.ID, e.Command() != ""
	if toBot && (ongoing || command) || to.Author.ID == m.Author.ID && ongoing && command {
		return ""
	}
	words := strings.Fields(r.text(to))
	for _, file := range to.files() {
		words = append(words, fmt.Sprintf("[a file, not read: %s]", file.Filename))
	}
	text := markdown.Head(strings.Join(words, " "), quoteLimit)
	if text == "" {
		return ""
	}
	return fmt.Sprintf("(In reply to %s: “%s”)", to.Author.name(to.Member), text)
}

// text returns all that a message says.
func (r reading) text(m *message) string {
	lines := []string{r.withNames(m, r.withoutAddress(m.Content))}
	if m.Author.Bot || m.WebhookID != "" || m.Author.ID == "" { // a person's embeds only preview links
		lines = appendEmbeds(lines, m.Embeds)
	}
	lines = appendComponents(lines, m.Components)
	for _, forward := range m.Snapshots {
		lines = append(lines, r.text(&forward.Message))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// withoutAddress drops mentions of the bot from both ends of a text.
func (r reading) withoutAddress(text string) string {
	tags := []string{"<@" + r.self + ">", "<@!" + r.self + ">"}
	for _, role := range r.roles {
		if role.Tags.BotID == r.self {
			tags = append(tags, "<@&"+role.ID+">")
		}
	}
	for before := ""; text != before; {
		before, text = text, strings.TrimSpace(text)
		for _, tag := range tags {
			if rest, ok := strings.CutPrefix(text, tag); ok {
				text = strings.TrimLeft(rest, ",:，：")
			}
			text = strings.TrimSuffix(text, tag)
		}
	}
	return text
}

// withNames spells out the mentions of people, roles and channels whose names are at hand.
func (r reading) withNames(m *message, text string) string {
	if !strings.Contains(text, "<") {
		return text
	}
	return mention.ReplaceAllStringFunc(text, func(tag string) string {
		var known string
		switch id := strings.Trim(tag, "<@!&#>"); {
		case tag[1] == '#':
			c, _ := r.dir.channels.Get(id)
			known = c.Name
		case tag[2] == '&':
			known = r.role(id).Name
		default:
			if i := slices.IndexFunc(m.Mentions, func(u user) bool { return u.ID == id }); i >= 0 {
				known = m.Mentions[i].name(m.Mentions[i].Member)
			}
		}
		if known == "" {
			return tag
		}
		return tag[1:2] + known
	})
}

// role returns the zero role for an id that the server does not have.
func (r reading) role(id string) role {
	if i := slices.IndexFunc(r.roles, func(candidate role) bool { return candidate.ID == id }); i >= 0 {
		return r.roles[i]
	}
	return role{}
}

func appendEmbeds(lines []string, embeds []embed) []string {
	for _, e := range embeds {
		lines = append(lines, e.Author.Name, e.Title, e.Description)
		for _, field := range e.Fields {
			lines = append(lines, field.Name+": "+field.Value)
		}
		lines = append(lines, e.Footer.Text)
	}
	return lines
}

func appendComponents(lines []string, components []component) []string {
	for _, c := range components {
		lines = appendComponents(append(lines, c.Content), c.Components)
	}
	return lines
}

// blank tells whether a message neither calls the bot nor has anything to read, as is usual
// without the message-content intent.
func blank(e chat.Event) bool { return e.Text == "" && len(e.Files) == 0 && !e.Addressed }
