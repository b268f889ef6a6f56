package agent

import (
	"context"
	"errors"

	"bobbin/internal/llm"
	"bobbin/memory"
)

// work does whatever the thread's state calls for next, until it has to wait.
func (s *session) work(ctx context.Context) (err error) {
	for err == nil && !s.released && ctx.Err() == nil {
		s.tidyCards(ctx)
		switch turn := s.state.Turn; {
		case s.hasOrders():
			err = s.obey(ctx)
		case s.mayDeliver():
			err = s.deliver(ctx) // an answer is stored, and then sent, here
		case s.mayDigest():
			err = s.startDigest(ctx)
		case s.mayBegin():
			err = s.begin(ctx)
		case turn == nil || !turn.Due() || !s.hire():
			err = s.rest(ctx)
		case turn.Recovered:
			err = s.resume(ctx, turn)
		case s.hasNews(turn):
			err = s.takeIn(ctx, turn)
		case turn.Step == nil:
			err = s.think(ctx, turn)
		case turn.Step.Has(memory.Pending, memory.Approved):
			err = s.act(ctx, turn)
		case turn.Step.Has(memory.Awaiting):
			s.park(turn)
		default:
			err = s.observe(ctx, turn)
		}
		if errors.Is(err, errInterrupted) {
			err = nil
		}
	}
	return err
}

// think asks the model for the next step, which either is the answer or calls tools.
func (s *session) think(ctx context.Context, turn *memory.Turn) error {
	p, err := s.prepare(ctx, turn)
	if err != nil {
		return err
	}
	p.Draft = s.show(ctx, turn).Draft

	var reply llm.Reply
	err = s.during(ctx, func(ctx context.Context) (err error) {
		reply, err = p.asker.profile.model.Complete(ctx, p.Request)
		return err
	})
	s.pay(turn, reply.Usage)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		s.fail(turn, failure, p.entries)
		return nil
	} else if err != nil {
		return err
	}
	s.slideWindow(turn, p.entries, reply.Omitted)

	step := s.entryOf(turn, reply)
	if len(step.Calls) == 0 || turn.Closing {
		s.answer(ctx, turn, p.asker, step, reply)
		s.planDigest(p.asker, reply.Fullness)
		return nil
	}
	s.vet(turn, &step)
	turn.Step, turn.Resumes = &step, 0
	return s.commit(ctx)
}

// act runs the step's calls side by side. A write is only asked for, until it has been approved.
func (s *session) act(ctx context.Context, turn *memory.Turn) error {
	calls, err := s.startCalls(ctx, turn)
	if err != nil {
		return err
	}
	defer calls.stop()
	s.show(ctx, turn)
	for range calls.count {
		outcome, err := await(ctx, s, calls.outcomes, func() bool { return s.state.Turn != turn })
		if err != nil {
			return err
		}
		if err := s.settle(ctx, turn, outcome); err != nil {
			return err
		}
		s.show(ctx, turn)
	}
	return nil
}

// observe adds the finished step to the transcript, where the model will read its results.
func (s *session) observe(ctx context.Context, turn *memory.Turn) error {
	s.closeStep(turn)
	turn.Closing = turn.Closing || len(turn.Steps) >= s.Config.Agent.MaxSteps
	turn.Resumes = 0
	return s.commit(ctx)
}
