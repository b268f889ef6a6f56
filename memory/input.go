package memory

import (
	"slices"
	"time"

	"bobbin/internal/chat"
)

// InputKind is what an input asks of the bot.
type InputKind string

// The kinds of input.
const (
	Question InputKind = "question"
	Context  InputKind = "context" // said in the thread, but not to the bot
	Stop     InputKind = "stop"
	Reset    InputKind = "reset"
	Command  InputKind = "command"  // any other, such as help
	Decision InputKind = "decision" // a press of a button that a turn waits for
	Deletion InputKind = "deletion"
)

// Input is an event in a thread's inbox.
type Input struct {
	Seq uint64 `json:"-"` // set by the store; it rises within a thread
	// Kind is, on the way in, what a message would be if it is meant for the bot. Intake decides.
	Kind  InputKind  `json:"kind"`
	Event chat.Event `json:"event"`
}

// Names returns the keys by which a store knows a copy of this input when it comes again.
func (in Input) Names() []string {
	prefix := in.Event.Thread.Place() + "/" + string(in.Event.Kind) + "/"
	if in.Event.Alias == "" {
		return []string{prefix + string(in.Event.ID)}
	}
	return []string{prefix + string(in.Event.ID), prefix + in.Event.Alias}
}

// Bars returns the keys of which any keeps this input out: its own, and those of a message's deletion,
// which can come first.
func (in Input) Bars() []string {
	if in.Event.Kind != chat.Said {
		return in.Names()
	}
	deletion := Input{Event: chat.Event{Kind: chat.Deleted, Thread: in.Event.Thread, ID: in.Event.ID}}
	return append(in.Names(), deletion.Names()...)
}

// NamesLast is how long a store keeps an input's names: well past any redelivery or catch-up.
const NamesLast = 7 * 24 * time.Hour

// Fate is what became of an input. Only Stored leaves a trace, so any other may be tried again.
type Fate string

// The fates of an input.
const (
	Stored    Fate = "stored"
	Duplicate Fate = "duplicate"
	Unrelated Fate = "not in a thread of the bot's"
	Overflow  Fate = "too many waiting in its thread"
)

// The bounds of a thread's inbox.
const (
	MaxWaiting        = 200 // of each kind from each person
	MaxWaitingContext = 1000
)

// floorMemory is how many changes of the floor are kept for placing messages that come late.
const floorMemory = 16

// Intake is the rule by which inputs enter one thread, and the little that it must remember.
// A store keeps one for each thread. The zero Intake is a thread that the bot is not part of.
type Intake struct {
	Since   time.Time      `json:"since,omitzero"` // when the bot was first addressed
	Floor   []Floor        `json:"floor,omitempty"`
	Waiting map[string]int `json:"waiting,omitempty"`
}

// Floor says who, from a time on, can ask without a mention. Catch-up brings messages out of
// order, so each is judged by who had the floor when it was written.
type Floor struct {
	From   time.Time `json:"from"`
	Person string    `json:"person,omitempty"`
}

// Admit settles an input's kind, and whether it is to be stored. Unless it is, the store must
// discard what Admit did to the Intake.
func (k *Intake) Admit(in *Input) Fate {
	e := in.Event
	called := e.Kind == chat.Said && e.Addressed && !e.Author.Bot
	switch {
	case called && k.Since.IsZero():
		k.Since = e.Time
	case k.Since.IsZero():
		return Unrelated
	case !called && e.Kind == chat.Said && e.Time.Before(k.Since):
		return Unrelated // the bot has read it with the thread's history
	}
	if e.Kind == chat.Said && e.Job.ID == "" && (e.Author.Bot || !k.meantForBot(e, in.Kind)) {
		in.Kind = Context
	}
	queue, bound := in.Queue()
	if k.Waiting[queue] >= bound {
		return Overflow
	}
	if k.Waiting == nil {
		k.Waiting = map[string]int{}
	}
	k.Waiting[queue]++
	return Stored
}

// Took notes that an input has left the inbox.
func (k *Intake) Took(in Input) {
	queue, _ := in.Queue()
	if k.Waiting[queue] > 1 {
		k.Waiting[queue]--
	} else {
		delete(k.Waiting, queue)
	}
}

// meantForBot judges a person's message, and passes the floor on accordingly.
func (k *Intake) meantForBot(e chat.Event, kind InputKind) bool {
	at := slices.IndexFunc(k.Floor, func(f Floor) bool { return f.From.After(e.Time) })
	if at < 0 {
		at = len(k.Floor)
	}
	var holder string
	if at > 0 {
		holder = k.Floor[at-1].Person
	}
	switch {
	case e.Addressed && (kind == Question || len(k.Floor) == 0): // a bystander's command wins no floor
		k.Floor = slices.Insert(k.Floor, at, Floor{e.Time, e.Author.ID})
	case holder == "":
		return e.Addressed
	case holder == e.Author.ID:
		return e.Addressed || !e.Aside
	default:
		k.Floor = slices.Insert(k.Floor, at, Floor{From: e.Time})
	}
	k.Floor = k.Floor[max(0, len(k.Floor)-floorMemory):]
	return e.Addressed
}

// Queue names the share of an inbox that an input counts against, so that nobody's flood keeps
// out another's question or their own stop.
func (in Input) Queue() (name string, bound int) {
	if in.Kind == Context {
		return string(Context), MaxWaitingContext
	}
	return string(in.Kind) + "/" + in.Event.Author.ID, MaxWaiting
}
