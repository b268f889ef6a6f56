package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
)

const (
	buttonsPerRow = 5
	// pressTimeout is how long Discord waits for a press to be acknowledged.
	pressTimeout = 3 * time.Second
)

type interaction struct {
	ID        chat.MessageID            `json:"id"`
	Type      discordgo.InteractionType `json:"type"`
	Token     string                    `json:"token"`
	GuildID   string                    `json:"guild_id"`
	ChannelID string                    `json:"channel_id"`
	Member    member                    `json:"member"` // in a server
	User      *user                     `json:"user"`   // in a direct message
	Message   message                   `json:"message"`
	Data      component                 `json:"data"`
}

func buttonID(b chat.Button) string { return b.Action + ":" + b.Value }

func buttonStyle(b chat.Button) discordgo.ButtonStyle {
	switch b.Action {
	case "approve":
		return discordgo.SuccessButton
	case "deny":
		return discordgo.DangerButton
	}
	return discordgo.SecondaryButton
}

// buttonRows is never nil, since only an empty list takes a message's buttons away.
func buttonRows(buttons []chat.Button) []discordgo.ActionsRow {
	rows := []discordgo.ActionsRow{}
	for chunk := range slices.Chunk(buttons, buttonsPerRow) {
		var row discordgo.ActionsRow
		for _, b := range chunk {
			row.Components = append(row.Components, discordgo.Button{Label: b.Label, Style: buttonStyle(b), CustomID: buttonID(b)})
		}
		rows = append(rows, row)
	}
	return rows
}

func (l *listener) press(ctx context.Context, i *interaction) error {
	actor := cmp.Or(i.Member.User, i.User)
	action, value, ours := strings.Cut(i.Data.CustomID, ":")
	if i.Type != discordgo.InteractionMessageComponent || actor == nil || !ours || !l.servers.admits(i.GuildID) {
		return nil
	}
	l.dir.meet(seat{i.GuildID, actor.ID}, i.Member, i.ID)
	c, err := l.dir.locate(ctx, &message{ChannelID: i.ChannelID, GuildID: i.GuildID})
	if err != nil {
		return err
	}
	l.tracker.Submit(chat.Event{
		Kind: chat.Pressed, ID: i.ID, Time: timeOf(i.ID),
		// Outside a thread, the bot's message is a reply to its conversation's first. If it replies to
		// nothing, the channel itself is the conversation.
		Thread: c.thread(i.Message.Reference.MessageID),
		Author: chat.Person{ID: actor.ID, Name: actor.name(i.Member)},
		Button: chat.Button{Action: action, Value: value},
	}, func() { offer(l.presses, *i) }) // in a flood it takes effect all the same, but shows as failed
	return nil
}

// acknowledge answers stored presses until ctx ends.
func (l *listener) acknowledge(ctx context.Context) {
	var calls errgroup.Group
	calls.SetLimit(queueSize)
	defer func() { _ = calls.Wait() }()
	for {
		select {
		case <-ctx.Done():
			return
		case i := <-l.presses:
			calls.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, pressTimeout)
				defer cancel()
				response := discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}
				if err := l.api.call(ctx, http.MethodPost, discordgo.EndpointInteractionResponse(string(i.ID), i.Token), response, nil); err != nil {
					l.log.Debug("could not acknowledge a button press", "error", err)
				}
				return nil
			})
		}
	}
}
