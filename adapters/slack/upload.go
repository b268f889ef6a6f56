package slack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

// upload posts a message with a file. Slack does not name that message, so the file's id stands for it.
func (a *Adapter) upload(ctx context.Context, t chat.Thread, m chat.Message, pings []ping) (chat.MessageID, error) {
	id, err := a.stage(ctx, *m.File)
	if err == nil {
		err = a.checkRoot(ctx, t)
	}
	if err == nil {
		err = a.call(ctx, "files.completeUploadExternal", t.Channel, func(ctx context.Context) error {
			shared, err := a.api.CompleteUploadExternalContext(ctx, slackgo.CompleteUploadExternalParameters{
				Files:   []slackgo.FileSummary{{ID: id, Title: titleFor(t, m)}},
				Channel: t.Channel, ThreadTimestamp: string(t.ID), InitialComment: pingText(pings) + inert(m.Text),
			})
			if err == nil && !shared.Ok {
				return errEmptyReply
			}
			return err
		})
	}
	switch {
	case unauthorized(err):
		return "", refused(err) // text may still get through
	case err != nil:
		return "", err
	}
	return chat.MessageID(id), nil
}

// titleFor returns the title of m's file. An upload takes no label, and the top level of a channel
// holds those of many conversations, so there the title stands in for the key.
func titleFor(t chat.Thread, m chat.Message) string {
	if !isOpenChannel(t) {
		return m.File.Name
	}
	sum := sha256.Sum256([]byte(m.Key))
	return fmt.Sprintf("%s (%x)", m.File.Name, sum[:6])
}

// stage hands Slack the file's bytes, which shows nothing to anyone.
func (a *Adapter) stage(ctx context.Context, f chat.File) (id string, err error) {
	if f.Name == "" || f.Text == "" {
		return "", refused(errors.New("the file is empty or has no name"))
	}
	var slot *slackgo.GetUploadURLExternalResponse
	err = a.call(ctx, "files.getUploadURLExternal", "", func(ctx context.Context) (err error) {
		slot, err = a.api.GetUploadURLExternalContext(ctx, slackgo.GetUploadURLExternalParameters{FileName: f.Name, FileSize: len(f.Text)})
		if err != nil {
			return err
		}
		return confirmed(slot.FileID, nil)
	})
	if err != nil {
		return "", err
	}
	err = a.call(ctx, "upload", "", func(ctx context.Context) error {
		return a.api.UploadToURL(ctx, slackgo.UploadToURLParameters{UploadURL: slot.UploadURL, Filename: f.Name, Content: f.Text})
	})
	if err != nil && ctx.Err() == nil && retryAfter(err) == 0 {
		// The bytes go to another host than the API's, which a firewall may block for good.
		return "", refused(err)
	}
	return slot.FileID, err
}

// checkRoot fails with Gone if the thread is. Nothing would show that an upload had missed it.
func (a *Adapter) checkRoot(ctx context.Context, t chat.Thread) error {
	if t.ID == "" {
		return nil
	}
	p, err := a.page(ctx, query{channel: t.Channel, root: string(t.ID), latest: string(t.ID)})
	if err == nil && len(p.Messages) == 0 {
		return gone()
	}
	return err
}
