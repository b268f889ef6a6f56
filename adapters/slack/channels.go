package slack

import (
	"context"
	"slices"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

// ChannelName returns the name of a thread's channel, without "#", or "" if it has none or Slack
// does not tell it at once.
func (a *Adapter) ChannelName(ctx context.Context, t chat.Thread) string {
	if t.Direct {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	name, _ := a.names.Load(ctx, t.Channel, func() (string, error) {
		c, err := a.channelInfo(ctx, t.Channel)
		if chat.Passing(err) && !unauthorized(err) {
			return "", err
		}
		return c.Name, nil // a lasting refusal is remembered too
	})
	return name
}

// InChannel implements chat.Platform. Anyone can read a public channel.
func (a *Adapter) InChannel(ctx context.Context, t chat.Thread, person string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c, err := a.channelInfo(ctx, t.Channel)
	present := err == nil && !c.IsPrivate && !c.IsMpIM
	if err == nil && !present {
		present, err = a.isMember(ctx, t.Channel, person)
	}
	if codeOf(err) == "missing_scope" { // waiting for the operator would hold up the whole thread
		return false, refused(err)
	}
	return present, err
}

func (a *Adapter) isMember(ctx context.Context, channel, person string) (bool, error) {
	params := &slackgo.GetUsersInConversationParameters{ChannelID: channel, Limit: pageSize}
	for {
		var members []string
		err := a.call(ctx, "conversations.members", "", func(ctx context.Context) (err error) {
			if members, params.Cursor, err = a.api.GetUsersInConversationContext(ctx, params); err == nil && members == nil {
				return errEmptyReply
			}
			return err
		})
		if found := slices.Contains(members, person); found || err != nil || params.Cursor == "" {
			return found, err
		}
	}
}

func (a *Adapter) channelInfo(ctx context.Context, id string) (c slackgo.Channel, err error) {
	err = a.call(ctx, "conversations.info", "", func(ctx context.Context) error {
		found, err := a.api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: id})
		if err != nil {
			return err
		}
		c = *found
		return confirmed(c.ID, nil)
	})
	return c, err
}

// joined returns a page of the conversations of one kind that the bot is in, and the next page's cursor.
func (a *Adapter) joined(ctx context.Context, kind, cursor string) (found []slackgo.Channel, next string, err error) {
	params := &slackgo.GetConversationsForUserParameters{Types: []string{kind}, Limit: pageSize, ExcludeArchived: true, Cursor: cursor}
	err = a.call(ctx, "users.conversations", "", func(ctx context.Context) (err error) {
		found, next, err = a.api.GetConversationsForUserContext(ctx, params)
		return err
	})
	return found, next, err
}
