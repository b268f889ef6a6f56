package discord

import (
	"context"
	"fmt"
	"slices"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

const pageSize = 100

// page returns, oldest first, the messages right "before" or "after" an id, or the latest if it
// is empty. If more is set, others may lie beyond them.
func (a *api) page(ctx context.Context, channelID, side string, id chat.MessageID) (page []message, more bool, err error) {
	url := fmt.Sprintf("%s?limit=%d", discordgo.EndpointChannelMessages(channelID), pageSize)
	if id != "" {
		url += "&" + side + "=" + string(id)
	}
	page, err = get[[]message](ctx, a, url)
	more = len(page) >= pageSize
	// Pages can overlap. Dropping what is not past the id also makes sure that paging ends.
	page = slices.DeleteFunc(page, func(m message) bool {
		order := compareIDs(m.ID, id)
		return id != "" && (order == 0 || (order > 0) != (side == "after"))
	})
	slices.SortFunc(page, func(a, b message) int { return compareIDs(a.ID, b.ID) })
	return page, more && len(page) > 0, err
}

// History implements chat.Platform. Nothing precedes a thread's first message.
func (a *Adapter) History(ctx context.Context, t chat.Thread, before chat.MessageID, limit int) ([]chat.Event, error) {
	if limit <= 0 || before != "" && before == t.ID {
		return nil, nil
	}
	first, err := a.starter(ctx, t)
	if err != nil {
		return nil, err
	}
	var latest []chat.Event
	c, room := ownChannel(t), limit-len(first)
	// One page more than needed makes up for what is left out, and bounds the reading.
	for pages := room/pageSize + 2; pages > 0 && len(latest) < room; pages-- {
		page, more, err := a.api.page(ctx, c.ID, "before", before)
		if err != nil && !hasCode(err, unknownChannel) { // which is a thread not yet opened
			return nil, err
		}
		events, err := a.transcript(ctx, c, page)
		if err != nil {
			return nil, err
		}
		latest = append(slices.DeleteFunc(events, func(e chat.Event) bool { return e.ID == t.ID }), latest...)
		if !more {
			break
		}
		before = page[0].ID
	}
	return append(first, latest[max(0, len(latest)-room):]...), nil
}

// starter returns a thread's first message, if it has one that the bot can read.
func (a *Adapter) starter(ctx context.Context, t chat.Thread) ([]chat.Event, error) {
	if t.ID == "" {
		return nil, nil
	}
	c, m, err := a.fetch(ctx, t, t.ID)
	switch {
	case failed(err, chat.Missing), failed(err, chat.Gone):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return a.transcript(ctx, c, []message{*m})
}

// transcript returns those of a channel's messages that say something.
func (a *Adapter) transcript(ctx context.Context, c channel, messages []message) (events []chat.Event, _ error) {
	for i := range messages {
		m := &messages[i]
		if !m.spoken() {
			continue
		}
		e, err := a.said(ctx, c, m)
		if err != nil {
			return nil, err
		}
		// Only thinking messages are silent, and they stay so when they lose their buttons.
		thinking := e.Author.Self && m.Flags&discordgo.MessageFlagsSuppressNotifications != 0
		if !thinking && !blank(e) {
			events = append(events, e)
		}
	}
	return events, nil
}
