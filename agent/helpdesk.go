package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/docs"
	"bobbin/internal/journal"
	"bobbin/internal/phrase"
	"bobbin/memory"
	"bobbin/tools"
)

const (
	// restOfQuestion is how long the bot waits for more of a question that it was not asked.
	restOfQuestion = 4 * time.Second
	// staleQuestion is the age from which a person may have answered one unheard.
	staleQuestion = restOfQuestion + time.Second

	pingsPerHour = 3 // on one person's account

	solvedAction, humanAction = "solved", "human"

	helpPrompt = `
This is a help channel. Search the documents first, and answer from them alone, with their links. If they do not cover the question, call ` +
		tools.CallModerators + ` and say so. Do not guess.`
)

func unprompted(e chat.Event) bool { return e.Unasked || !e.Addressed }

// holdsBack returns the rule by which the bot leaves a question in a help channel to people, if
// there is one. It holds the inbox, and fails with errInterrupted, while it is too early to say.
func (s *session) holdsBack(ctx context.Context, e chat.Event, author rights) (journal.Rule, error) {
	switch ready := e.Time.Add(restOfQuestion); {
	case !author.profile.Help || e.Job.ID != "" || e.Thread.ID == "":
		return "", nil
	case e.Unasked && !author.Moderator && time.Now().Before(ready):
		s.held = ready
		return "", errInterrupted
	case s.state.Help == nil:
		s.state.Help = &memory.Help{Since: time.Now().UTC(), Asker: author.ID, Turn: e.ID, First: s.state.Last + 1, Hushed: author.Moderator}
	}
	if err := s.noticeModerators(ctx); err != nil {
		return "", err
	}
	if s.state.Help.Hushed && unprompted(e) {
		return journal.Moderated, nil
	}
	if !unprompted(e) || time.Since(e.Time) < staleQuestion {
		return "", nil
	}
	history, err := s.platform.History(ctx, s.lease.Thread, "", historyLimit)
	if wait := time.Since(s.state.Help.Since); chat.Passing(err) && wait < time.Hour {
		s.held = time.Now().Add(max(chat.Classify(err).RetryAfter, lookupRetry, wait/4))
		return "", errInterrupted
	}
	if slices.ContainsFunc(history, func(m chat.Event) bool { return !m.Author.Bot && m.Author.ID != author.ID && m.Time.After(e.Time) }) {
		return journal.Handled, nil
	}
	return "", nil
}

// noticeModerators hushes the bot in a help thread if a moderator, other than its asker, has written.
func (s *session) noticeModerators(ctx context.Context) error {
	help := s.state.Help
	for _, in := range s.inputs {
		if e := in.Event; help != nil && !help.Hushed && in.Seq > s.vetted && e.Kind == chat.Said && !e.Author.Bot && e.Author.ID != help.Asker {
			author, err := s.author(ctx, in)
			if err != nil {
				return err
			}
			help.Hushed, s.vetted = author.Moderator, in.Seq
		}
	}
	return nil
}

// yields tells whether a turn that nobody asked for must keep its answer, since a moderator has
// written while the model was thinking.
func (s *session) yields(ctx context.Context, turn *memory.Turn) bool {
	return s.state.Help != nil && s.refresh(ctx) == nil && s.noticeModerators(ctx) == nil && s.state.Help.Hushed && turn.Unprompted
}

// wayOut returns a button for the notice of a failed turn in a help thread.
func (s *session) wayOut(turn *memory.Turn, outcome journal.Outcome) []chat.Button {
	if s.state.Help == nil || outcome != journal.Failed || turn.Job.ID != "" {
		return nil
	}
	return buttonsFor(turn)[1:]
}

func buttonsFor(turn *memory.Turn) []chat.Button {
	value := strings.Join([]string{string(turn.ID), turn.Asker.ID, phrase.Sample(turn.Questions[0].Topic)}, "/")
	return []chat.Button{{Label: "Solved", Action: solvedAction, Value: value}, {Label: "Get a human", Action: humanAction, Value: value}}
}

// helpButtons returns the buttons for a turn's answer, which has them only in a help thread.
func (s *session) helpButtons(turn *memory.Turn, asker rights) []chat.Button {
	if s.state.Help == nil || !asker.profile.Help || asker.Moderator || turn.Job.ID != "" {
		return nil
	}
	return buttonsFor(turn)
}

// followUpHelp records an answer in a help thread, and calls the moderators if the documents did
// not cover the question: because the model says so, or because no search found anything.
func (s *session) followUpHelp(ctx context.Context, turn *memory.Turn, asker rights) {
	if s.helpButtons(turn, asker) == nil {
		return
	}
	if turn.Uncovered || turn.Searched && !turn.Found {
		if help := s.state.Help; !help.Uncovered {
			help.Uncovered, help.Turn, help.First = true, turn.ID, turn.First
		}
		if !s.state.Help.Hushed { // else one is there already
			s.callModerators(ctx, asker, turn.Questions[0].Topic)
		}
	}
	s.noteHelp()
}

// noteCoverage keeps what a tool's result says of whether the documents cover a turn's question.
func noteCoverage(turn *memory.Turn, call memory.Call) {
	switch {
	case call.Status != memory.Done:
	case call.Name == tools.CallModerators:
		turn.Uncovered = true
	case call.Name == "search_docs":
		turn.Searched, turn.Found = true, turn.Found || !strings.HasPrefix(call.Result, docs.NothingFound)
	}
}

// callModerators pings the configured moderators, once in a thread. Nothing of the model's is in it.
// Past a few calls by one person it only posts the line, so that nobody can flood them.
func (s *session) callModerators(ctx context.Context, by rights, sample string) {
	help := s.state.Help
	if help.Called {
		return
	}
	help.Called = true
	m := chat.Message{Key: "moderators", Kind: chat.Notice, Text: phrase.CallingModerators.For(sample), Literal: true, Question: chat.Question{ID: s.lease.Thread.ID}}
	hold := s.perMinute("pings", by.Person, time.Now(), pingsPerHour)
	hold.Until = hold.At.Add(time.Hour)
	if refusal, _ := s.spend(ctx, hold); refusal == nil { // a store that fails here fails the commit too
		m.Ping = by.profile.Moderators.Strings()
	}
	s.post(memory.Post{}, []chat.Message{m})
}

// pressHelp acts on Solved or Get a human, pressed by the answer's asker, the thread's or a moderator.
func (s *session) pressHelp(ctx context.Context, e chat.Event, by rights) {
	help, parts := s.state.Help, strings.Split(e.Button.Value, "/")
	if help == nil || len(parts) != 3 || !by.mayAsk || !by.profile.Help ||
		by.ID != parts[1] && !by.Moderator && !slices.Contains(s.state.Founders, by.ID) {
		return
	}
	sample := parts[2]
	if e.Button.Action == humanAction {
		help.Solved = false
		s.callModerators(ctx, by, sample)
	} else if help.Solved = true; !help.Thanked {
		help.Thanked = true
		s.say("solved", chat.Question{ID: s.lease.Thread.ID}, phrase.Solved.For(sample))
	}
	s.noteHelp()
}

func (s *session) noteHelp() {
	help, thread := s.state.Help, s.lease.Thread
	setValue(s, memory.LogKey(journal.HelpKind, help.Since, thread.Key()), journal.Help{
		Thread: thread, Began: help.Since, Turn: help.Turn, First: help.First, Solved: help.Solved, Called: help.Called, Uncovered: help.Uncovered,
	})
}
