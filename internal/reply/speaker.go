// Package reply puts the bot's words on a platform: it cuts answers to size, delivers the outbox,
// and keeps thinking messages up to date within what answers leave of the rate limits.
package reply

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
	"bobbin/memory"
)

// outage spaces out the tries at a platform that is failing. They never run out.
var outage = pace.Backoff{First: time.Second, Max: 15 * time.Second}

// Speaker speaks on one platform. It is safe for concurrent use.
type Speaker struct {
	platform chat.Platform
	traits   chat.Traits
	pacer    *pacer
	redact   func(string) string
}

// NewSpeaker returns the speaker for a platform. A process has one for each, since it owns the pacing.
func NewSpeaker(p chat.Platform, redact func(string) string) *Speaker {
	traits := p.Traits()
	return &Speaker{platform: p, traits: traits, pacer: newPacer(traits), redact: redact}
}

// Deliver makes one try at an outbox's first post, and records in the outbox how it went.
// The outbox must have been stored as it stands: a crash can then only leave that one post in doubt.
func (s *Speaker) Deliver(ctx context.Context, log *slog.Logger, t chat.Thread, box *memory.Outbox) {
	m := box.Posts[0]
	id, err := s.postOnce(ctx, t, box)
	if err == nil {
		*box = memory.Outbox{Posts: box.Posts[1:], Last: id}
		return
	}
	switch failure := chat.Classify(err); failure.Failure {
	case chat.Unsure, chat.Later:
		box.Unsure = box.Unsure || failure.Failure == chat.Unsure
		s.putOff(&box.Retry, t, failure)
		if ctx.Err() == nil && box.Failures&(box.Failures-1) == 0 { // ever more seldom
			log.Warn("could not post a reply; will try again", "tries", box.Failures, "error", err)
		}
	case chat.Refused:
		log.Warn("the platform refused a reply; trying a plainer form", "error", err)
		*box = memory.Outbox{Posts: slices.Concat(s.reshape(m), box.Posts[1:]), Last: box.Last}
	case chat.Missing, chat.Gone:
		log.Warn("gave up on a reply: its question or its thread is gone or closed", "error", err)
		Withdraw(box, m.Question.ID)
	}
}

func (s *Speaker) postOnce(ctx context.Context, t chat.Thread, box *memory.Outbox) (chat.MessageID, error) {
	m := box.Posts[0]
	m.After = box.Last
	if box.Unsure {
		if id, err := s.platform.Find(ctx, t, m); id != "" || err != nil {
			return id, err
		}
		box.Unsure = false
	}
	s.pacer.answered(t)
	return s.platform.Post(ctx, t, m)
}

// Deleted tells whether a question is known to have been deleted. It makes one call to the
// platform, and assumes the best if that fails.
func (s *Speaker) Deleted(ctx context.Context, t chat.Thread, q chat.Question) bool {
	_, err := s.platform.Find(ctx, t, cardMessage(memory.Card{Turn: "none", Question: q}, ""))
	return err != nil && chat.Classify(err).Failure == chat.Gone
}

// Withdraw drops from an outbox what remains of the reply to a question.
func Withdraw(box *memory.Outbox, question chat.MessageID) {
	replies := func(m chat.Message) bool { return m.Question.ID == question }
	if len(box.Posts) > 0 && replies(box.Posts[0]) {
		box.Unsure, box.Retry = false, memory.Retry{}
	}
	box.Posts = slices.DeleteFunc(box.Posts, replies)
}

// putOff sets the time of the next try after a failure.
func (s *Speaker) putOff(r *memory.Retry, t chat.Thread, failure *chat.SendError) {
	r.Failures++
	wait := failure.RetryAfter
	if wait > 0 {
		s.pacer.refused(t, wait)
	} else {
		wait = outage.After(r.Failures)
	}
	r.Wake = time.Now().Add(wait)
}
