package memory

import (
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/phrase"
)

// What the model is told of a call in a running turn that drew on an erased person's words.
const (
	erasedResult = "This call was made, but its arguments and result have since been erased. Repeat it only if it changes nothing."
	erasedCall   = "Not run: its arguments have been erased."
)

// Record is all that a store keeps of a thread, apart from its files.
type Record struct {
	Thread  chat.Thread
	Intake  Intake
	State   State
	Entries []Entry
	Inputs  []Input
}

// Edits are what an erasure or a deletion does to a thread's transcript and inbox.
type Edits struct {
	Removed []Entry // with the files of their messages
	Entries []Entry // rewritten
	Taken   []Input // removed
	Inputs  []Input // rewritten
}

// Erase is the rule by which a person leaves a thread. Their messages go, with every turn that they
// asked or that drew on their words. Someone else's turn that is still open loses only what the
// model wrote, and goes on. The person's id stays where it says who did something.
//
// It changes r's Intake and State, and returns the rest. A second time it changes nothing.
func (r *Record) Erase(person string) (_ Edits, changed bool) {
	x := erasure{
		Record: r, person: person, who: r.Thread.Who(person),
		tainted: map[chat.MessageID]bool{}, open: map[chat.MessageID]bool{},
		authors: map[chat.MessageID]string{}, requests: map[string]bool{},
	}
	x.survey()
	x.transcript()
	x.turns()
	x.inbox()
	x.outbox()
	x.cards()
	return x.Edits, x.changed
}

// Quoted returns, as chat.Thread.Who names them, the people whose words a change holds although its
// thread's inbox may never have: those from the thread's history, and what the model made of remembered ones.
func (c *Change) Quoted(t chat.Thread) (whos []string) {
	note := func(e Entry) {
		if whos = append(whos, e.Cites...); e.Kind == Overheard {
			whos = append(whos, t.Who(e.Author.ID))
		}
	}
	for _, e := range c.Entries {
		note(e)
	}
	for _, p := range c.State.Outbox.Posts {
		whos = append(whos, p.Cites...)
	}
	for _, turn := range c.State.Turns() {
		if turn.Step != nil {
			note(*turn.Step)
		}
	}
	return whos
}

type erasure struct {
	*Record
	Edits
	changed bool

	person, who string
	files       []string                  // the names of their attachments
	authors     map[chat.MessageID]string // of the questions that are on record
	tainted     map[chat.MessageID]bool   // the turns that hold their words, and those turns' questions
	open        map[chat.MessageID]bool   // other people's turns that have not ended
	requests    map[string]bool           // the approvals whose requests show their words or name
}

func (x *erasure) survey() {
	for _, e := range x.Record.Entries {
		if e.Kind == Asked {
			x.authors[e.Message] = e.Author.ID
		}
		for _, file := range e.Files {
			if e.Author.ID == x.person && file.Name != "" {
				x.files = append(x.files, file.Name)
			}
		}
	}
	for _, e := range x.Record.Entries {
		if e.Turn != "" && x.drawsOn(e) {
			x.tainted[e.Turn] = true
		}
	}
	for _, turn := range x.State.Turns() {
		x.open[turn.ID] = turn.Asker.ID != x.person
		x.tainted[turn.ID] = x.tainted[turn.ID] || !x.open[turn.ID] || turn.Step != nil && x.drawsOn(*turn.Step)
		for _, q := range turn.Questions {
			x.authors[q.ID] = turn.Asker.ID
		}
	}
}

// drawsOn tells whether an entry is theirs, cites them or reads one of their files.
func (x *erasure) drawsOn(e Entry) bool {
	return e.Author.ID == x.person || slices.Contains(e.Cites, x.who) ||
		slices.ContainsFunc(e.Calls, func(c Call) bool { return x.namesFile(c.Arguments, `"`) })
}

func (x *erasure) namesFile(text, quote string) bool {
	return slices.ContainsFunc(x.files, func(name string) bool { return strings.Contains(text, quote+name+quote) })
}

func (x *erasure) transcript() {
	for _, e := range x.Record.Entries {
		rewritten := x.unsign(&e)
		switch tainted := x.tainted[e.Turn]; {
		case tainted && !x.open[e.Turn] && x.authors[e.Turn] != x.person && x.authors[e.Turn] != "" && (e.Kind == Asked || e.Kind == Answered):
			if e.Kind == Answered { // someone else's question stays, with a note that it has been dealt with
				x.State.Forget(e.Seq)
				x.Edits.Entries = append(x.Edits.Entries, e.Unsaid())
			} else {
				x.tainted[e.Message] = true
			}
		case e.Author.ID == x.person || slices.Contains(e.Cites, x.who) && e.Turn == "" || tainted && !x.open[e.Turn]:
			if x.noteRequests(e); tainted && e.Message != "" {
				x.tainted[e.Message] = true
			}
			x.Removed, x.changed = append(x.Removed, e), true
			x.State.Remove(e.Seq)
		case tainted && e.Kind == Acted:
			x.blank(&e)
			x.Edits.Entries = append(x.Edits.Entries, e)
			x.State.Forget(e.Seq)
		case rewritten:
			x.Edits.Entries = append(x.Edits.Entries, e)
		}
	}
}

