package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"bobbin/internal/chat"
)

var errQuestionGone = errors.New("the question or its thread has been deleted")

func gone() error { return &chat.SendError{Failure: chat.Gone, Err: errQuestionGone} }

// Find implements chat.Platform. It reads from the question on, which shows in one call both
// whether m is there and whether the question still is. With neither a question nor a thread,
// it reads the channel's latest messages.
func (a *Adapter) Find(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	self, err := a.self(ctx)
	if err != nil {
		return "", chat.Classify(err)
	}
	question := messageTS(m.Question.ID)
	var own []*message
	rooted, asked := t.ID == "", question == ""
	q := query{channel: t.Channel, root: string(t.ID), oldest: cmp.Or(question, messageTS(m.After))}
	bounded, read := q.root != "" || question != "", 0
	err = walk(ctx, a.page, q, func(found *message) bool {
		rooted = rooted || found.TS == q.root
		asked = asked || found.TS == question && found.Subtype != tombstone
		if self.wrote(found) && found.TS != q.root {
			own = append(own, found)
		}
		read++
		return bounded || read < pageSize
	})
	threadGone := codeOf(err) == "thread_not_found"
	if err != nil && !threadGone {
		return "", err
	}
	if t.ID == "" {
		slices.Reverse(own)
	}
	switch id := pick(own, t, m); {
	case id != "":
		return id, nil
	case threadGone, !rooted && !asked:
		return "", a.sweep(ctx, self, t, m)
	case !asked:
		return "", gone()
	}
	return "", nil
}

// pick returns the id of m among the bot's messages, which come oldest first.
func pick(own []*message, t chat.Thread, m chat.Message) (id chat.MessageID) {
	for _, found := range own {
		attached := file{ID: found.TS} // for an upload whose file Slack has yet to list
		if len(found.Files) > 0 {
			attached = found.Files[0]
		}
		switch key := found.Metadata.Label.Key; {
		case m.File == nil:
			if key == m.Key && found.TS > messageTS(m.After) {
				return chat.MessageID(found.TS)
			}
		case isOpenChannel(t):
			if attached.Title == titleFor(t, m) {
				return chat.MessageID(attached.ID)
			}
		case attached.ID == string(m.After), found.TS <= messageTS(m.After):
			id = "" // any upload so far belongs to an earlier reply
		case key == "": // an upload is the one post that can carry no label
			id = chat.MessageID(attached.ID)
		}
	}
	return id
}

// sweep is for a thread that is gone. It deletes m from the open channel, in case an earlier Post
// left it there unawares, and fails with Gone once it is not there.
func (a *Adapter) sweep(ctx context.Context, self identity, t chat.Thread, m chat.Message) error {
	var stray string
	q := query{channel: t.Channel, oldest: cmp.Or(messageTS(m.Question.ID), string(t.ID))}
	err := walk(ctx, a.page, q, func(found *message) bool {
		if self.wrote(found) && found.Metadata.Label == labelFor(t, m) {
			stray = found.TS
		}
		return stray == ""
	})
	switch {
	case err != nil:
		return err
	case stray != "":
		return a.retract(ctx, t, stray)
	}
	return gone()
}

// retract deletes a reply that landed in the open channel. It fails with Gone, or with Unsure
// while the reply may be there, so that the caller looks again and Find finishes the job.
func (a *Adapter) retract(ctx context.Context, t chat.Thread, ts string) error {
	if err := a.Delete(ctx, t, chat.MessageID(ts)); err != nil {
		if failure := chat.Classify(err); failure.Failure == chat.Later || failure.Failure == chat.Unsure {
			return &chat.SendError{Failure: chat.Unsure, RetryAfter: failure.RetryAfter, Err: failure.Err}
		}
	}
	return gone()
}
