package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
	"bobbin/internal/reply"
	"bobbin/internal/schedule"
	"bobbin/memory"
)

const (
	// maxResumes is how often a turn may be resumed without progress. It may be what kills the process.
	maxResumes  = 10
	topicLength = 100
)

var excuses = map[llm.Cause]phrase.Phrase{
	llm.Unavailable:   phrase.ModelDown,
	llm.Misconfigured: phrase.ModelMisconfigured,
	llm.NoCredit:      phrase.ModelNoCredit,
	llm.TooLong:       phrase.ModelTooLong,
	llm.Filtered:      phrase.ModelFiltered,
	llm.Empty:         phrase.ModelEmpty,
}

func (s *session) mayBegin() bool {
	return s.state.Turn == nil && len(s.state.Outbox.Posts) == 0 &&
		(len(s.inputs) > 0 && !s.isHeld() || slices.ContainsFunc(s.state.Parked, s.mayUnpark))
}

// begin takes up a parked turn whose wait is over, or else attends to the first waiting input.
// A question from someone who may ask, and is within their limits, becomes the turn.
func (s *session) begin(ctx context.Context) error {
	if i := slices.IndexFunc(s.state.Parked, s.mayUnpark); i >= 0 {
		s.unpark(s.state.Parked[i])
		return nil
	}
	if err := s.noticeModerators(ctx); err != nil {
		return err
	}
	in := s.inputs[0]
	if in.Kind == memory.Context {
		s.overhear(ctx, in, ruleFor(in.Event, journal.NoFloor))
		return nil
	}
	if obsolete, err := s.isObsolete(ctx, in); err != nil {
		return err
	} else if obsolete {
		s.take(is(in))
		return nil
	}
	author, err := s.author(ctx, in)
	if err != nil {
		return err
	}
	if in.Kind == memory.Reset {
		s.take(is(in))
		s.noteRule(in.Event, journal.Command)
		return s.reset(ctx, in.Event, author)
	}
	if rule, err := s.holdsBack(ctx, in.Event, author); err != nil {
		return err
	} else if rule != "" {
		s.overhear(ctx, in, rule)
		return nil
	}
	if ok, err := s.admit(ctx, in.Event, author); !ok {
		s.take(is(in))
		if s.reportJob(in.Event.Job, in.Event.ID, false); author.mayAsk {
			s.remindAnyway(in.Event.Job, in.Event.ID, in.Event.Author, questionOf(in.Event))
		}
		return err
	}
	s.open(in, author)
	return nil
}

// overhear keeps a message as context.
func (s *session) overhear(ctx context.Context, in memory.Input, why journal.Rule) {
	s.noteRule(in.Event, why)
	if s.take(is(in)); s.state.Briefed { // else it will be read with the thread's history
		s.record(s.heard(ctx, in))
	}
}

// open makes a question the turn. The question stays in the inbox until the turn takes it in.
func (s *session) open(in memory.Input, asker rights) {
	e := in.Event
	s.state.Turn = &memory.Turn{
		ID: e.ID, Asker: e.Author, Job: e.Job, Unprompted: unprompted(e), Asked: e.Time, Began: time.Now(), First: s.state.Last + 1,
		Shows: string(asker.profile.Thinking), Questions: []chat.Question{questionOf(e)}, Recovered: in.Seq <= s.doubted,
	}
	if e.Job.ID != "" { // nobody is waiting for it, and nothing before it is left to read
		s.state.Turn.Quiet, s.state.Briefed = true, true
		return
	}
	if e.Time.After(s.state.Asked) {
		s.state.Asked = e.Time
	}
	s.noteMessage(e.ID, journal.Message{Turn: e.ID})
}

