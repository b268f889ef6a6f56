package discordsim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"bobbin/internal/sim"
)

// Channel types.
const (
	textChannel   = 0
	directChannel = 1
	voiceChannel  = 2
	threadChannel = 11
	privateThread = 12
	forumChannel  = 15
)

// Permission is a set of things that the bot may do in a channel and its threads.
type Permission int64

// The permissions, with Discord's own bits.
const (
	View          Permission = 1 << 10
	Send          Permission = 1 << 11
	AttachFiles   Permission = 1 << 15
	ReadHistory   Permission = 1 << 16
	CreateThreads Permission = 1 << 35
	SendInThreads Permission = 1 << 38
)

type channel struct {
	id, name string
	kind     int
	guild    *guild // nil for direct messages
	category string
	parent   *channel // of a thread
	threads  []*channel
	tags     []string // those that a forum offers, or that its post has
	denied   Permission
	archived time.Time // zero while it is active
	locked   bool
	lastID   string
	messages []*message // oldest first
}

func (c *channel) allows(p Permission) bool {
	if c.parent != nil {
		c = c.parent
	}
	return c.denied&p == 0 && (c.guild == nil || !c.guild.joined.IsZero())
}

func (c *channel) wire() Object {
	o := Object{"id": c.id, "type": c.kind, "last_message_id": nil}
	if c.lastID != "" {
		o["last_message_id"] = c.lastID
	}
	if c.guild != nil {
		o["guild_id"], o["name"] = c.guild.id, c.name
	}
	if c.guild != nil && c.parent == nil {
		o["permission_overwrites"] = c.overwrites()
	}
	if c.kind == forumChannel {
		tags := []Object{}
		for _, tag := range c.tags {
			tags = append(tags, Object{"id": c.tagID(tag), "name": tag})
		}
		o["available_tags"] = tags
	} else if len(c.tags) > 0 {
		var ids []string
		for _, tag := range c.tags {
			ids = append(ids, c.parent.tagID(tag))
		}
		o["applied_tags"] = ids
	}
	if c.category != "" {
		o["parent_id"] = c.category
	}
	if c.parent != nil {
		o["parent_id"] = c.parent.id
		o["thread_metadata"] = Object{"archived": !c.archived.IsZero(), "locked": c.locked, "archive_timestamp": c.archived}
	}
	return o
}

func (c *channel) tagID(tag string) string { return strconv.Itoa(firstTag + slices.Index(c.tags, tag)) }

// overwrites deny @everyone all that the bot could use, and give back to its role what it may.
func (c *channel) overwrites() []Object {
	if c.denied == 0 {
		return []Object{}
	}
	const all = View | Send | AttachFiles | ReadHistory | CreateThreads | SendInThreads
	return []Object{
		{"id": c.guild.id, "type": 0, "allow": "0", "deny": strconv.FormatInt(int64(all), 10)},
		{"id": RoleID, "type": 0, "allow": strconv.FormatInt(int64(all&^c.denied), 10), "deny": "0"},
	}
}

// AddChannel makes a text channel, and returns its number.
func (s *Server) AddChannel() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added++
	n := Elsewhere + s.added
	s.channels[ChannelID(n)] = &channel{id: ChannelID(n), name: fmt.Sprint("channel", n), guild: s.guilds[0]}
	s.broadcast(guildsIntent, "CHANNEL_CREATE", s.channels[ChannelID(n)].wire())
	return n
}

// Deny takes permissions in a numbered channel from the bot, and gives back all others.
func (s *Server) Deny(channel int, p Permission) {
	s.locked(func() { s.channels[ChannelID(channel)].denied = p })
}

// Archive archives the thread that begins with root, and perhaps locks it.
func (s *Server) Archive(root string, lock bool) {
	s.locked(func() {
		s.channels[root].archived, s.channels[root].locked = time.Now().Add(-s.settings.Backdate), lock
	})
}

// DeleteThread deletes the thread that begins with root, and leaves root itself.
func (s *Server) DeleteThread(root string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	thread := s.channels[root]
	for _, m := range slices.Clone(thread.messages) {
		s.erase(m)
	}
	delete(s.channels, root)
	thread.parent.threads = slices.DeleteFunc(thread.parent.threads, func(other *channel) bool { return other == thread })
	s.broadcast(guildsIntent, "THREAD_DELETE", thread.wire())
}

// ThreadName returns the name of the thread that begins with root, or "" if there is none.
func (s *Server) ThreadName(root string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if thread := s.channels[root]; thread != nil {
		return thread.name
	}
	return ""
}