// unsign takes their name off the decisions in an entry, and tells whether it was on any.
func (x *erasure) unsign(e *Entry) (signed bool) {
	for i := range e.Calls {
		if a := &e.Calls[i].Approval; x.anonymise(&a.By) {
			x.requests[a.ID], signed = true, true
		}
	}
	return signed
}

func (x *erasure) anonymise(p *chat.Person) bool {
	if p.ID != x.person || p.Name == "" && p.Zone == "" {
		return false
	}
	p.Name, p.Zone, x.changed = "", "", true
	return true
}

// noteRequests marks a step's requests for approval, and has those that are open deleted from the chat.
func (x *erasure) noteRequests(step Entry) {
	for _, call := range step.Calls {
		a := call.Approval
		if a.ID != "" {
			x.requests[a.ID] = true
		}
		if call.Status == Awaiting && a.Message != "" {
			x.State.Cards = append(x.State.Cards, Card{Where: a.Where, Turn: chat.MessageID(a.ID), ID: a.Message, Ended: true})
		}
	}
}

// blank takes the words out of a step. That its calls were made stays, so that no write is repeated.
func (x *erasure) blank(step *Entry) {
	x.noteRequests(*step)
	step.Text, step.Echo, step.Cites, x.changed = "", nil, nil, true
	for i := range step.Calls {
		switch call := &step.Calls[i]; call.Status {
		case Started: // the turn's next owner settles it
			call.Arguments = "{}"
		case Done, Failed:
			call.Arguments, call.Result = "{}", erasedResult
		case Denied:
			call.Arguments = "{}"
		default:
			call.Arguments, call.Result, call.Status = "{}", erasedCall, Skipped
		}
	}
}

func (x *erasure) turns() {
	for _, turn := range x.State.Turns() {
		var steps []*Entry
		for i := range turn.Steps {
			steps = append(steps, &turn.Steps[i])
		}
		if turn.Step != nil {
			steps = append(steps, turn.Step)
		}
		for _, step := range steps {
			if x.unsign(step); x.tainted[turn.ID] {
				x.blank(step)
			}
		}
		turn.Notes = slices.DeleteFunc(turn.Notes, func(note string) bool { return x.namesFile(note, "`") })
	}
	theirs := func(turn *Turn) bool { return turn != nil && turn.Asker.ID == x.person }
	x.changed = x.changed || slices.ContainsFunc(x.State.Turns(), theirs)
	if x.State.Parked = slices.DeleteFunc(x.State.Parked, theirs); theirs(x.State.Turn) {
		x.State.Turn = nil
	}
}

func (x *erasure) inbox() {
	for _, in := range x.Record.Inputs {
		if in.Event.Kind == chat.Said && in.Event.Author.ID == x.person {
			x.Intake.Took(in)
			x.Taken, x.changed = append(x.Taken, in), true
		} else if x.anonymise(&in.Event.Author) {
			x.Edits.Inputs = append(x.Edits.Inputs, in)
		}
	}
}

// outbox withdraws the posts that hold their words. Anyone else who waited for one is told to ask again.
func (x *erasure) outbox() {
	box := &x.State.Outbox
	var excuses []Post
	for _, p := range box.Posts {
		q, lost := p.Question, x.holdsWords(p)
		if x.changed = x.changed || lost; lost && !p.More && !x.isRequest(p) && x.authors[q.ID] != x.person {
			excuses = append(excuses, Post{Where: p.Where, Message: chat.Message{
				Key: p.Key + "-erased", Kind: chat.Notice, Text: phrase.Broken.For(q.Topic), Literal: true, Question: q,
			}})
		}
	}
	box.Withdraw(x.holdsWords)
	box.Posts = append(box.Posts, excuses...)
	for i := range box.Posts {
		x.untopic(&box.Posts[i].Question)
	}
}

func (x *erasure) holdsWords(p Post) bool {
	id := p.Question.ID
	return x.authors[id] == x.person || slices.Contains(p.Cites, x.who) || x.isRequest(p) ||
		x.tainted[id] && !x.open[id] && p.Kind == chat.Answer
}

func (x *erasure) isRequest(p Post) bool {
	id, _, _ := strings.Cut(p.Key, "-")
	return x.requests[id]
}

func (x *erasure) cards() {
	for i := range x.State.Cards {
		card := &x.State.Cards[i]
		if x.untopic(&card.Question); x.requests[string(card.Turn)] || x.tainted[card.Turn] && !x.open[card.Turn] {
			card.Ended, card.Summary, card.Retry = true, "", Retry{}
		}
	}
}

// untopic clears a topic that may be theirs. A question that was turned away has no author on
// record, so it counts as theirs if they have lately had the floor.
func (x *erasure) untopic(q *chat.Question) {
	author, known := x.authors[q.ID]
	hadFloor := slices.ContainsFunc(x.Intake.Floor, func(f Floor) bool { return f.Person == x.person })
	if q.Topic != "" && (author == x.person || !known && hadFloor) {
		q.Topic, x.changed = "", true
	}
}
