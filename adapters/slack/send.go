package slack

import (
	"context"
	"errors"
	"strings"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

var errBlank = errors.New("the message is blank")

// Post implements chat.Platform.
func (a *Adapter) Post(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	pings, err := a.pings(ctx, m.Ping)
	if err != nil {
		return "", err
	}
	if m.File != nil {
		return a.upload(ctx, t, m, pings)
	}
	if strings.TrimSpace(m.Text) == "" {
		return "", refused(errBlank)
	}
	form := content(t, m, pings)
	form.Set("metadata", asJSON(metadata{"bobbin_message", labelFor(t, m)}))
	form.Set("unfurl_links", "false")
	form.Set("unfurl_media", "false")
	if t.ID != "" {
		form.Set("thread_ts", string(t.ID))
	}
	posted, err := a.write(ctx, postMessage, form)
	if err != nil {
		return "", err
	}
	// Slack accepts a reply to a deleted message, and puts it in the open channel.
	if t.ID != "" && posted.Message.TS != "" && posted.Message.ThreadTS == "" {
		return "", a.retract(ctx, t, posted.TS)
	}
	return chat.MessageID(posted.TS), nil
}

// Edit implements chat.Platform. The message keeps its label.
func (a *Adapter) Edit(ctx context.Context, t chat.Thread, id chat.MessageID, m chat.Message) error {
	if strings.TrimSpace(m.Text) == "" {
		return refused(errBlank)
	}
	m.Text = unlinker.Replace(m.Text) // an edit cannot switch unfurling off
	form := content(t, m, nil)
	form.Set("ts", string(id))
	_, err := a.write(ctx, "chat.update", form)
	return err
}

// Delete implements chat.Platform.
func (a *Adapter) Delete(ctx context.Context, t chat.Thread, id chat.MessageID) error {
	return a.call(ctx, "chat.delete", t.Channel, func(ctx context.Context) error {
		_, ts, err := a.api.DeleteMessageContext(ctx, t.Channel, string(id))
		return confirmed(ts, err)
	})
}

// Typing implements chat.Platform with the thread's status. Outside threads Slack has none.
func (a *Adapter) Typing(ctx context.Context, t chat.Thread, _ chat.Question, on bool) error {
	if t.ID == "" {
		return nil
	}
	status := slackgo.AssistantThreadsSetStatusParameters{ChannelID: t.Channel, ThreadTS: string(t.ID)}
	if on {
		status.Status = "is thinking…"
	}
	return a.call(ctx, "assistant.threads.setStatus", t.Channel, func(ctx context.Context) error {
		return a.api.SetAssistantThreadsStatusContext(ctx, status)
	})
}

// confirmed takes a call for done only if Slack names what it wrote or read.
func confirmed(id string, err error) error {
	if err == nil && id == "" {
		return errEmptyReply
	}
	return err
}
