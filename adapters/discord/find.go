package discord

import (
	"context"
	"slices"
	"strings"

	"bobbin/internal/chat"
)

// search names one Find in one channel.
type search struct{ channel, nonce string }

// Find implements chat.Platform. History shows no nonces, so it goes by what the message holds.
func (a *Adapter) Find(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	home, sure := a.likelyHome(t)
	if askedInside(t, m.Question) {
		home, sure = string(t.ID), true
	}
	id, err := a.scan(ctx, t, home, m)
	if noThread := hasCode(err, unknownChannel); !sure && id == "" && (err == nil || noThread) {
		// Before a restart, m may have been posted as a reply in the channel. A forum has no messages.
		if id, err = a.scan(ctx, t, t.Channel, m); failed(err, chat.Gone) && !noThread {
			err = nil
		}
	}
	if id != "" || err != nil || m.Question.ID == "" {
		return id, err
	}
	return "", a.checkQuestion(ctx, t, m.Question.ID)
}

// scan looks for m in one channel. If it fails, the next scan goes on from there: starting over
// would never get through more pages than the rate limit allows at once.
func (a *Adapter) scan(ctx context.Context, t chat.Thread, channelID string, m chat.Message) (chat.MessageID, error) {
	self, err := a.dir.self(ctx)
	if err != nil {
		return "", err
	}
	key, want := search{channelID, nonce(t, m.Key)}, strings.TrimSpace(newDraft(m).Content)
	reached, _ := a.scanned.Get(key)
	a.scanned.Forget(key)
	after := slices.MaxFunc([]chat.MessageID{t.ID, m.Question.ID, m.After, reached}, compareIDs)
	for {
		page, more, err := a.api.page(ctx, channelID, "after", after)
		if hasCode(err, missingPermissions) {
			return "", nil // without history, the nonce is all there is
		} else if err != nil {
			a.scanned.Put(key, after)
			return "", err
		}
		for _, found := range page {
			to := found.Reference.MessageID
			if found.Author.ID == self && found.spoken() && (to == "" || to == m.Question.ID) && found.shows(m, want) {
				return found.ID, nil
			}
		}
		if !more || after == "" { // with nothing to start from, the page was the latest
			return "", nil
		}
		after = page[len(page)-1].ID
	}
}

// shows tells whether one of the bot's messages is what posting m, as content, would have made.
func (m *message) shows(posted chat.Message, content string) bool {
	sameButtons := slices.EqualFunc(m.buttonIDs(), posted.Buttons, func(id string, b chat.Button) bool { return id == buttonID(b) })
	if len(posted.Buttons) > 0 && posted.Literal { // it may have been edited
		return sameButtons
	}
	otherFile := slices.ContainsFunc(m.Attachments, func(f attachment) bool { return posted.File == nil || f.Size != int64(len(posted.File.Text)) })
	text := strings.TrimSpace(m.Content)
	pinged := len(posted.Ping) > 0 && strings.TrimSpace(pingLine.ReplaceAllString(text, "")) == content
	return sameButtons && !otherFile && (text == content || pinged)
}
