package journal

import (
	"context"
	"encoding/json"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Rule is why a message started no turn.
type Rule string

// The rules.
const (
	ByBot      Rule = "bot"       // bots never start a turn
	NotCalled  Rule = "uncalled"  // no mention, outside the bot's threads
	Aside      Rule = "aside"     // it mentions someone else
	NoFloor    Rule = "floor"     // no mention, and not from the last asker, or someone has spoken since
	Command    Rule = "command"   // obeyed without the model
	NotServed  Rule = "channel"   // not in access.channels
	NotAllowed Rule = "access"    // its author may not ask
	TooFast    Rule = "rate"      // over a rate
	OverBudget Rule = "budget"    // over a daily budget
	Overflow   Rule = "overflow"  // too many were waiting in its thread
	Moderated  Rule = "moderator" // in a help channel, a moderator wrote it or has written in its thread
	Handled    Rule = "handled"   // in a help channel, a person answered while the bot was away
	Cancelled  Rule = "cancelled" // stopped or deleted while it waited
)

// Message is what became of a message in one of the bot's threads.
type Message struct {
	Thread chat.Thread `json:"thread"`
	// It has a rule, or is a question with its turn, or is a reply of the bot's to a question. Any
	// other message of the bot's has none of these.
	Rule    Rule           `json:"rule,omitempty"`
	Turn    chat.MessageID `json:"turn,omitempty"`
	Record  string         `json:"record,omitempty"` // the key of that turn's record, once it has ended
	Answer  bool           `json:"answer,omitempty"` // the reply is the model's
	ReplyTo chat.MessageID `json:"reply_to,omitempty"`
}

// A message's key holds the end of its week, so that it expires and yet can be found by its id alone.
const (
	week        = 7 * 24 * time.Hour
	searchWeeks = 54
)

// MessageKey returns the key under which to note a message at a time.
func MessageKey(platform string, id chat.MessageID, at time.Time) string {
	return memory.LogKey(messageKind, at.Truncate(week).Add(week), platform+"/"+string(id))
}

// Trace returns the latest note on a message of the past year. For a reply it is that of the question.
func Trace(ctx context.Context, values memory.Values, platform string, id chat.MessageID) (Message, bool, error) {
	m, found, err := note(ctx, values, platform, id)
	if found && m.ReplyTo != "" {
		return note(ctx, values, platform, m.ReplyTo)
	}
	return m, found && m != Message{Thread: m.Thread}, err
}

// Noted tells whether there is a note on a message. Each of the bot's own has one once it is stored as posted.
func Noted(ctx context.Context, values memory.Values, platform string, id chat.MessageID) (bool, error) {
	_, found, err := note(ctx, values, platform, id)
	return found, err
}

func note(ctx context.Context, values memory.Values, platform string, id chat.MessageID) (m Message, found bool, err error) {
	for back := time.Duration(0); back < searchWeeks && !found && err == nil; back++ {
		m, found, err = Read[Message](ctx, values, MessageKey(platform, id, time.Now().Add(-back*week)))
	}
	return m, found, err
}

// AnswerOf returns the turn whose answer a message is a part of, or "" if it is no such message.
func AnswerOf(ctx context.Context, values memory.Values, platform string, id chat.MessageID) (chat.MessageID, error) {
	reply, _, err := note(ctx, values, platform, id)
	if !reply.Answer {
		return "", err
	}
	question, _, err := note(ctx, values, platform, reply.ReplyTo)
	return question.Turn, err
}

// Rate records a Rated event. One on anything but a reply to a turn that has ended is ignored.
func Rate(ctx context.Context, values memory.Values, e chat.Event) error {
	reply, found, err := note(ctx, values, e.Thread.Platform, e.ID)
	if !found || reply.ReplyTo == "" {
		return err
	}
	question, _, err := note(ctx, values, e.Thread.Platform, reply.ReplyTo)
	if question.Record == "" {
		return err
	}
	turn, found, err := Read[Turn](ctx, values, question.Record)
	if !found {
		return err
	}
	data, err := json.Marshal(Rating{Turn: question.Record, Person: e.Author.ID, Score: e.Score})
	if err != nil {
		return err
	}
	return values.Update(ctx, RatingKey(turn, e.Author.ID), func(old string) (string, error) {
		switch {
		case !e.Retracted:
			return string(data), nil
		case old == string(data):
			return "", nil
		}
		return old, nil
	})
}