// resume makes a turn safe to go on with after a crash.
func (s *session) resume(ctx context.Context, turn *memory.Turn) error {
	if turn.Resumes >= maxResumes {
		s.log.Error("gave up on a turn that was resumed again and again without progress", "turn", turn.ID)
		s.end(turn, journal.Failed, phrase.Broken.For(turn.Questions[0].Topic))
		return nil
	}
	turn.Recovered, turn.Resumes = false, turn.Resumes+1
	if turn.Step != nil {
		abandonWrites(turn.Step)
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	q, deleted := turn.Questions[0], false
	err := s.during(ctx, func(ctx context.Context) error {
		deleted = q.ID != "" && s.speaker.Deleted(ctx, s.lease.Thread, q)
		return nil
	})
	if err != nil || !deleted {
		return err
	}
	return s.forget(ctx, q.ID)
}

// answer ends a turn with the model's text.
func (s *session) answer(ctx context.Context, turn *memory.Turn, asker rights, e memory.Entry, r llm.Reply) {
	if s.yields(ctx, turn) {
		s.end(turn, journal.Withdrawn, "")
		return
	}
	q := turn.Questions[0]
	if len(e.Calls) > 0 { // made although no tool was offered, so the text is at best half an answer
		if e.Calls, e.Echo = nil, nil; strings.TrimSpace(e.Text) == "" {
			s.end(turn, journal.Failed, phrase.OutOfSteps.For(q.Topic))
			return
		}
		note(turn, "("+phrase.OutOfSteps.For(q.Topic)+")")
	}
	if r.Truncated {
		note(turn, phrase.CutShort.For(q.Topic))
	}
	if r.Blind && turn.Pictures {
		note(turn, phrase.Unseen.For(q.Topic))
	}
	e.Kind, e.Notes = memory.Answered, turn.Notes
	s.record(e)
	m := chat.Message{Kind: chat.Answer, Text: e.Text, Buttons: s.helpButtons(turn, asker)}
	s.post(memory.Post{Others: turn.Questions[1:], Job: turn.Job}, s.compose(turn, m, turn.Notes...))
	s.followUpHelp(ctx, turn, asker)
	s.close(turn, journal.Answered, false)
}

// note adds a line to go under the turn's answer, once.
func note(turn *memory.Turn, text string) {
	if text != "" && !slices.Contains(turn.Notes, text) {
		turn.Notes = append(turn.Notes, text)
	}
}

// fail deals with a request that failed for good. Where the provider objects to what it was sent,
// the turn is tried once without the history, and whichever is to blame is never sent again: so no
// message can break a thread.
func (s *session) fail(turn *memory.Turn, failure *llm.Error, sent []memory.Entry) {
	s.log.Error("the model failed", "turn", turn.ID, "error", failure)
	if failure.OfRequest && !turn.Bare && slices.ContainsFunc(sent, func(e memory.Entry) bool { return e.Turn != turn.ID }) {
		turn.Bare = true
		return
	}
	s.end(turn, journal.Failed, excuses[failure.Cause].For(turn.Questions[0].Topic))
	s.change.Entries[len(s.change.Entries)-1].Cause = s.Redact(failure.Error())
	if failure.OfRequest {
		s.record(memory.Entry{Kind: memory.Refused, Turn: turn.ID, Time: time.Now()})
		s.state.View.Pinned = slices.DeleteFunc(s.state.View.Pinned, func(seq uint64) bool { return seq >= turn.First })
	}
}

// end ends a turn without an answer. The notice is posted, and tells the model too, unless it is empty.
func (s *session) end(turn *memory.Turn, outcome journal.Outcome, notice string) {
	unread := s.take(func(in memory.Input) bool { return in.Kind == memory.Question && in.Event.ID == turn.ID })
	if turn.Step != nil {
		s.closeStep(turn)
	}
	if notice != "" {
		if hasWritten(turn) {
			notice += " " + phrase.Written.For(turn.Questions[0].Topic)
		}
		s.post(memory.Post{}, s.compose(turn, chat.Message{Kind: chat.Notice, Text: notice, Buttons: s.wayOut(turn, outcome)}))
		if len(unread) == 0 {
			s.record(memory.Entry{Kind: memory.Ended, Turn: turn.ID, Time: time.Now(), Text: notice})
		}
	}
	s.close(turn, outcome, notice == "")
	if outcome != journal.Stopped {
		s.reportJob(turn.Job, turn.ID, false)
		s.remindAnyway(turn.Job, turn.ID, turn.Asker, turn.Questions[0])
	}
}

// compose returns the messages that end a turn. A reminder's answer pings its owner.
func (s *session) compose(turn *memory.Turn, m chat.Message, notes ...string) []chat.Message {
	m.Key, m.Question = string(turn.ID)+"-"+string(m.Kind), turn.Questions[0]
	messages := s.speaker.Compose(m, notes...)
	if turn.Job.ID != "" && !turn.Job.Recurring && m.Kind == chat.Answer && len(messages) > 0 {
		messages[0].Ping = []string{"user:" + turn.Asker.ID}
	}
	return messages
}

func (s *session) close(turn *memory.Turn, outcome journal.Outcome, silent bool) {
	s.card(turn).End(reply.Summary(turn.Steps, time.Since(turn.Began)), silent && turn.Job.ID == "")
	s.setAside(turn)
	s.noteTurn(turn, outcome)
}

// setAside makes a turn neither the running one nor a parked one.
func (s *session) setAside(turn *memory.Turn) {
	s.state.Parked = slices.DeleteFunc(s.state.Parked, func(other *memory.Turn) bool { return other == turn })
	if s.state.Turn == turn {
		s.state.Turn = nil
		s.dismiss()
	}
}

func questionOf(e chat.Event) chat.Question {
	q := chat.Question{ID: e.ID, Topic: markdown.Head(cmp.Or(e.Text, e.Title), topicLength)}
	switch {
	case e.Job.ID != "": // the platform has no such message
		q = chat.Question{Topic: schedule.TextOf(e)}
	case e.Unasked: // it may be the rest of a question, and stand outside its thread
		q.ID = e.Thread.ID
	}
	return q
}

func is(in memory.Input) func(memory.Input) bool {
	return func(other memory.Input) bool { return other.Seq == in.Seq }
}
