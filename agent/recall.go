package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/facts"
	"bobbin/internal/phrase"
	"bobbin/internal/schedule"
	"bobbin/memory"
)

const (
	forgetAction = "forget"
	offerLasts   = 15 * time.Minute // so that a stray press, weeks later, erases nothing
)

// recollection is the facts that came with a turn's question. They are looked up once, so that the
// turn's requests keep their prefix, and never stored, so that a forgotten fact is gone.
type recollection struct {
	turn  chat.MessageID
	facts []facts.Fact
}

// recall returns the facts of this place that bear on the turn's questions.
func (s *session) recall(ctx context.Context, turn *memory.Turn, asker rights, entries []memory.Entry) []facts.Fact {
	if s.recalled.turn == turn.ID || !s.Tools.MaySee(asker.User, "recall", nil) || turn.Bare {
		return s.recalled.of(turn)
	}
	var question strings.Builder
	for _, e := range entries {
		if e.Kind == memory.Asked && e.Turn == turn.ID {
			question.WriteString(e.Text + "\n")
		}
	}
	found, used, err := s.Facts.Relevant(ctx, facts.Place(s.lease.Thread, asker.Standing), question.String())
	if s.pay(turn, used); err != nil {
		s.log.Warn("could not look up facts; answering without them", "error", err)
	}
	s.recalled = recollection{turn.ID, found}
	return found
}

func (r recollection) of(turn *memory.Turn) []facts.Fact {
	if r.turn != turn.ID || turn.Bare {
		return nil
	}
	return r.facts
}

// cite notes whose words an entry may repeat, so that it goes if they are erased.
func cite(e *memory.Entry, people ...string) {
	for _, who := range people {
		if !slices.Contains(e.Cites, who) {
			e.Cites = append(e.Cites, who)
		}
	}
}

// listFacts answers the command "memory".
func (s *session) listFacts(ctx context.Context, e chat.Event, by rights) error {
	if ok, err := s.heed(ctx, e, by); !ok {
		return err
	}
	all, err := s.Facts.List(ctx, facts.Place(s.lease.Thread, by.Standing))
	if err != nil {
		return err
	}
	if len(all) == 0 {
		s.say(e.ID, questionOf(e), phrase.NoFacts.For(e.Text))
		return nil
	}
	var lines, authors []string
	for _, f := range all {
		authors = append(authors, f.Who)
		lines = append(lines, "• "+f.Text+" — "+nameOf(f.Author)+", "+f.Time.Format(time.DateOnly))
	}
	m := chat.Message{Key: string(e.ID) + "-facts", Kind: chat.Notice, Text: phrase.Facts.For(e.Text), Question: questionOf(e)}
	s.post(memory.Post{Cites: slices.Compact(slices.Sorted(slices.Values(authors)))}, s.speaker.List(m, "memory.txt", lines))
	return nil
}

// offerErasure answers the command "forget me". Even those who may not ask have this right.
func (s *session) offerErasure(ctx context.Context, e chat.Event, by rights) error {
	by.mayAsk = by.served
	if ok, err := s.heed(ctx, e, by); !ok {
		return err
	}
	s.post(memory.Post{}, []chat.Message{{
		Key: string(e.ID) + "-erase", Kind: chat.Notice, Text: phrase.ConfirmErasure.For(e.Text), Literal: true, Question: questionOf(e),
		Buttons: []chat.Button{{Label: "Forget me", Action: forgetAction, Value: fmt.Sprint(by.ID, " ", e.Time.Unix(), " ", phrase.Sample(e.Text))}},
	}})
	return nil
}

// erase acts on the button of offerErasure, if the person that it is for has pressed it.
// Erasing this very thread takes the session's lease. The press is then still in the inbox, so the
// next session erases again, finds nothing, and says that it is done.
func (s *session) erase(ctx context.Context, in memory.Input, by rights) error {
	e, thread := in.Event, s.lease.Thread
	var person, sample string
	var offered int64
	_, _ = fmt.Sscan(e.Button.Value, &person, &offered, &sample) // there may be no sample
	if person == by.ID && e.Time.Sub(time.Unix(offered, 0)) < offerLasts {
		if ok, err := s.count(ctx, e, "erasures", commandsPerMinute); !ok {
			s.take(is(in))
			return err
		}
		if err := s.commit(ctx); err != nil {
			return err
		}
		if _, _, err := Erase(context.WithoutCancel(ctx), s.Store, thread.Platform, person); err != nil || ctx.Err() != nil {
			return err
		}
		if err := s.Store.Wipe(ctx); err != nil {
			s.log.Warn("could not clear an erased person's words out of the store's files; run bot erase", "person", person, "error", err)
		}
		s.log.Info("erased a person at their request", "person", person)
		s.say(e.ID, chat.Question{ID: thread.ID}, phrase.Erased.For(sample))
	}
	s.take(is(in))
	return nil
}

// Erase removes a person from threads, facts and schedules, and returns how many threads and facts it changed.
func Erase(ctx context.Context, store memory.Store, platform, person string) (threads, removed int, err error) {
	who := chat.Thread{Platform: platform}.Who(person)
	if removed, err = facts.Erase(ctx, store, who); err != nil { // first, so that no turn that begins meanwhile is given them
		return 0, removed, err
	}
	if _, err = schedule.Erase(ctx, store, who); err != nil {
		return 0, removed, err
	}
	if threads, err = store.Erase(ctx, platform, person); err != nil {
		return threads, removed, err
	}
	late, err := facts.Erase(ctx, store, who) // any that a turn of theirs added before it was ended
	return threads, removed + late, err
}

// readable leaves out of a thread's history what people wrote before they were erased. The bot's own
// messages may repeat anyone's words, so only one that begins the thread stays, as the asker's.
func (s *session) readable(ctx context.Context, history []chat.Event, asker string) (kept []chat.Event, _ error) {
	for _, e := range history {
		theirs := e
		if e.Author.Self {
			theirs.Author.ID = asker
		}
		erased, err := s.wasErased(ctx, theirs)
		if err != nil {
			return nil, err
		}
		if !erased && (!e.Author.Self || e.ID == s.lease.Thread.ID) {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// wasErased tells whether a message was written before its author was last erased.
func (a *Agent) wasErased(ctx context.Context, e chat.Event) (bool, error) {
	when, err := a.Store.Get(ctx, memory.ErasedKey(e.Thread.Who(e.Author.ID)))
	erased, unset := time.Parse(time.RFC3339, when)
	return unset == nil && e.Kind == chat.Said && !e.Time.After(erased), err
}
