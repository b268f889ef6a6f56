package discord

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

// discordgo cannot decode a message that has, or replies to one that has, a newer kind of
// component, and it lacks forwards and role tags. So what Discord sends is read into these types.

type message struct {
	ID          chat.MessageID         `json:"id"`
	Type        discordgo.MessageType  `json:"type"`
	Flags       discordgo.MessageFlags `json:"flags"`
	ChannelID   string                 `json:"channel_id"`
	ChannelType *discordgo.ChannelType `json:"channel_type"`
	GuildID     string                 `json:"guild_id"` // only on the gateway
	Author      user                   `json:"author"`
	Member      member                 `json:"member"` // only on the gateway
	WebhookID   string                 `json:"webhook_id"`

	Content     string       `json:"content"`
	Embeds      []embed      `json:"embeds"`
	Components  []component  `json:"components"`
	Attachments []attachment `json:"attachments"`
	Snapshots   []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`

	Mentions        []user   `json:"mentions"`
	MentionRoles    []string `json:"mention_roles"`
	MentionEveryone bool     `json:"mention_everyone"`
	Reference       struct {
		MessageID chat.MessageID `json:"message_id"`
	} `json:"message_reference"`
	Referenced *message `json:"referenced_message"`
}

// spoken tells what someone wrote from Discord's own notices.
func (m *message) spoken() bool {
	switch m.Type {
	case discordgo.MessageTypeDefault, discordgo.MessageTypeReply,
		discordgo.MessageTypeChatInputCommand, discordgo.MessageTypeContextMenuCommand:
		return m.ID != "" && m.Author.ID != ""
	}
	return false
}

// repliedTo returns the message that m replies to, or nil if there is none or it is gone.
func (m *message) repliedTo() *message {
	if m.Type != discordgo.MessageTypeReply {
		return nil
	}
	return m.Referenced
}

// files returns a message's attachments, and those of what it forwards.
func (m *message) files() []attachment {
	files := slices.Clone(m.Attachments)
	for _, forward := range m.Snapshots {
		files = append(files, forward.Message.Attachments...)
	}
	return files
}

func (m *message) buttonIDs() (ids []string) {
	for _, row := range m.Components {
		for _, button := range row.Components {
			ids = append(ids, button.CustomID)
		}
	}
	return ids
}

type user struct {
	ID         string `json:"id"`
	Username   string `json:"username"`
	GlobalName string `json:"global_name"`
	Bot        bool   `json:"bot"`
	Member     member `json:"member"` // only in mentions
}

func (u user) name(in member) string { return cmp.Or(in.Nick, u.GlobalName, u.Username) }

type member struct {
	Nick  string   `json:"nick"`
	Roles []string `json:"roles"`
	User  *user    `json:"user"` // only in interactions and reactions
}

type embed struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Author      struct {
		Name string `json:"name"`
	} `json:"author"`
	Fields []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
	Footer struct {
		Text string `json:"text"`
	} `json:"footer"`
}

type component struct {
	CustomID   string      `json:"custom_id"`
	Content    string      `json:"content"`
	Components []component `json:"components"`
}

type attachment struct {
	ID          string `json:"id"`
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int64  `json:"size"`
	URL         string `json:"url"`
}

type channel struct {
	ID            string                `json:"id"`
	Type          discordgo.ChannelType `json:"type"`
	GuildID       string                `json:"guild_id"`
	ParentID      string                `json:"parent_id"`
	Name          string                `json:"name"`
	LastMessageID chat.MessageID        `json:"last_message_id"`

	AppliedTags []string             `json:"applied_tags"`   // of a forum's post
	Tags        []discordgo.ForumTag `json:"available_tags"` // of a forum
}

func (c channel) is(types ...discordgo.ChannelType) bool { return slices.Contains(types, c.Type) }

func (c channel) isThread() bool { return (&discordgo.Channel{Type: c.Type}).IsThread() }

// isText tells whether each of the channel's messages can begin a thread.
func (c channel) isText() bool {
	return c.is(discordgo.ChannelTypeGuildText, discordgo.ChannelTypeGuildNews)
}

func (c channel) isVoice() bool {
	return c.is(discordgo.ChannelTypeGuildVoice, discordgo.ChannelTypeGuildStageVoice)
}

func (c channel) isForum() bool {
	return c.is(discordgo.ChannelTypeGuildForum, discordgo.ChannelTypeGuildMedia)
}

// thread returns the conversation that one of the channel's messages belongs to.
func (c channel) thread(id chat.MessageID) chat.Thread {
	t := chat.Thread{Platform: name, Workspace: c.GuildID, Channel: c.ID}
	switch {
	case c.isThread():
		t.Channel, t.ID = c.ParentID, chat.MessageID(c.ID)
	case c.isText():
		t.ID = id
	default:
		t.Direct = c.Type == discordgo.ChannelTypeDM
	}
	return t
}

type role struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Tags struct {
		BotID string `json:"bot_id"`
	} `json:"tags"`
}

// is tells whether a group in the config is this role. What looks like an id is never taken for a
// name, or one role could pose as another.
func (r role) is(group string) bool {
	return group == r.ID || !isSnowflake(group) && strings.EqualFold(group, r.Name)
}

type roleChange struct {
	GuildID   string `json:"guild_id"`
	Role      role   `json:"role"`
	DeletedID string `json:"role_id"`
}

type guild struct {
	presence
	Roles    []role    `json:"roles"`
	Channels []channel `json:"channels"`
	Threads  []channel `json:"threads"`
}

// ready is the data of READY.
type ready struct {
	User        user        `json:"user"`
	Guilds      []presence  `json:"guilds"`
	ResumeURL   string      `json:"resume_gateway_url"`
	Application application `json:"application"`
}

type application struct {
	ID              string `json:"id"`
	Flags           int    `json:"flags"`
	InteractionsURL string `json:"interactions_endpoint_url"`
}

func (app application) readsContent() bool { return app.Flags&contentFlags != 0 }

// isSnowflake tells whether a text has the form of Discord's ids.
func isSnowflake(text string) bool {
	_, err := strconv.ParseUint(text, 10, 63)
	return err == nil && len(text) >= 17
}

// compareIDs orders snowflakes, and so orders them in time.
func compareIDs(a, b chat.MessageID) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// timeOf returns when an id was made. Its last bits become nanoseconds, which keeps the messages of
// one millisecond in their order.
func timeOf(id chat.MessageID) time.Time {
	at, _ := discordgo.SnowflakeTimestamp(string(id))
	n, _ := strconv.ParseUint(string(id), 10, 64)
	return at.Add(time.Duration(n % (1 << 19)))
}

// lastIDAt returns the highest id that a message written by a time can have.
func lastIDAt(at time.Time) chat.MessageID {
	ms := max(0, at.Sub(timeOf("0")).Milliseconds())
	return chat.MessageID(strconv.FormatInt((ms+1)<<22-1, 10))
}
