// Package journal is the record of what the bot did and why, for the console. It holds ids and
// figures, and nobody's words: those stay in the transcripts, where erasure finds them.
//
// Its records are values in the store, so their JSON tags and keys are part of the store's format.
// They expire as threads do.
package journal

import (
	"context"
	"fmt"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/memory"
)

// The kinds of log key.
const (
	TurnKind    = "turn"
	RatingKind  = "rating"
	SummaryKind = "summary"
	HelpKind    = "help"
	messageKind = "message"
)

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Answered  Outcome = "answered"
	Failed    Outcome = "failed"
	Stopped   Outcome = "stopped"
	Limited   Outcome = "limited"   // by a budget, the queue or the asker's rights
	Withdrawn Outcome = "withdrawn" // its question was deleted or superseded, or nobody decided
)

// Turn is a turn that has ended.
type Turn struct {
	Thread  chat.Thread    `json:"thread"`
	ID      chat.MessageID `json:"id"`
	First   uint64         `json:"first"` // its entries are those from here on that have its ID
	Asker   string         `json:"asker"`
	Ended   time.Time      `json:"ended"`
	Waited  time.Duration  `json:"waited"` // from the question to the end
	Outcome Outcome        `json:"outcome"`
	Usage   llm.Usage      `json:"usage,omitzero"` // failed calls included
	Tools   []Use          `json:"tools,omitempty"`
}

// Use is one call of a tool that exists.
type Use struct {
	Tool   string `json:"tool"`
	Failed bool   `json:"failed,omitempty"`
}

// Key returns the key of the turn's record. Records sort by when their turns ended.
func (t Turn) Key() string {
	return memory.LogKey(TurnKind, t.Ended, t.Thread.Platform+"/"+string(t.ID))
}

// Summary is the cost of summarising a thread, which belongs to no turn.
type Summary struct {
	Thread chat.Thread `json:"thread"`
	Payer  string      `json:"payer"`
	Usage  llm.Usage   `json:"usage"`
}

// Help is a thread of a help channel in which the bot has answered.
type Help struct {
	Thread chat.Thread `json:"thread"`
	Began  time.Time   `json:"began"`
	// Turn and First locate the question that the documents did not cover, or else the first.
	Turn      chat.MessageID `json:"turn"`
	First     uint64         `json:"first"`
	Solved    bool           `json:"solved,omitempty"`
	Called    bool           `json:"called,omitempty"` // the moderators were
	Uncovered bool           `json:"uncovered,omitempty"`
}

// Rating is one person's verdict on an answer.
type Rating struct {
	Turn   string `json:"turn"` // the key of its record
	Person string `json:"person"`
	Score  int    `json:"score"` // 1 or -1
}

// RatingKey returns the key of a person's rating, which sorts with the turn's own.
func RatingKey(t Turn, person string) string {
	return memory.LogKey(RatingKind, t.Ended, t.Thread.Platform+"/"+string(t.ID)+"/"+person)
}

// Read returns the record under a key, and whether there is one.
func Read[T any](ctx context.Context, values memory.Values, key string) (record T, found bool, err error) {
	text, err := values.Get(ctx, key)
	if err != nil || text == "" {
		return record, false, err
	}
	record, err = decode[T](memory.Value{Key: key, Text: text})
	return record, err == nil, err
}

func decode[T any](v memory.Value) (T, error) {
	record, err := memory.Decode[T]([]byte(v.Text))
	if err != nil {
		return record, fmt.Errorf("%s: %w", v.Key, err)
	}
	return record, nil
}
