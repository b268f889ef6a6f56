package discord

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

// draft is the body of a post or an edit. discordgo's own lack the nonce.
type draft struct {
	Content         string                           `json:"content"`
	Components      []discordgo.ActionsRow           `json:"components"`
	Flags           discordgo.MessageFlags           `json:"flags"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`

	Nonce        string                      `json:"nonce,omitempty"`
	EnforceNonce bool                        `json:"enforce_nonce,omitempty"`
	Reference    *discordgo.MessageReference `json:"message_reference,omitempty"`
}

func newDraft(m chat.Message) draft {
	d := draft{
		Content: m.Text, Components: buttonRows(m.Buttons), Flags: discordgo.MessageFlagsSuppressEmbeds,
		// Only an explicit empty list pings nobody.
		AllowedMentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
	if m.Literal {
		d.Content = escape(m.Text)
	}
	if m.Kind == chat.Progress {
		d.Flags |= discordgo.MessageFlagsSuppressNotifications
	}
	return d
}

// nonce has Discord return the first post in place of a repeat, for a few minutes.
func nonce(t chat.Thread, key string) string {
	sum := sha256.Sum256([]byte(t.Key() + "\x00" + key))
	return base64.RawURLEncoding.EncodeToString(sum[:18]) // 24 of the 25 characters allowed
}

// Typing implements chat.Platform. Discord has no call that ends it.
func (a *Adapter) Typing(ctx context.Context, t chat.Thread, q chat.Question, on bool) error {
	if !on {
		return nil
	}
	home, err := a.home(ctx, t, q)
	if err != nil {
		return err
	}
	return a.api.call(ctx, http.MethodPost, discordgo.EndpointChannelTyping(home), nil, nil)
}

// Post implements chat.Platform. It fails with Missing if an earlier try made the message and
// someone has deleted it since.
func (a *Adapter) Post(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	home, d, err := a.prepare(ctx, t, m)
	if failed(err, chat.Unsure) {
		return "", recast(err, chat.Later) // whatever became of the thread, m was not sent
	} else if err != nil {
		return "", err
	}
	if home == t.Channel && !t.Direct && m.Question.ID != "" {
		return a.reply(ctx, t, m, d)
	}
	id, err := a.create(ctx, home, d, m.File)
	if failed(err, chat.Gone) && hasCode(err, missingAccess, missingPermissions) && t.ID != "" && m.Question.ID == t.ID {
		// The bot may open threads but not write in them. The question was in the open, so the answer may be.
		if id, err = a.reply(ctx, t, m, d); !failed(err, chat.Gone) {
			a.homes.Put(t.ID, t.Channel)
		}
	}
	return id, err
}

// prepare returns where to post m, and what to send.
func (a *Adapter) prepare(ctx context.Context, t chat.Thread, m chat.Message) (home string, d draft, err error) {
	users, roles, err := a.dir.pinged(ctx, t, m.Ping)
	if err != nil {
		return "", d, err
	}
	d = newDraft(m)
	d.ping(users, roles)
	d.Nonce, d.EnforceNonce = nonce(t, m.Key), true
	home, err = a.home(ctx, t, m.Question)
	return home, d, err
}

// reply posts in an open channel, as a reply that Discord refuses if the question is gone.
func (a *Adapter) reply(ctx context.Context, t chat.Thread, m chat.Message, d draft) (chat.MessageID, error) {
	d.Reference = &discordgo.MessageReference{MessageID: string(m.Question.ID), FailIfNotExists: new(true)}
	id, err := a.create(ctx, t.Channel, d, m.File)
	switch {
	case hasCode(err, replyNeedsHistory):
		d.Reference = nil
		return a.create(ctx, t.Channel, d, m.File)
	case failed(err, chat.Refused), failed(err, chat.Missing):
		if lookup := a.checkQuestion(ctx, t, m.Question.ID); lookup != nil {
			return "", lookup
		}
	}
	return id, err
}

func (a *Adapter) create(ctx context.Context, channelID string, d draft, file *chat.File) (chat.MessageID, error) {
	var posted struct {
		ID chat.MessageID `json:"id"`
	}
	url := discordgo.EndpointChannelMessages(channelID)
	if file == nil {
		err := a.api.call(ctx, http.MethodPost, url, d, &posted)
		return posted.ID, err
	}
	err := a.api.upload(ctx, url, d, *file, &posted)
	if hasCode(err, missingPermissions) {
		return "", recast(err, chat.Refused) // the bot may still be allowed to post text
	}
	return posted.ID, err
}

// Edit implements chat.Platform.
func (a *Adapter) Edit(ctx context.Context, t chat.Thread, id chat.MessageID, m chat.Message) error {
	return a.change(ctx, t, id, http.MethodPatch, newDraft(m))
}

// Delete implements chat.Platform.
func (a *Adapter) Delete(ctx context.Context, t chat.Thread, id chat.MessageID) error {
	a.deleted.Put(id, struct{}{})
	return a.change(ctx, t, id, http.MethodDelete, nil)
}

// change makes a request about one of the bot's messages, wherever that was posted.
func (a *Adapter) change(ctx context.Context, t chat.Thread, id chat.MessageID, method string, body any) error {
	try := func(channelID string) error {
		return a.api.call(ctx, method, discordgo.EndpointChannelMessage(channelID, string(id)), body, nil)
	}
	home, sure := a.likelyHome(t)
	err := try(home)
	switch {
	case hasCode(err, threadArchived):
		err = a.api.call(ctx, http.MethodPatch, discordgo.EndpointChannel(home), discordgo.ChannelEdit{Archived: new(false)}, nil)
		if err == nil {
			return try(home)
		}
		if failed(err, chat.Gone) {
			return recast(err, chat.Missing)
		}
	case !sure && hasCode(err, unknownChannel, unknownMessage):
		if outside := try(t.Channel); !failed(outside, chat.Missing) && !failed(outside, chat.Gone) {
			return outside
		}
	}
	return err
}
