package memory

import (
	"encoding/json"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
)

// EntryKind is what an entry of a transcript records.
type EntryKind string

// The kinds of entry.
const (
	Asked     EntryKind = "asked"     // a message to the bot
	Overheard EntryKind = "overheard" // any other message in the thread
	Acted     EntryKind = "acted"     // a thought, its calls and their results
	Answered  EntryKind = "answered"
	Ended     EntryKind = "ended" // why a turn has no answer
)

// Entry is one whole step of a transcript: every call in a stored entry has its result.
type Entry struct {
	Seq  uint64         `json:"-"` // from 1, within the thread
	Kind EntryKind      `json:"kind"`
	Turn chat.MessageID `json:"turn,omitempty"`
	Time time.Time      `json:"time"` // for Asked, in the asker's zone
	Text string         `json:"text,omitempty"`

	// What people wrote has these.
	Message chat.MessageID `json:"message,omitempty"`
	Author  chat.Person    `json:"author,omitzero"`

	// What the model wrote has these.
	Calls []Call          `json:"calls,omitempty"`
	Echo  json.RawMessage `json:"echo,omitempty"`
	Usage llm.Usage       `json:"usage,omitzero"`
}

// Call is a tool call and how far it has come.
type Call struct {
	llm.Call
	Status Status `json:"status,omitempty"`
	Credit string `json:"credit,omitempty"` // owed to the source of the result
}

// Status is how far a call has come.
type Status string

// The statuses of a call.
const (
	Pending Status = ""
	Started Status = "started" // a write that may have taken effect, and so must not run again
	Done    Status = "done"
	Failed  Status = "failed"
	Skipped Status = "skipped" // never ran; its result says why
)

// Settled tells whether the call has its result.
func (c Call) Settled() bool { return c.Status != Pending && c.Status != Started }

// View is the part of a transcript that the model is shown. The rest stays on disk.
type View struct {
	From   uint64   `json:"from,omitempty"`   // every entry from this one on
	Pinned []uint64 `json:"pinned,omitempty"` // and these, which say what the thread is about; ascending
}
