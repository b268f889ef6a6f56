package memory

import (
	"time"

	"bobbin/internal/chat"
)

// State is all of a thread but its transcript and its inbox. With those it says what to do next,
// whether the holder is starting afresh or taking over from one that died.
type State struct {
	Last uint64 `json:"last,omitempty"` // the Seq of the last entry
	View View   `json:"view,omitzero"`
	// Briefed is set once the bot has read what was said before it was called.
	Briefed bool `json:"briefed,omitempty"`
	// Founders wrote the thread's first message and its first question.
	Founders []string `json:"founders,omitempty"`

	Turn   *Turn  `json:"turn,omitempty"`
	Outbox Outbox `json:"outbox,omitzero"`
	Cards  []Card `json:"cards,omitempty"`
}

// Turn is the work of answering one person.
type Turn struct {
	ID    chat.MessageID `json:"id"` // that of its first question
	Asker chat.Person    `json:"asker"`
	Began time.Time      `json:"began"`
	// Questions are those that it answers: the first, and those that joined it, less any deleted.
	Questions []chat.Question `json:"questions"`
	// Steps are those that it has finished, without the results, which only the transcript keeps.
	Steps []Entry `json:"steps,omitempty"`
	// Step is the step under way. It enters the transcript once all of its calls are settled.
	Step *Entry `json:"step,omitempty"`
	// Closing is set when the turn may use no more tools.
	Closing bool `json:"closing,omitempty"`
	// Recovered is set from a crash until the turn runs again. Resumes counts how often that has
	// happened since it last made progress.
	Recovered bool `json:"recovered,omitempty"`
	Resumes   int  `json:"resumes,omitempty"`
	Retry
}

// Outbox is what remains to be posted in a thread, in order.
type Outbox struct {
	Posts []chat.Message `json:"posts,omitempty"`
	// Unsure is set if the first post may have been made already.
	Unsure bool           `json:"unsure,omitempty"`
	Last   chat.MessageID `json:"last,omitempty"` // the latest post that was made
	Retry
}

// Card is a turn's thinking message, from before it is posted until it has been tidied away.
type Card struct {
	Turn     chat.MessageID `json:"turn"`
	Question chat.Question  `json:"question"`
	ID       chat.MessageID `json:"id,omitempty"`
	// Unsure is set if the card may have been posted although its ID is not known.
	Unsure bool `json:"unsure,omitempty"`
	// Ended is set when its turn is over. It then shrinks to Summary, or is deleted if that is empty.
	Ended   bool   `json:"ended,omitempty"`
	Summary string `json:"summary,omitempty"`
	Retry
}

// Retry puts off something that could not be done yet. The zero Retry is due.
type Retry struct {
	Failures int       `json:"failures,omitempty"`
	Wake     time.Time `json:"wake,omitzero"`
}

// Due tells whether it is time to try.
func (r Retry) Due() bool { return !time.Now().Before(r.Wake) }
