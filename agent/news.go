package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/pace"
	"bobbin/memory"
)

const (
	// historyLimit is how many messages the bot reads of a thread that it is called into.
	historyLimit = 200
	historyTries = 4
	unreadNote   = "The earlier messages of this thread could not be read."
)

var readRetry = pace.Backoff{First: time.Second, Max: 10 * time.Second}

// hasNews tells whether the asker has said something that the turn can take in now.
func (s *session) hasNews(turn *memory.Turn) bool { return turn.Step == nil && s.lastNews(turn) > 0 }

// lastNews returns the last of the asker's waiting questions that no reset stands before.
func (s *session) lastNews(turn *memory.Turn) (seq uint64) {
	for _, in := range s.inputs {
		if in.Kind == memory.Reset {
			break
		}
		if s.joins(in, turn) {
			seq = in.Seq
		}
	}
	return seq
}

// takeIn moves the asker's waiting messages, and what was said between them, into the transcript.
// Other people's questions stay behind for turns of their own.
func (s *session) takeIn(ctx context.Context, turn *memory.Turn) error {
	s.show(ctx, turn)
	first := len(s.state.View.Pinned) == 0 && turn.Job.ID == ""
	if !s.state.Briefed {
		if err := s.brief(ctx, turn); err != nil || !s.state.Briefed {
			return err
		}
	}
	if s.noticeModerators(ctx) != nil {
		turn.Wake = s.held
		return errInterrupted
	}
	last := s.lastNews(turn)
	for _, in := range s.take(func(in memory.Input) bool {
		return in.Seq <= last && (in.Kind == memory.Context || s.joins(in, turn))
	}) {
		e := s.heard(ctx, in)
		if in.Kind == memory.Context {
			s.noteRule(in.Event, ruleFor(in.Event, journal.NoFloor))
			s.record(e)
			continue
		}
		e.Author.Zone = cmp.Or(e.Author.Zone, s.Config.Agent.TimeZone)
		e.Kind, e.Turn, e.Time = memory.Asked, turn.ID, e.Time.In(s.zone(ctx, e.Author.Zone))
		s.record(e)
		if turn.Asker = e.Author; e.Message != turn.ID {
			s.noteMessage(e.Message, journal.Message{Turn: turn.ID})
			turn.Questions = append(turn.Questions, questionOf(in.Event))
		}
		if first {
			s.found(e.Author)
			first = false
		}
	}
	return nil
}

// brief reads what was said in the thread before the bot was called. If that fails it puts the turn
// off, and in the end goes on without, since a late or partial answer beats none.
func (s *session) brief(ctx context.Context, turn *memory.Turn) error {
	thread := s.lease.Thread
	if thread.ID == "" || thread.ID == turn.ID {
		s.state.Briefed = true
		return nil
	}
	var history []chat.Event
	var failure error
	if err := s.during(ctx, func(ctx context.Context) error {
		history, failure = s.platform.History(ctx, thread, turn.ID, historyLimit)
		return nil
	}); err != nil {
		return err
	}
	if failure != nil {
		if turn.Failures++; turn.Failures < historyTries && chat.Passing(failure) {
			turn.Wake = time.Now().Add(max(chat.Classify(failure).RetryAfter, readRetry.After(turn.Failures)))
			return nil
		}
		s.log.Warn("could not read the thread's earlier messages", "error", failure)
		s.record(memory.Entry{Kind: memory.Overheard, Time: time.Now(), Text: unreadNote})
	}
	history, err := s.readable(ctx, history, turn.Asker.ID)
	if err != nil {
		return err
	}
	for _, e := range history {
		entry := s.entryFrom(e)
		if e.Author.Self {
			cite(&entry, thread.Who(turn.Asker.ID))
		}
		if s.record(entry); e.ID == thread.ID {
			s.found(e.Author)
		}
	}
	s.state.Briefed, turn.Retry = true, memory.Retry{}
	return nil
}

// found pins the latest entry as one that says what the thread is about.
func (s *session) found(author chat.Person) {
	s.state.View.Pinned = append(s.state.View.Pinned, s.state.Last)
	if s.state.View.From == 0 && len(s.state.Founders) < 2 && !slices.Contains(s.state.Founders, author.ID) { // a reset makes no new founder
		s.state.Founders = append(s.state.Founders, author.ID)
	}
}

// heard returns a waiting message as an entry, with its names looked up.
func (s *session) heard(ctx context.Context, in memory.Input) memory.Entry {
	return s.entryFrom(s.platform.Resolve(ctx, in.Event))
}

func (s *session) entryFrom(e chat.Event) memory.Entry {
	return memory.Entry{
		Kind: memory.Overheard, Time: e.Time, Text: s.Redact(strings.TrimSpace(e.Title + "\n" + e.Text)), Message: e.ID, Author: e.Author, Files: e.Files,
		Scheduled: e.Job.ID != "",
	}
}

// joins tells whether an input is a question for a turn: its own, or a further one by its asker.
// A job's turn is alone with its question, and a hushed bot takes only mentions.
func (s *session) joins(in memory.Input, turn *memory.Turn) bool {
	e := in.Event
	hushed := s.state.Help != nil && s.state.Help.Hushed && !e.Addressed
	return in.Kind == memory.Question &&
		(e.ID == turn.ID || e.Author.ID == turn.Asker.ID && e.Job.ID == "" && turn.Job.ID == "" && !hushed)
}

// zone returns a named time zone, or UTC if there is no such zone.
func (a *Agent) zone(ctx context.Context, name string) *time.Location {
	zone, err := a.zones.Load(ctx, name, func() (*time.Location, error) { return time.LoadLocation(name) })
	if err != nil {
		return time.UTC
	}
	return zone
}
