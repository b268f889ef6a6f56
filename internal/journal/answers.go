package journal

import (
	"context"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

// withdrawn is for a caller that waits. In a chat such a turn ends in silence.
const withdrawn = "This question was withdrawn before it was answered: a later message took its place, or it was deleted."

// Answers reads from a store what became of messages.
type Answers struct{ Store memory.Store }

// Receipt returns how far a message has come. With no id it returns only the thread's open requests.
//
// A message leaves the inbox as it gains its note, and they are read in that order, so that a commit
// between the two reads cannot hide it.
func (a Answers) Receipt(ctx context.Context, t chat.Thread, id chat.MessageID) (r chat.Receipt, err error) {
	inputs, err := a.Store.Inputs(ctx, t, 0)
	if err != nil {
		return r, err
	}
	waiting := slices.ContainsFunc(inputs, func(in memory.Input) bool { return in.Event.ID == id || in.Kind == memory.Decision })
	var m Message
	if id != "" && !waiting {
		if m, _, err = Trace(ctx, a.Store, t.Platform, id); err != nil {
			return r, err
		}
	}
	state, err := a.Store.Load(ctx, t)
	if err != nil {
		return r, err
	}
	r = chat.Receipt{State: chat.Underway, Turn: m.Turn, Requests: openRequests(state)}
	turns := state.Turns()
	switch running := slices.IndexFunc(turns, func(turn *memory.Turn) bool { return turn.ID == m.Turn }); {
	case waiting || slices.ContainsFunc(state.Outbox.Posts, func(p memory.Post) bool { return p.Question.ID == id || p.Question.ID == m.Turn }):
	case m.Record != "":
		err = a.ending(ctx, m.Record, &r)
	case m.Turn == "":
		r.State = stateUnder(m.Rule)
	case running < 0: // it has ended since the note was read, or has been erased
		if m, _, err = Trace(ctx, a.Store, t.Platform, id); err == nil {
			err = a.ending(ctx, m.Record, &r)
		}
	case turns[running] != state.Turn && undecided(turns[running]):
		r.State = chat.Undecided
	}
	return r, err
}

func stateUnder(rule Rule) chat.ReceiptState {
	switch rule {
	case "":
		return chat.Unknown
	case TooFast, OverBudget, Overflow:
		return chat.OverLimit
	case NotServed, NotAllowed:
		return chat.Forbidden
	}
	return chat.Finished
}

func undecided(turn *memory.Turn) bool {
	return slices.ContainsFunc(turn.Step.Calls, open) && !turn.Step.Has(memory.Pending, memory.Approved)
}

// ending fills in how a turn ended.
func (a Answers) ending(ctx context.Context, record string, r *chat.Receipt) error {
	turn, found, err := Read[Turn](ctx, a.Store, record)
	if r.State = chat.Finished; !found {
		return err
	}
	if turn.Outcome == Limited {
		r.State = chat.OverLimit
	}
	for e, err := range Entries(ctx, a.Store, turn) {
		switch {
		case err != nil:
			return err
		case e.Kind == memory.Answered:
			r.Reply = chat.Message{Kind: chat.Answer, Text: e.Shown()}
		case e.Kind == memory.Ended:
			r.Reply = chat.Message{Kind: chat.Notice, Text: e.Text}
		case e.Kind == memory.Acted:
			r.Steps = append(r.Steps, bareStep(e))
		}
	}
	if turn.Outcome == Withdrawn && r.Reply.Text == "" {
		r.Reply = chat.Message{Kind: chat.Notice, Text: withdrawn}
	}
	return nil
}

// bareStep names a step's tools. How much more a thread may show is for its profile to say.
func bareStep(e memory.Entry) (step chat.Step) {
	for _, call := range e.Calls {
		status := chat.Failed
		if call.Status == memory.Done {
			status = chat.Done
		}
		step.Actions = append(step.Actions, chat.Action{Tool: call.Name, Status: status})
	}
	return step
}

// open tells whether a call's request has been posted and not decided.
func open(call memory.Call) bool {
	return call.Status == memory.Awaiting && call.Approval.Message != ""
}

func openRequests(state memory.State) (requests []chat.Message) {
	for _, turn := range state.Turns() {
		if turn.Step == nil {
			continue
		}
		for _, call := range turn.Step.Calls {
			if id := call.Approval.ID; open(call) {
				requests = append(requests, chat.Message{
					Key: id, Kind: chat.Notice, Literal: true, Question: chat.Question{ID: turn.ID},
					Text:    phrase.Request.For(turn.Questions[0].Topic, call.Name, turn.Asker.Name) + "\n" + call.Arguments,
					Buttons: []chat.Button{{Label: "Approve", Action: chat.ApproveAction, Value: id}, {Label: "Deny", Action: chat.DenyAction, Value: id}},
				})
			}
		}
	}
	return requests
}
