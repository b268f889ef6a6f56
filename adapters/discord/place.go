package discord

import (
	"context"
	"slices"
	"strings"

	"bobbin/internal/chat"
)

// hiddenName is what the gateway calls a channel that the bot cannot view.
const hiddenName = "___hidden___"

// ChannelName returns the name of a thread's channel, without "#", or "" if it has none or Discord
// does not tell it at once.
func (a *Adapter) ChannelName(ctx context.Context, t chat.Thread) string {
	c, known := a.dir.channels.Get(t.Channel)
	if _, gone := a.gone.Get(t.Channel); !known && !gone && !t.Direct && t.Channel != "" {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		var err error
		if c, err = a.dir.channel(ctx, t.Channel); failed(err, chat.Gone) {
			a.gone.Put(t.Channel, struct{}{})
		}
	}
	if c.Name == hiddenName {
		return ""
	}
	return c.Name
}

// place fills in an event's category and, on a forum post's first message, its title.
func (d *directory) place(ctx context.Context, e *chat.Event) error {
	if e.Thread.Direct {
		return nil
	}
	parent, err := d.channel(ctx, e.Thread.Channel)
	if e.Category = parent.ParentID; err != nil || !parent.isForum() || e.ID != e.Thread.ID {
		return err
	}
	post, err := d.channel(ctx, string(e.ID))
	var tags []string
	for _, tag := range parent.Tags {
		if slices.Contains(post.AppliedTags, tag.ID) {
			tags = append(tags, tag.Name)
		}
	}
	if e.Title = post.Name; len(tags) > 0 {
		e.Title += " [" + strings.Join(tags, ", ") + "]"
	}
	return err
}
