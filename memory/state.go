package memory

import (
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
)

// State is all of a thread but its transcript and its inbox. With those it says what to do next,
// whether the holder is starting afresh or taking over from one that died.
type State struct {
	Last    uint64  `json:"last,omitempty"` // the Seq of the last entry
	View    View    `json:"view,omitzero"`
	Summary Summary `json:"summary,omitzero"`
	// Readings and Files say what the thread has held since it was begun afresh, in view or not.
	Readings []Reading `json:"readings,omitempty"`
	Files    bool      `json:"files,omitempty"`
	// Briefed is set once the bot has read what was said before it was called.
	Briefed bool `json:"briefed,omitempty"`
	// Asked is when the latest turn's question was written. A command older than that came late.
	Asked time.Time `json:"asked,omitzero"`
	// Founders wrote the thread's first message and its first question.
	Founders []string `json:"founders,omitempty"`

	Turn *Turn `json:"turn,omitempty"`
	// Parked holds the turns that wait for a decision, so that others can run meanwhile.
	Parked []*Turn `json:"parked,omitempty"`

	Help *Help `json:"help,omitempty"` // set in a thread of a help channel

	Outbox Outbox `json:"outbox,omitzero"`
	Cards  []Card `json:"cards,omitempty"`
}

// Turns returns every turn that has not ended.
func (s *State) Turns() []*Turn {
	turns := slices.Clone(s.Parked)
	if s.Turn != nil {
		turns = append(turns, s.Turn)
	}
	return turns
}

// Forget is called by a store for each entry that it erases. A summary made from that entry goes
// too, and what it covered comes back into view until it is summarised again.
func (s *State) Forget(seq uint64) {
	if start := s.Summary.Start; start <= seq && seq < s.Summary.End {
		s.Summary, s.View.From = Summary{Start: start}, start
	}
}

// Remove is Forget for an entry that is gone altogether, so that another can become the thread's goal.
func (s *State) Remove(seq uint64) {
	s.Forget(seq)
	s.View.Pinned = slices.DeleteFunc(slices.Clone(s.View.Pinned), func(pinned uint64) bool { return pinned == seq })
}

// Reading is the first time that a thread drew on a tool, or on one source of it.
type Reading struct {
	Seq    uint64 `json:"seq"`
	Tool   string `json:"tool"`
	Source string `json:"source,omitempty"`
}

// Help is how a thread of a help channel has gone.
type Help struct {
	Since time.Time `json:"since"`
	Asker string    `json:"asker"`
	// Turn and First locate the question that the documents did not cover, or else the first.
	Turn      chat.MessageID `json:"turn"`
	First     uint64         `json:"first"`
	Uncovered bool           `json:"uncovered,omitempty"`
	Called    bool           `json:"called,omitempty"` // the moderators have been pinged
	Hushed    bool           `json:"hushed,omitempty"` // a moderator has written
	Solved    bool           `json:"solved,omitempty"`
	Thanked   bool           `json:"thanked,omitempty"`
}

// Turn is the work of answering one person.
type Turn struct {
	ID    chat.MessageID `json:"id"` // that of its first question
	Asker chat.Person    `json:"asker"`
	Asked time.Time      `json:"asked"` // by the platform's clock
	Began time.Time      `json:"began"`
	// First is the lowest Seq that an entry of the turn can have.
	First uint64 `json:"first"`
	// Shows is how much its thinking message shows, as in the config.
	Shows string `json:"shows,omitempty"`
	// Queued is set once it has been let into the line for workers.
	// Quiet is set if its asker had several there already, and so need not be told again.
	Queued bool `json:"queued,omitempty"`
	Quiet  bool `json:"quiet,omitempty"`
	// Questions are those that it answers: the first, and those that joined it, less any deleted.
	Questions []chat.Question `json:"questions"`
	// Steps are those that it has finished, without the results, which only the transcript keeps.
	Steps []Entry `json:"steps,omitempty"`
	// Step is the step under way. It enters the transcript once all of its calls are settled.
	Step *Entry `json:"step,omitempty"`
	// Notes go under the answer. Pictures is set if the turn has read an image.
	Notes    []string  `json:"notes,omitempty"`
	Pictures bool      `json:"pictures,omitempty"`
	Usage    llm.Usage `json:"usage,omitzero"` // so far
	Job      chat.Job  `json:"job,omitzero"`   // that it is an occurrence of
	// These say whether it has searched the documents, found anything, and been told that they do not cover it.
	Searched   bool `json:"searched,omitempty"`
	Found      bool `json:"found,omitempty"`
	Uncovered  bool `json:"uncovered,omitempty"`
	Unprompted bool `json:"unprompted,omitempty"` // its question did not mention the bot
	// Bare is set once the provider has refused the turn together with the thread's history.
	Bare bool `json:"bare,omitempty"`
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
	Posts []Post `json:"posts,omitempty"`
	// Unsure is set if the first post may have been made already.
	Unsure bool           `json:"unsure,omitempty"`
	Last   chat.MessageID `json:"last,omitempty"` // the latest post that was made in the thread
	Retry
}

// Withdraw drops the posts that match.
func (box *Outbox) Withdraw(match func(Post) bool) {
	if len(box.Posts) > 0 && match(box.Posts[0]) {
		box.Unsure, box.Retry = false, Retry{}
	}
	box.Posts = slices.DeleteFunc(box.Posts, match)
}

// Post is a message in an outbox.
type Post struct {
	chat.Message
	Where chat.Thread `json:"where,omitzero"` // if not in the outbox's own thread
	Job   chat.Job    `json:"job,omitzero"`   // whose occurrence it answers
	// Others are the further questions that it answers, one of which takes the place of a deleted one.
	Others []chat.Question `json:"others,omitempty"`
	// Cites is as in Entry, for a post that shows people's words and is no turn's answer.
	Cites []string `json:"cites,omitempty"`
}

// Card is a message that the bot will change: a turn's thinking message, from before it is posted
// until it has been tidied away, or a request for approval that is to show its outcome.
type Card struct {
	Where    chat.Thread    `json:"where,omitzero"` // if not in its own thread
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
