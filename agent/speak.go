package agent

import (
	"context"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/journal"
	"bobbin/internal/reply"
	"bobbin/memory"
)

// say adds a notice to the outbox. key must be the same if a crash has it said again.
func (s *session) say(key chat.MessageID, q chat.Question, text string) {
	s.post(memory.Post{}, s.speaker.Compose(chat.Message{Key: string(key) + "-notice", Kind: chat.Notice, Text: text, Question: q}))
}

func (s *session) post(address memory.Post, messages []chat.Message) {
	s.state.Outbox.Posts = append(s.state.Outbox.Posts, reply.Like(address, messages)...)
}

func (s *session) mayDeliver() bool { return len(s.state.Outbox.Posts) > 0 && s.state.Outbox.Due() }

// deliver stores the outbox, and then makes one try at its first post.
func (s *session) deliver(ctx context.Context) error {
	if err := s.commit(ctx); err != nil || s.hasOrders() { // an order may withdraw the post
		return err
	}
	if !s.sit(ctx) {
		return context.Cause(ctx)
	}
	for _, card := range s.cards {
		card.Settle()
	}
	post := s.state.Outbox.Posts[0]
	s.unstored = s.speaker.Deliver(ctx, s.log, s.lease.Thread, &s.state.Outbox)
	id := s.unstored.ID
	s.noteMessage(id, journal.Message{ReplyTo: post.Question.ID, Answer: post.Kind == chat.Answer && post.Question.ID != ""})
	s.trackRequests(post.Key, id)
	s.trackJob(post, id != "")
	s.tidyCards(ctx)
	return nil
}

// show brings a turn's thinking message up to date, and keeps it so.
func (s *session) show(ctx context.Context, turn *memory.Turn, notes ...string) *reply.Thinking {
	card := s.card(turn)
	card.Show(config.Thinking(turn.Shows), stepsOf(turn), notes...)
	if turn.Job.ID == "" {
		card.Start(ctx, turn.Began, s.lease.Synced, s.storeCard)
	}
	return card
}

func (s *session) card(turn *memory.Turn) *reply.Thinking {
	for _, card := range s.cards {
		if stored, _ := card.Card(); stored.Turn == turn.ID {
			return card
		}
	}
	card := s.speaker.Thinking(s.log, s.lease.Thread, memory.Card{Turn: turn.ID, Question: turn.Questions[0]})
	s.cards = append(s.cards, card)
	return card
}

// storeCard has the session commit, for a card that is being written in the background.
func (s *session) storeCard(ctx context.Context) error {
	stored := make(chan struct{})
	select {
	case s.stores <- stored:
	case <-ctx.Done():
	}
	select {
	case <-stored:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// storedCards returns the cards that need storing, and forgets those that are done with.
func (s *session) storedCards() (cards []memory.Card) {
	s.cards = slices.DeleteFunc(s.cards, func(card *reply.Thinking) bool {
		finished := card.Finished()
		if stored, exists := card.Card(); exists {
			cards = append(cards, stored)
		}
		s.noteMessage(card.Posted(), journal.Message{})
		return finished
	})
	return cards
}

// tidyCards starts to tidy the cards of ended turns, once their replies are out.
func (s *session) tidyCards(ctx context.Context) {
	if len(s.state.Outbox.Posts) == 0 {
		for _, card := range s.cards {
			card.Tidy(ctx)
		}
	}
}