// OpenPrivateThread opens a private thread, which has no first message, in a numbered channel. It
// returns what to give as a post's In.
func (s *Server) OpenPrivateThread(channel int) *sim.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	thread := s.addThread(s.channels[ChannelID(channel)], privateThread, s.nextID(), "in private")
	return &sim.Message{ID: thread.id, Channel: thread.id}
}

func (s *Server) openPost(forum *channel, id, title string, tags []string) *channel {
	for _, tag := range tags {
		if !slices.Contains(forum.tags, tag) {
			forum.tags = append(forum.tags, tag)
			s.broadcast(guildsIntent, "CHANNEL_UPDATE", forum.wire())
		}
	}
	return s.addThread(forum, threadChannel, id, title, tags...)
}

func (s *Server) addThread(parent *channel, kind int, id, name string, tags ...string) *channel {
	thread := &channel{id: id, name: name, kind: kind, tags: tags, guild: parent.guild, parent: parent}
	s.channels[id], parent.threads = thread, append(parent.threads, thread)
	s.broadcast(guildsIntent, "THREAD_CREATE", thread.wire())
	return thread
}

// startThread opens a thread on a message, which stays in the parent behind an empty pointer.
func (s *Server) startThread(parent *channel, root, name string) *channel {
	thread := s.addThread(parent, threadChannel, root, name)
	pointer := &message{id: s.nextID(), channel: thread, author: s.UserID(0), replyTo: root, fields: Object{"type": 21}}
	thread.messages, thread.lastID = []*message{pointer}, pointer.id
	s.announce("MESSAGE_CREATE", pointer)
	if starter := s.messages[root]; starter != nil {
		s.announce("MESSAGE_UPDATE", starter)
	}
	return thread
}

func (s *Server) createThread(c call) reply {
	name := strings.TrimSpace(c.body.Name)
	switch {
	case c.channel.kind != textChannel:
		return wrongChannelType()
	case !c.channel.allows(CreateThreads):
		return missingPermissions()
	case c.message == nil:
		return unknownMessage()
	case s.channels[c.message.id] != nil:
		return failure(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	case name == "" || utf8.RuneCountInString(name) > 100:
		return s.invalid("a thread's name must have 1 to 100 characters")
	case !slices.Contains([]int{0, 60, 1440, 4320, 10080}, c.body.AutoArchiveDuration):
		return s.invalid("an auto_archive_duration of %d", c.body.AutoArchiveDuration)
	}
	return reply{status: http.StatusCreated, body: s.startThread(c.channel, c.message.id, name).wire()}
}

func (s *Server) editChannel(c call) reply {
	if c.channel.parent == nil || c.channel.locked {
		return missingPermissions()
	}
	if c.body.Archived != nil && !*c.body.Archived {
		s.unarchive(c.channel)
	}
	return ok(c.channel.wire())
}

func (s *Server) unarchive(c *channel) {
	if !c.archived.IsZero() {
		c.archived = time.Time{}
		s.broadcast(guildsIntent, "THREAD_UPDATE", c.wire())
	}
}

func (s *Server) typing(c call) reply {
	s.record.NoteTyping(c.channel.id)
	return reply{status: http.StatusNoContent}
}

func (s *Server) guildChannels(g *guild) []Object {
	return s.list(func(c *channel) bool { return c.guild == g && c.parent == nil })
}

func (s *Server) activeThreads(g *guild) []Object {
	return s.list(func(c *channel) bool { return c.guild == g && c.parent != nil && c.archived.IsZero() && c.allows(View) })
}

// archivedThreads lists a page of public threads, the last to be archived first.
func (s *Server) archivedThreads(c call) reply {
	query := c.URL.Query()
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	before, err := time.Parse(time.RFC3339Nano, cmp.Or(query.Get("before"), "9999-01-01T00:00:00Z"))
	if err != nil || limit < 2 || limit > 100 {
		return s.invalid("archived threads with the query %q", c.URL.RawQuery)
	}
	found := slices.DeleteFunc(slices.Clone(c.channel.threads), func(t *channel) bool {
		return t.kind != threadChannel || t.archived.IsZero() || !t.archived.Before(before)
	})
	slices.SortFunc(found, func(a, b *channel) int { return b.archived.Compare(a.archived) })
	threads := []Object{}
	for _, t := range found[:min(limit, len(found))] {
		threads = append(threads, t.wire())
	}
	return ok(Object{"threads": threads, "members": []Object{}, "has_more": len(found) > limit})
}

// list returns the channels that match, in no order.
func (s *Server) list(match func(*channel) bool) []Object {
	found := []Object{}
	for _, c := range s.channels {
		if match(c) {
			found = append(found, c.wire())
		}
	}
	return found
}
