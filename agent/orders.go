package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/phrase"
	"bobbin/internal/reply"
	"bobbin/memory"
)

// isOrder tells whether an input is attended to at once. The others wait for their place between turns.
func isOrder(in memory.Input) bool {
	return in.Kind != memory.Question && in.Kind != memory.Context && in.Kind != memory.Reset
}

func (s *session) hasOrders() bool { return slices.ContainsFunc(s.inputs, isOrder) }

// obey carries out the first waiting order. None needs the model.
func (s *session) obey(ctx context.Context) error {
	in := s.inputs[slices.IndexFunc(s.inputs, isOrder)]
	s.take(is(in))
	switch in.Kind {
	case memory.Stop:
		return s.stop(ctx, in)
	case memory.Help:
		return s.help(ctx, in.Event)
	case memory.Deletion:
		return s.forget(ctx, in.Event.ID)
	}
	return nil
}

// stop ends a person's turn and the questions of theirs that were waiting. An admin's word ends
// everyone's, and an admin's press those of the turn's asker.
func (s *session) stop(ctx context.Context, in memory.Input) error {
	e, turn := in.Event, s.state.Turn
	admin, pressed := s.Config.Access.Admins.Has(e.Author), e.Kind == chat.Pressed
	if pressed && (turn == nil || e.Button.Value != string(turn.ID)) {
		return nil // the button of a turn that has ended
	}
	covers := func(asker chat.Person) bool {
		return (admin || asker.ID == e.Author.ID) && (!pressed || asker.ID == turn.Asker.ID)
	}
	running := turn != nil && covers(turn.Asker)
	if running {
		s.end(turn, phrase.Stopped.For(turn.Questions[0].Topic))
	}
	waiting := s.take(func(w memory.Input) bool {
		return w.Kind == memory.Question && w.Seq < in.Seq && covers(w.Event.Author)
	})
	switch {
	case running || pressed:
		return nil
	case len(waiting) > 0:
		return s.respond(ctx, e, phrase.Stopped.For(waiting[0].Event.Text))
	}
	return s.respond(ctx, e, phrase.NothingToStop.For(e.Text))
}

// reset takes the whole transcript out of the model's view.
func (s *session) reset(ctx context.Context, e chat.Event) error {
	founders := s.state.Founders
	if len(founders) > 0 && !slices.Contains(founders, e.Author.ID) && !s.Config.Access.Admins.Has(e.Author) {
		return s.respond(ctx, e, phrase.MayNotReset.For(e.Text))
	}
	if s.state.Briefed { // else the model has seen nothing, and who began the thread is not yet known
		s.state.View = memory.View{From: s.state.Last + 1}
	}
	return s.respond(ctx, e, phrase.WasReset.For(e.Text))
}

func (s *session) help(ctx context.Context, e chat.Event) error {
	var names []string
	for _, tool := range s.Tools.Offer(e.Author) {
		names = append(names, "`"+tool.Name+"`")
	}
	return s.respond(ctx, e, phrase.Help.For(e.Text, cmp.Or(strings.Join(names, ", "), "–")))
}

// respond answers a command with a notice, within the person's rate of questions.
func (s *session) respond(ctx context.Context, e chat.Event, notice string) error {
	ok, err := s.countTurn(ctx, e)
	if ok {
		s.say(e.ID, questionOf(e), chat.Notice, notice)
	}
	return err
}

// forget removes a deleted message from wherever it is. A turn left without a question ends silently.
func (s *session) forget(ctx context.Context, id chat.MessageID) error {
	s.take(func(in memory.Input) bool { return in.Event.Kind == chat.Said && in.Event.ID == id })
	reply.Withdraw(&s.state.Outbox, id)
	if turn := s.state.Turn; turn != nil {
		left := slices.DeleteFunc(slices.Clone(turn.Questions), func(q chat.Question) bool { return q.ID == id })
		if len(left) > 0 {
			turn.Questions = left
		} else {
			s.end(turn, "")
		}
	}
	s.change.Erased = append(s.change.Erased, id)
	return s.commit(ctx)
}
