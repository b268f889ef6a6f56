package agent

import (
	"cmp"
	"context"
	"time"

	"bobbin/internal/phrase"
	"bobbin/internal/reply"
	"bobbin/memory"
)

// await waits for a value. Meanwhile it obeys commands and stores what the thinking message needs
// stored, and it gives up with errInterrupted once the wait has been overtaken.
func await[T any](ctx context.Context, s *session, values <-chan T, overtaken func() bool) (value T, err error) {
	for err == nil {
		switch {
		case overtaken():
			return value, errInterrupted
		case ctx.Err() != nil:
			return value, context.Cause(ctx)
		case s.hasOrders():
			err = s.obey(ctx)
		case s.mayDeliver():
			err = s.deliver(ctx)
		default:
			select {
			case value = <-values:
				return value, context.Cause(ctx) // what ends with the lease may have been cut short
			case <-s.lease.Alarm:
				err = s.refresh(ctx)
			case stored := <-s.stores:
				if err = s.commit(ctx); err == nil {
					close(stored)
				}
			case <-ctx.Done():
			}
		}
	}
	return value, err
}

// during does slow work for the running turn, and cancels it at once if the turn ends.
// The work must not touch the session.
func (s *session) during(ctx context.Context, work func(context.Context) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	var outcome error
	go func() {
		defer close(done)
		outcome = guard(func() error { return work(workCtx) })
	}()
	turn := s.state.Turn
	_, err := await(ctx, s, done, func() bool { return s.state.Turn != turn })
	cancel()
	<-done
	return cmp.Or(err, outcome)
}

// rest leaves the thread in order, and releases it until there is something to do.
func (s *session) rest(ctx context.Context) error {
	s.dismiss()
	var release memory.Release
	wakeBy := func(at time.Time) {
		if at.IsZero() {
			at = time.Now()
		}
		if release.Wake.IsZero() || at.Before(release.Wake) {
			release.Wake = at
		}
	}
	if turn := s.state.Turn; turn != nil {
		card := s.show(ctx, turn, "⏳ "+phrase.Waiting.For(turn.Questions[0].Topic))
		card.Pause()
		if !turn.Due() {
			wakeBy(turn.Wake)
		} else {
			release.Line = s.who(turn.Asker)
		}
		if _, told := card.Card(); !told { // come back to say so, ever more seldom
			wakeBy(time.Now().Add(min(max(time.Since(turn.Began), reply.CardDelay), time.Minute)))
		}
	}
	if err := s.finishCards(ctx); err != nil {
		return err
	}
	if box := s.state.Outbox; len(box.Posts) > 0 {
		wakeBy(box.Wake)
	} else {
		for _, card := range s.storedCards() {
			if card.Ended {
				wakeBy(card.Wake)
			}
		}
	}
	return s.release(ctx, release)
}
