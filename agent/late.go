package agent

import (
	"context"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/memory"
)

// retract takes back what an ended session posted and could not store, if that is now doubled.
func (s *session) retract(ctx context.Context) {
	if s.released || s.speaker == nil {
		return
	}
	record := ledger{s.Store, s.lease.Thread}
	s.speaker.Retract(ctx, s.log, s.unstored, record)
	for _, card := range s.cards {
		s.speaker.Retract(ctx, s.log, card.Unstored(), record)
	}
}

// ledger implements reply.Ledger. A post is noted in the same commit that ends the doubt about it.
type ledger struct {
	store  memory.Store
	thread chat.Thread
}

func (l ledger) Settled(ctx context.Context) (bool, error) {
	state, err := l.store.Load(ctx, l.thread)
	return err == nil && len(state.Outbox.Posts) == 0 && !slices.ContainsFunc(state.Cards, func(c memory.Card) bool { return c.Unsure }), err
}

func (l ledger) Keeps(ctx context.Context, id chat.MessageID) (bool, error) {
	return journal.Noted(ctx, l.store, l.thread.Platform, id)
}
