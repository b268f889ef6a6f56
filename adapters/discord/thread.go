package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

const (
	threadNameLimit = 80
	plainThreadName = "Question"
	archiveMinutes  = 24 * 60
)

// home returns the channel that a conversation's replies go to: its thread, opened now if need
// be, or else its channel. Callers that race share one opening.
func (a *Adapter) home(ctx context.Context, t chat.Thread, q chat.Question) (string, error) {
	switch {
	case t.ID == "":
		return t.Channel, nil
	case askedInside(t, q):
		a.homes.Put(t.ID, string(t.ID))
		return string(t.ID), nil
	}
	return a.homes.Load(ctx, t.ID, func() (string, error) { return a.open(ctx, t, q.Topic) })
}

// likelyHome is home without any call. After a restart, it cannot be sure.
func (a *Adapter) likelyHome(t chat.Thread) (home string, sure bool) {
	if t.ID == "" {
		return t.Channel, true
	}
	home, sure = a.homes.Get(t.ID)
	return cmp.Or(home, string(t.ID)), sure
}

// askedInside tells whether a question was written in the thread, which therefore was opened.
func askedInside(t chat.Thread, q chat.Question) bool {
	return t.ID != "" && q.ID != "" && q.ID != t.ID
}

func (a *Adapter) open(ctx context.Context, t chat.Thread, topic string) (home string, err error) {
	thread := string(t.ID) // a thread has the id of its first message
	if _, known := a.dir.channels.Get(thread); known {
		return thread, nil
	}
	err = a.startThread(ctx, t, threadName(topic))
	if failed(err, chat.Refused) && !hasCode(err, threadExists) {
		err = a.startThread(ctx, t, plainThreadName)
	}
	switch {
	case err == nil, hasCode(err, threadExists):
		return thread, nil
	case failed(err, chat.Later), failed(err, chat.Unsure):
		return "", err
	}
	// The thread may be there all the same: it outlives its first message, and a forum's is born with it.
	switch _, lookup := a.dir.channel(ctx, thread); {
	case lookup == nil:
		return thread, nil
	case !failed(lookup, chat.Gone):
		return "", lookup
	case hasCode(err, unknownMessage, unknownChannel):
		return "", recast(err, chat.Gone)
	}
	a.log.Info("could not open a thread, so replying in the channel", "thread", t.Key(), "error", err)
	return t.Channel, nil
}

func (a *Adapter) startThread(ctx context.Context, t chat.Thread, name string) error {
	start := discordgo.ThreadStart{Name: name, AutoArchiveDuration: archiveMinutes}
	return a.api.call(ctx, http.MethodPost, discordgo.EndpointChannelMessageThread(t.Channel, string(t.ID)), start, nil)
}

func threadName(topic string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(topic), "\n\n")
	return cmp.Or(markdown.Head(strings.Join(strings.Fields(paragraph), " "), threadNameLimit), plainThreadName)
}

// fetch returns one message of a conversation, and the channel that holds it.
func (a *Adapter) fetch(ctx context.Context, t chat.Thread, id chat.MessageID) (channel, *message, error) {
	c := ownChannel(t)
	if id == t.ID {
		// The first message is in the thread's parent, except in a forum.
		parent, err := a.dir.channel(ctx, t.Channel)
		if err != nil {
			return c, nil, err
		}
		if !parent.isForum() {
			c = parent
		}
	}
	m, err := get[message](ctx, a.api, discordgo.EndpointChannelMessage(c.ID, string(id)))
	return c, &m, err
}

// checkQuestion fails with Gone if a question has been deleted.
func (a *Adapter) checkQuestion(ctx context.Context, t chat.Thread, id chat.MessageID) error {
	switch _, _, err := a.fetch(ctx, t, id); {
	case hasCode(err, unknownMessage):
		return recast(err, chat.Gone)
	case hasCode(err, missingAccess, missingPermissions):
		return nil // the bot may not read history here, which says nothing about the question
	default:
		return err
	}
}

// ownChannel returns the channel of a conversation's thread, or that which is the conversation.
func ownChannel(t chat.Thread) channel {
	switch {
	case t.Direct:
		return channel{ID: t.Channel, Type: discordgo.ChannelTypeDM}
	case t.ID == "":
		return channel{ID: t.Channel, GuildID: t.Workspace, Type: discordgo.ChannelTypeGuildVoice}
	}
	return channel{ID: string(t.ID), GuildID: t.Workspace, ParentID: t.Channel, Type: discordgo.ChannelTypeGuildPublicThread}
}
