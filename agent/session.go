package agent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"bobbin/internal/pace"
	"bobbin/internal/reply"
	"bobbin/memory"
)

// errInterrupted ends an action early, and the loop goes on. Whoever returns it has seen or made a
// change that has the loop pick something else: new input, a turn put off or ended, inputs held.
var errInterrupted = errors.New("interrupted")

var storeOutage = pace.Backoff{First: 200 * time.Millisecond, Max: 10 * time.Second}

// session is the work on one thread for the length of a lease. One goroutine owns all of it.
type session struct {
	*Agent
	outlet
	lease memory.Lease
	log   *slog.Logger
	seat  semaphore // where it holds a place: the desks, the workers or nil

	state    memory.State
	inputs   []memory.Input // waiting, in order
	change   memory.Change  // what the next commit will add to state
	doubted  uint64         // the last input that was waiting before a crash
	held     time.Time      // until when inputs must wait for the platform to say who wrote them
	vetted   uint64         // the last input that is known to be no moderator's
	released bool
	unstored reply.Sent // the try at a post since the last commit

	digest   *digest // planned or running
	recalled recollection

	cards  []*reply.Thinking  // thinking messages, and requests for approval that are being closed
	stores chan chan struct{} // a card's request for a commit, closed when that is done
}

func (a *Agent) newSession(lease memory.Lease, seat semaphore) *session {
	return &session{
		Agent: a, outlet: a.outlets[lease.Thread.Platform], lease: lease, seat: seat,
		log: a.Log.With("thread", lease.Thread.Key()), stores: make(chan chan struct{}),
	}
}

func (s *session) run() error {
	ctx, cancel := context.WithCancel(s.lease.Context)
	defer func() {
		cancel()
		s.leaveSeat()
		s.endDigest()
		for _, card := range s.cards {
			if s.Nodes() > 1 { // another may tidy it, and this one would go on keeping budget for that
				card.Shelve()
			}
			<-card.Idle()
		}
	}()
	if err := s.load(ctx); err != nil {
		return err
	}
	if s.platform == nil {
		return s.passOn(ctx)
	}
	return s.work(ctx)
}

// passOn leaves a thread for a process that has its platform: another node, or a later start.
func (s *session) passOn(ctx context.Context) error {
	wait := time.Hour
	if s.Nodes() > 1 {
		wait = time.Second
	}
	if s.strays.Take() == 0 {
		s.log.Warn("a thread is waiting for a platform that this process is not set up for", "platform", s.lease.Thread.Platform)
	}
	return s.release(ctx, memory.Release{Wake: time.Now().Add(wait)})
}

func (s *session) load(ctx context.Context) (err error) {
	if s.state, err = s.Store.Load(ctx, s.lease.Thread); err != nil {
		return err
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	for _, card := range s.state.Cards {
		s.cards = append(s.cards, s.speaker.Thinking(s.log, s.lease.Thread, card))
	}
	if s.lease.Recovered {
		s.doubted = s.change.Seen
		s.state.Outbox.Unsure = len(s.state.Outbox.Posts) > 0
		for _, turn := range s.state.Turns() {
			turn.Recovered = true
		}
	}
	return nil
}

func (s *session) refresh(ctx context.Context) error {
	fresh, err := s.Store.Inputs(ctx, s.lease.Thread, s.change.Seen)
	s.receive(fresh)
	return err
}

func (s *session) receive(fresh []memory.Input) {
	for _, in := range fresh {
		s.inputs, s.change.Seen = append(s.inputs, in), in.Seq
	}
}

// take removes from the inbox the inputs that match, and returns them.
func (s *session) take(match func(memory.Input) bool) (taken []memory.Input) {
	s.inputs = slices.DeleteFunc(s.inputs, func(in memory.Input) bool {
		if !match(in) {
			return false
		}
		taken = append(taken, in)
		return true
	})
	s.change.Taken = append(s.change.Taken, taken...)
	return taken
}

// commit stores all that has changed. It outlasts a failing store, so that no paid step is lost.
func (s *session) commit(ctx context.Context) error {
	s.state.Cards = s.storedCards()
	s.change.State = s.state
	for failures := 1; ; failures++ {
		fresh, err := s.Store.Commit(ctx, s.lease, s.change)
		if err == nil {
			s.Live.Wrote(nil)
			s.released = s.change.Release != nil && len(fresh) == 0
			s.change, s.unstored = memory.Change{Seen: s.change.Seen}, reply.Sent{}
			s.receive(fresh)
			return nil
		}
		if errors.Is(err, memory.ErrLeaseLost) || ctx.Err() != nil {
			return err
		}
		s.Live.Wrote(err)
		s.log.Error("could not store a step; will try again; check the store's disk or server", "error", err)
		if err := pace.Sleep(ctx, storeOutage.After(failures)); err != nil {
			return err
		}
	}
}

// release commits and ends the lease, unless new input has come.
func (s *session) release(ctx context.Context, r memory.Release) error {
	s.change.Release = &r
	return s.commit(ctx)
}

// hire makes sure that the session holds a worker, if one is free.
func (s *session) hire() bool {
	if s.seat != s.workers && s.workers.tryAcquire() {
		s.leaveSeat()
		s.seat = s.workers
	}
	return s.seat == s.workers
}

// sit makes sure that the session holds a seat. Those that deliver wait for a desk beside the one
// dispatcher, so a flood is let in no faster than its answers get out.
func (s *session) sit(ctx context.Context) bool {
	if s.seat == nil && s.desks.acquire(ctx) {
		s.seat = s.desks
	}
	return s.seat != nil
}

func (s *session) leaveSeat() {
	if s.seat != nil {
		s.seat.release()
		s.seat = nil
	}
}

// dismiss gives back the worker, if the session holds one.
func (s *session) dismiss() {
	if s.seat == s.workers {
		s.leaveSeat()
	}
}
