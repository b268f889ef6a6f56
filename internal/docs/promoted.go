package docs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// promotedKey holds all answers in one record, so that one update keeps both the cap and the rule
// of one to a thread, and one read tells whether any has changed.
const promotedKey = "promoted"

// Answer is a thread's solution that a moderator promoted. Its tags are part of the store's format.
type Answer struct {
	Thread    chat.Thread `json:"thread"`
	Profile   string      `json:"profile"` // only askers in its places find the answer
	Title     string      `json:"title"`   // one line
	Text      string      `json:"text"`
	Moderator string      `json:"moderator"` // an id on the thread's platform
	Time      time.Time   `json:"time"`
}

// Key identifies an answer. It is the key of its thread.
func (a Answer) Key() string { return a.Thread.Key() }

type record struct {
	Answers []Answer `json:"answers,omitempty"` // oldest first
}

// Promoted returns the answers of every profile, oldest first.
func Promoted(ctx context.Context, values memory.Values) ([]Answer, error) {
	stored, err := values.Get(ctx, promotedKey)
	if err != nil {
		return nil, fmt.Errorf("reading promoted answers: %w", err)
	}
	return decodeAnswers(stored)
}

// Withdraw removes the answer that has a key. One that is not there is no error.
func Withdraw(ctx context.Context, values memory.Values, key string) error {
	_, err := replace(ctx, values, key, nil)
	return err
}

var errFull = fmt.Errorf("a profile may have %d promoted answers", maxAnswers)

// replace puts next, which may be nil, in place of the answer that has a key, and tells if one had.
func replace(ctx context.Context, values memory.Values, key string, next *Answer) (found bool, _ error) {
	err := memory.UpdateRecord(ctx, values, promotedKey, func(r *record) error {
		before := len(r.Answers)
		r.Answers = slices.DeleteFunc(r.Answers, func(a Answer) bool { return a.Key() == key })
		if found = len(r.Answers) < before; next == nil {
			return nil
		}
		if countIn(r.Answers, next.Profile) >= maxAnswers {
			return errFull
		}
		r.Answers = append(r.Answers, *next)
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("changing promoted answers: %w", err)
	}
	return found, nil
}

func countIn(answers []Answer, profile string) (n int) {
	for _, a := range answers {
		if a.Profile == profile {
			n++
		}
	}
	return n
}

func decodeAnswers(stored string) ([]Answer, error) {
	r, err := memory.RecordOf[record](stored)
	return r.Answers, err
}
