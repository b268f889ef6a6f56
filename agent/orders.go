package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

// isOrder tells whether an input is attended to at once. The others wait for their place between turns.
func isOrder(in memory.Input) bool {
	return in.Kind != memory.Question && in.Kind != memory.Context && in.Kind != memory.Reset
}

// nextOrder returns the first order that can be carried out now.
func (s *session) nextOrder() (memory.Input, bool) {
	for _, in := range s.inputs {
		if isOrder(in) && (!s.isHeld() || in.Kind == memory.Stop || in.Kind == memory.Deletion) {
			return in, true
		}
	}
	return memory.Input{}, false
}

func (s *session) hasOrders() bool {
	_, ok := s.nextOrder()
	return ok
}

// obey carries out the next order. None needs the model.
func (s *session) obey(ctx context.Context) error {
	in, _ := s.nextOrder()
	if in.Kind == memory.Deletion {
		s.take(is(in))
		return s.forget(ctx, in.Event.ID)
	}
	author, err := s.author(ctx, in)
	if err != nil && in.Kind != memory.Stop { // anyone may stop their own turn, whoever they are
		return nil //nolint:nilerr // the order is held, and stays in the inbox
	}
	if in.Kind == memory.Decision {
		return s.press(ctx, in, author)
	}
	s.take(is(in))
	s.noteRule(in.Event, journal.Command)
	switch e := in.Event; {
	case in.Kind == memory.Stop:
		return s.stop(ctx, in, author)
	case e.Command() == chat.Memory:
		return s.listFacts(ctx, e, author)
	case e.Command() == chat.Schedules:
		return s.listJobs(ctx, e, author)
	case e.Command() == chat.ForgetMe:
		return s.offerErasure(ctx, e, author)
	}
	return s.help(ctx, in.Event, author)
}

// press acts on any button but Stop.
func (s *session) press(ctx context.Context, in memory.Input, by rights) (err error) {
	switch in.Event.Button.Action {
	case chat.ApproveAction, chat.DenyAction: // these two may have to leave the press in the inbox
		s.decide(ctx, in, by)
		return nil
	case forgetAction:
		return s.erase(ctx, in, by)
	case cancelAction:
		err = s.cancelJob(ctx, in.Event, by)
	case solvedAction, humanAction:
		s.pressHelp(ctx, in.Event, by)
	}
	s.take(is(in))
	return err
}

// stop ends a person's turn and the questions of theirs that were waiting. An admin's word ends
// everyone's, and an admin's press those of the turn's asker.
func (s *session) stop(ctx context.Context, in memory.Input, by rights) error {
	e, turns := in.Event, s.state.Turns()
	pressed := e.Kind == chat.Pressed
	if pressed {
		turns = slices.DeleteFunc(turns, func(turn *memory.Turn) bool { return string(turn.ID) != e.Button.Value })
	}
	covers := func(asker chat.Person) bool {
		return (by.Admin || asker.ID == by.ID) && (!pressed || len(turns) > 0 && asker.ID == turns[0].Asker.ID)
	}
	ended := false
	for _, turn := range turns {
		if covers(turn.Asker) && (pressed || !turn.Asked.After(e.Time)) { // catch-up may bring an old stop
			s.end(turn, journal.Stopped, phrase.Stopped.For(turn.Questions[0].Topic))
			ended = true
		}
	}
	waiting := s.take(func(w memory.Input) bool {
		return w.Kind == memory.Question && w.Seq < in.Seq && (pressed || !w.Event.Time.After(e.Time)) && covers(w.Event.Author)
	})
	for _, w := range waiting {
		s.noteRule(w.Event, journal.Cancelled)
	}
	switch {
	case ended || pressed || e.Time.Before(s.state.Asked):
		return nil
	case len(waiting) > 0:
		return s.respond(ctx, e, by, phrase.Stopped.For(waiting[0].Event.Text))
	}
	return s.respond(ctx, e, by, phrase.NothingToStop.For(e.Text))
}

