// Package reply puts the bot's words on a platform: it cuts answers to size, delivers the outbox,
// and keeps thinking messages up to date within what answers leave of the rate limits.
package reply

import (
	"cmp"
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
// nodes tells how many processes share the platform's limits.
func NewSpeaker(p chat.Platform, nodes func() int, redact func(string) string) *Speaker {
	traits := p.Traits()
	return &Speaker{platform: p, traits: traits, pacer: newPacer(traits, nodes), redact: redact}
}

// Deliver makes one try at an outbox's first post, records in the outbox how it went, and returns
// the try, with an ID if the post is now made. The outbox must have been stored as it stands: a crash
// can then only leave that one post in doubt.
func (s *Speaker) Deliver(ctx context.Context, log *slog.Logger, t chat.Thread, box *memory.Outbox) Sent {
	post, rest := box.Posts[0], box.Posts[1:]
	where := cmp.Or(post.Where, t)
	if where == t {
		post.After = box.Last
	}
	if wait := s.pacer.answerIn(where, box.Failures > 0); wait > 0 {
		box.Wake = time.Now().Add(wait)
		return Sent{}
	}
	id, err := s.postOnce(ctx, where, post.Message, &box.Unsure)
	sent := Sent{where, post.Message, id}
	if err == nil {
		if *box = (memory.Outbox{Posts: rest, Last: box.Last}); where == t {
			box.Last = id
		}
		return sent
	}
	var plainer []chat.Message
	switch failure := chat.Classify(err); failure.Failure {
	case chat.Unsure, chat.Later:
		box.Unsure = box.Unsure || failure.Failure == chat.Unsure
		s.putOff(&box.Retry, where, failure)
		if ctx.Err() == nil && box.Failures&(box.Failures-1) == 0 { // ever more seldom
			log.Warn("could not post a reply; will try again", "tries", box.Failures, "error", err)
		}
		return sent
	case chat.Refused:
		log.Warn("the platform refused a reply", "error", err)
		plainer = s.reshape(post.Message)
	case chat.Missing, chat.Gone:
		log.Warn("gave up on a reply: its question or its thread is gone or closed", "error", err)
	}
	for more := post.More && plainer == nil; more && len(rest) > 0; rest = rest[1:] { // no reply goes on past a hole
		more = rest[0].More
	}
	*box = memory.Outbox{Posts: slices.Concat(Like(post, plainer), rest), Last: box.Last}
	return sent
}

func (s *Speaker) postOnce(ctx context.Context, t chat.Thread, m chat.Message, unsure *bool) (chat.MessageID, error) {
	if *unsure {
		if id, err := s.platform.Find(ctx, t, m); id != "" || err != nil {
			return id, err
		}
		*unsure = false
	}
	id, err := s.platform.Post(ctx, t, m)
	s.pacer.posted(t, err)
	return id, err
}

// Like returns messages as posts that are addressed as another is.
func Like(other memory.Post, messages []chat.Message) []memory.Post {
	posts := make([]memory.Post, len(messages))
	for i, m := range messages {
		posts[i], posts[i].Message = other, m
	}
	return posts
}

// Deleted tells whether a question is known to have been deleted. It makes one call to the
// platform if that can be spared, and otherwise assumes the best.
func (s *Speaker) Deleted(ctx context.Context, t chat.Thread, q chat.Question) bool {
	if s.pacer.checks.Take() > 0 {
		return false
	}
	_, err := s.platform.Find(ctx, t, cardMessage(memory.Card{Turn: "none", Question: q}, ""))
	return err != nil && chat.Classify(err).Failure == chat.Gone
}

// MayRemark tells whether a turn that has waited long for a thinking message may post a notice instead.
func (s *Speaker) MayRemark(t chat.Thread, waited time.Duration) bool {
	return !s.traits.Local() && waited > 2*longTurn && s.pacer.mayRemark(t, waited)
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
