package slack

import (
	"context"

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
		if err != nil && chat.Classify(err).Passing() && !unauthorized(err) {
			return "", err
		}
		return c.Name, nil // a lasting refusal is remembered too
	})
	return name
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
