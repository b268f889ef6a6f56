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

	solvedAction, humanAction = "solved", "human"

	helpPrompt = `
This is a help channel. Search the documents first, and answer from them alone, with their links. If they do not cover the question, call ` +
		tools.CallModerators + ` and say so. Do not guess.`
)

// volunteer makes a question of a new post in a help channel. People often write one in several
// messages, so those that follow within moments join the first one's thread.
func (in *inbox) volunteer(e chat.Event) chat.Event {
	if e.Kind != chat.Said || e.ID != e.Thread.ID || e.Addressed || e.Aside || e.Author.Bot ||
		e.Text == "" && e.Title == "" && len(e.Files) == 0 || !in.profileAt(e.Thread, e.Category).Help {
		return e
	}
	e.Addressed, e.Unasked = true, true
	key := e.Thread.Place() + "/" + e.Author.ID
	if first, ok := in.posts.Get(key); ok && e.Title == "" && !e.Time.Before(first.at) && e.Time.Sub(first.at) < restOfQuestion {
		e.Thread = first.thread
	} else {
		in.posts.Put(key, post{e.Thread, e.Time})
	}
	return e
}

// post is a person's latest question in a help channel.
type post struct {
	thread chat.Thread
	at     time.Time
}

// holdsBack returns the rule by which the bot leaves a question in a help channel to people, if
// there is one. It holds the inbox, and fails with errInterrupted, while it is too early to say.
func (s *session) holdsBack(ctx context.Context, e chat.Event, author rights) (journal.Rule, error) {
	switch ready := e.Time.Add(restOfQuestion); {
	case !author.profile.Help || e.Job.ID != "" || e.Thread.ID == "":
		return "", nil
	case e.Unasked && author.Moderator:
		return journal.Moderated, nil
	case e.Unasked && time.Now().Before(ready):
		s.held = ready
		return "", errInterrupted
	case s.state.Help == nil:
		s.state.Help = &memory.Help{Since: time.Now().UTC(), Asker: author.ID, Turn: e.ID, First: s.state.Last + 1}
	}
	if err := s.noticeModerators(ctx); err != nil {
		return "", err
	}
	if s.state.Help.Hushed && (e.Unasked || !e.Addressed) {
		return journal.Moderated, nil
	}
	if !e.Unasked || time.Since(e.Time) < staleQuestion {
		return "", nil
	}
	history, err := s.platform.History(ctx, s.lease.Thread, "", historyLimit)
	if wait := time.Since(s.state.Help.Since); passing(err) && wait < time.Hour {
		s.held = time.Now().Add(max(chat.Classify(err).RetryAfter, lookupRetry, wait/4))
		return "", errInterrupted
	}
	if slices.ContainsFunc(history, func(m chat.Event) bool { return !m.Author.Bot && m.Author.ID != author.ID }) {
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

// helpButtons returns the buttons for a turn's answer, which has them only in a help thread.
func (s *session) helpButtons(turn *memory.Turn, asker rights) []chat.Button {
	if s.state.Help == nil || !asker.profile.Help || asker.Moderator || turn.Job.ID != "" {
		return nil
	}
	value := string(turn.ID) + "/" + phrase.Sample(turn.Questions[0].Topic)
	return []chat.Button{{Label: "Solved", Action: solvedAction, Value: value}, {Label: "Get a human", Action: humanAction, Value: value}}
}

// followUpHelp records an answer in a help thread, and calls the moderators if the documents did
// not cover the question: because the model says so, or because no search found anything.
func (s *session) followUpHelp(turn *memory.Turn, asker rights) {
	if s.helpButtons(turn, asker) == nil {
		return
	}
	if turn.Uncovered || turn.Searched && !turn.Found {
		if help := s.state.Help; !help.Uncovered {
			help.Uncovered, help.Turn, help.First = true, turn.ID, turn.First
		}
		s.callModerators(asker.profile, turn.Questions[0].Topic)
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
func (s *session) callModerators(p profile, sample string) {
	if help := s.state.Help; !help.Called {
		help.Called = true
		s.post(memory.Post{}, []chat.Message{{
			Key: "moderators", Kind: chat.Notice, Text: phrase.CallingModerators.For(sample), Literal: true,
			Ping: p.Moderators.Strings(), Question: chat.Question{ID: s.lease.Thread.ID},
		}})
	}
}

// pressHelp acts on Solved or Get a human, pressed by the thread's asker or a moderator.
func (s *session) pressHelp(e chat.Event, by rights) {
	help := s.state.Help
	if help == nil || !by.mayAsk || !by.profile.Help || by.ID != help.Asker && !by.Moderator && !slices.Contains(s.state.Founders, by.ID) {
		return
	}
	_, sample, _ := strings.Cut(e.Button.Value, "/")
	if e.Button.Action == humanAction {
		help.Solved = false
		s.callModerators(by.profile, sample)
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
