package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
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
			s.tidyCards(ctx)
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
			case <-s.digested():
				s.endDigest()
			case <-s.nextChore():
			case <-ctx.Done():
			}
		}
	}
	return value, err
}

// nextChore returns a channel that receives when a post or an order that was put off is due.
func (s *session) nextChore() <-chan time.Time {
	switch {
	case len(s.state.Outbox.Posts) > 0:
		return time.After(time.Until(s.state.Outbox.Wake))
	case s.isHeld():
		return time.After(time.Until(s.held))
	}
	return nil
}

// during does slow work for the running turn, and cancels it at once if the turn ends or loses a question.
// The work must not touch the session.
func (s *session) during(ctx context.Context, work func(context.Context) error) error {
	if err := s.lease.Synced(); err != nil {
		return err
	}
	workCtx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	var outcome error
	go func() {
		defer close(done)
		outcome = guard(func() error { return work(workCtx) })
	}()
	turn := s.state.Turn
	questions := len(turn.Questions)
	_, err := await(ctx, s, done, func() bool { return s.state.Turn != turn || len(turn.Questions) < questions })
	cancel()
	<-done
	return cmp.Or(err, outcome)
}

// rest leaves the thread in order, and releases it until there is something to do.
func (s *session) rest(ctx context.Context) error {
	s.dismiss()
	if turn := s.state.Turn; turn != nil {
		if ok, err := s.queue(ctx, turn); !ok {
			return err
		}
		waiting := phrase.Waiting.For(turn.Questions[0].Topic)
		if _, shown := s.card(turn).Card(); !turn.Quiet && !shown && s.speaker.MayRemark(s.lease.Thread, time.Since(turn.Began)) {
			s.say(turn.ID+"-queued", turn.Questions[0], waiting)
			turn.Quiet = true
			return nil
		} else if !turn.Quiet {
			s.show(ctx, turn, "⏳ "+waiting)
		}
	}
	if err := s.finishBackground(ctx); err != nil {
		return err
	}
	var release memory.Release
	if turn := s.state.Turn; turn != nil && turn.Due() {
		release.Line = s.lease.Thread.Who(turn.Asker.ID)
	}
	if wakes := s.wakes(release); len(wakes) > 0 {
		release.Wake = cmp.Or(slices.MinFunc(wakes, time.Time.Compare), time.Now())
	}
	return s.release(ctx, release)
}

// finishBackground waits until no card and no summary is being written, unless there is something
// new to attend to. A summary is given up if the thread has more to wait for than that.
func (s *session) finishBackground(ctx context.Context) error {
	s.tidyCards(ctx)
	var waits []<-chan struct{}
	for _, card := range s.cards {
		card.Pause()
		waits = append(waits, card.Idle())
	}
	if done := s.digested(); done != nil && s.state.Turn == nil {
		s.leaveSeat()
		waits = append(waits, done)
	}
	seen := s.change.Seen
	overtaken := func() bool {
		return s.change.Seen != seen || s.mayDeliver() || s.hasOrders() || s.mayBegin() || s.mayDigest()
	}
	for _, done := range waits {
		if _, err := await(ctx, s, done, overtaken); err != nil {
			return err
		}
	}
	if s.endDigest(); s.mayDigest() {
		return errInterrupted
	}
	return nil
}

// wakes returns the times at which a resting thread has something to do. The zero time is now.
func (s *session) wakes(release memory.Release) (at []time.Time) {
	if turn := s.state.Turn; turn != nil {
		if release.Line == "" {
			at = append(at, turn.Wake)
		}
		if _, told := s.card(turn).Card(); !told && !turn.Quiet { // come back to say so, ever more seldom
			at = append(at, time.Now().Add(reply.CardDelay+rand.N(min(time.Since(turn.Began)/4, time.Minute)+1)))
		}
	}
	if !s.held.IsZero() && len(s.inputs) > 0 {
		at = append(at, s.held)
	}
	if len(s.state.Outbox.Posts) > 0 {
		return append(at, s.state.Outbox.Wake)
	}
	for _, turn := range s.state.Parked {
		if s.state.Turn == nil { // else it could not be taken up
			at = append(at, deadline(turn))
		}
	}
	for _, card := range s.storedCards() {
		if card.Ended {
			at = append(at, card.Wake)
		}
	}
	return at
}
