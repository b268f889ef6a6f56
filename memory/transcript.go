package memory

import (
	"encoding/json"
	"slices"
	"strings"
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
	Ended     EntryKind = "ended"   // why a turn has no answer
	Refused   EntryKind = "refused" // marks a turn that the provider would not take, and is never sent again
)

// Entry is one whole step of a transcript: every call in a stored entry has its result.
type Entry struct {
	Seq  uint64         `json:"-"` // from 1, within the thread
	Kind EntryKind      `json:"kind"`
	Turn chat.MessageID `json:"turn,omitempty"`
	Time time.Time      `json:"time"` // for Asked, in the asker's zone
	Text string         `json:"text,omitempty"`

	Notes []string `json:"notes,omitempty"` // that went under an answer
	// Scheduled is set for the question of a job, whose words may be the model's.
	Scheduled bool `json:"scheduled,omitempty"`
	// Cause is, for Ended, what went wrong in the operator's terms. The model never reads it.
	Cause string `json:"cause,omitempty"`

	// What people wrote has these.
	Message chat.MessageID    `json:"message,omitempty"`
	Author  chat.Person       `json:"author,omitzero"`
	Files   []chat.Attachment `json:"files,omitempty"`

	// What the model wrote has these.
	Calls []Call `json:"calls,omitempty"`
	// Cites lists the people whose remembered words the model was given, as chat.Thread.Who names them.
	Cites []string        `json:"cites,omitempty"`
	Echo  json.RawMessage `json:"echo,omitempty"`
	Usage llm.Usage       `json:"usage,omitzero"`
}

// Call is a tool call and how far it has come.
type Call struct {
	llm.Call
	Status Status        `json:"status,omitempty"`
	Took   time.Duration `json:"took,omitempty"`
	// Sources names what a tool with several sources read, since rights to those differ.
	Sources []string `json:"sources,omitempty"`
	// Approval is set for a write, from when it is asked for.
	Approval Approval `json:"approval,omitzero"`
}

// Approval is the request to run a write, and what became of it.
type Approval struct {
	ID    string    `json:"id"`
	Until time.Time `json:"until"`
	// Approvers are those who may decide, as of the request.
	Approvers []string `json:"approvers,omitempty"`
	// Where and Message locate the request, once it has been posted.
	Where   chat.Thread    `json:"where"`
	Message chat.MessageID `json:"message,omitempty"`
	// By and At are set once someone has decided.
	By chat.Person `json:"by,omitzero"`
	At time.Time   `json:"at,omitzero"`
}

// Status is how far a call has come.
type Status string

// The statuses of a call.
const (
	Pending  Status = ""
	Awaiting Status = "awaiting" // a write that waits for a decision
	Approved Status = "approved"
	Started  Status = "started" // a write that may have taken effect, and so must not run again
	Done     Status = "done"
	Failed   Status = "failed"
	Denied   Status = "denied"
	Skipped  Status = "skipped" // never ran; its result says why
)

// Settled tells whether the call has its result.
func (c Call) Settled() bool {
	return c.Status == Done || c.Status == Failed || c.Status == Denied || c.Status == Skipped
}

// Has tells whether any call of the entry has one of the statuses.
func (e *Entry) Has(statuses ...Status) bool {
	return slices.ContainsFunc(e.Calls, func(c Call) bool { return slices.Contains(statuses, c.Status) })
}

// File is what was read from an attachment. It is kept apart from the transcript, which is loaded often.
type File struct {
	Message chat.MessageID `json:"message"`
	ID      string         `json:"id"` // the attachment's
	// It has text, an image or a problem.
	Text      string `json:"text,omitempty"`
	ImageType string `json:"image_type,omitempty"`
	Image     []byte `json:"image,omitempty"`
	Problem   string `json:"problem,omitempty"` // why it could not be read
}

// View is the part of a transcript that the model is shown. The rest stays on disk.
type View struct {
	From   uint64   `json:"from,omitempty"`   // every entry from this one on
	Pinned []uint64 `json:"pinned,omitempty"` // and these, which say what the thread is about; ascending
	// No stored view has these, which narrow the entries from From on.
	Before  uint64 `json:"-"` // unless it is 0, where to stop
	Holding Clue   `json:"-"`
}

// Summary stands for the entries that have left the view. It is derived from them, and they are kept.
type Summary struct {
	Text string `json:"text,omitempty"`
	// It covers the entries from Start, where the thread was last begun afresh, to just before End.
	Start uint64 `json:"start,omitempty"`
	End   uint64 `json:"end,omitempty"`
	Retry
}

// Unsaid returns what stands in place of an answer that must be forgotten.
func (e Entry) Unsaid() Entry {
	return Entry{Seq: e.Seq, Kind: Ended, Turn: e.Turn, Time: e.Time, Text: "The answer has been deleted."}
}

// Shown returns an answer as people saw it, with its notes.
func (e Entry) Shown() string {
	if len(e.Notes) == 0 {
		return e.Text
	}
	return e.Text + "\n\n" + strings.Join(e.Notes, "\n")
}