// reset takes the whole transcript out of the model's view, and so ends the parked turns.
func (s *session) reset(ctx context.Context, e chat.Event, by rights) error {
	if e.Time.Before(s.state.Asked) { // catch-up brought it after the conversation had moved on
		return nil
	}
	if ok, err := s.heed(ctx, e, by); !ok {
		return err
	}
	if !by.Admin && !s.began(ctx, e) {
		s.say(e.ID, questionOf(e), phrase.MayNotReset.For(e.Text))
		return nil
	}
	for _, turn := range s.state.Turns() {
		s.end(turn, journal.Stopped, phrase.Stopped.For(turn.Questions[0].Topic))
	}
	next := s.state.Last + 1
	s.state.View, s.state.Summary, s.state.Briefed = memory.View{From: next}, memory.Summary{Start: next}, true
	s.state.Readings, s.state.Files = nil, false
	s.say(e.ID, questionOf(e), phrase.WasReset.For(e.Text))
	return nil
}

// began tells whether a message's author began the thread.
func (s *session) began(ctx context.Context, e chat.Event) bool {
	thread := s.lease.Thread
	if len(s.state.Founders) == 0 && (thread.ID == "" || thread.ID == e.ID) {
		s.state.Founders = []string{e.Author.ID}
	} else if len(s.state.Founders) == 0 {
		if first, err := s.platform.History(ctx, thread, e.ID, 1); err == nil && len(first) > 0 {
			s.state.Founders = []string{first[0].Author.ID}
		}
	}
	return slices.Contains(s.state.Founders, e.Author.ID)
}

func (s *session) help(ctx context.Context, e chat.Event, by rights) error {
	var names []string
	for _, tool := range s.Tools.Offer(by.User) {
		names = append(names, "`"+tool.Name+"`")
	}
	return s.respond(ctx, e, by, phrase.Help.For(e.Text, cmp.Or(strings.Join(names, ", "), "–")))
}

// respond answers a command with a notice, if it is to be heeded.
func (s *session) respond(ctx context.Context, e chat.Event, to rights, notice string) error {
	ok, err := s.heed(ctx, e, to)
	if ok {
		s.say(e.ID, questionOf(e), notice)
	}
	return err
}

// heed tells whether a command's author may ask, and is within the rate for commands.
func (s *session) heed(ctx context.Context, e chat.Event, by rights) (bool, error) {
	if !by.mayAsk {
		return false, s.shutOut(ctx, e, by)
	}
	return s.count(ctx, e, "commands", max(commandsPerMinute, s.Config.Limits.UserTurnsPerMinute))
}

// forget removes a deleted message from wherever it is. A turn left without a question ends silently.
func (s *session) forget(ctx context.Context, id chat.MessageID) error {
	s.take(func(in memory.Input) bool { return in.Event.Kind == chat.Said && in.Event.ID == id })
	for _, turn := range s.state.Turns() {
		if left := without(turn.Questions, id); len(left) > 0 {
			turn.Questions = left
		} else {
			s.end(turn, journal.Withdrawn, "")
		}
	}
	for i := range s.state.Outbox.Posts {
		p := &s.state.Outbox.Posts[i]
		if left := without(slices.Concat([]chat.Question{p.Question}, p.Others), id); len(left) > 0 {
			p.Question, p.Others = left[0], left[1:]
		}
	}
	s.state.Outbox.Withdraw(func(p memory.Post) bool { return p.Question.ID == id })
	s.trackRequests("", "")
	answered, err := journal.AnswerOf(ctx, s.Store, s.lease.Thread.Platform, id)
	if err != nil {
		return err
	}
	if s.digest != nil {
		s.digest.deleted = append(s.digest.deleted, cmp.Or(answered, id))
	}
	s.change.Erased, s.change.Unsaid = append(s.change.Erased, id), answered
	if err := s.commit(ctx); err != nil {
		return err
	}
	stored, err := s.Store.Load(ctx, s.lease.Thread) // the store has dropped any summary that was made from it
	s.state.View, s.state.Summary = stored.View, stored.Summary
	return err
}

func without(questions []chat.Question, id chat.MessageID) []chat.Question {
	return slices.DeleteFunc(slices.Clone(questions), func(q chat.Question) bool { return q.ID == id })
}
