package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
	"bobbin/internal/reply"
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
	return s.state.Turn == nil && len(s.inputs) > 0 && len(s.state.Outbox.Posts) == 0
}

// begin attends to the first waiting input. A question within its asker's limits becomes the turn.
func (s *session) begin(ctx context.Context) error {
	in := s.inputs[0]
	switch in.Kind {
	case memory.Context:
		if s.take(is(in)); s.state.Briefed { // else it will be read with the thread's history
			s.record(s.heard(ctx, in))
		}
		return nil
	case memory.Reset:
		s.take(is(in))
		return s.reset(ctx, in.Event)
	}
	if ok, err := s.admit(ctx, in.Event); !ok {
		s.take(is(in))
		return err
	}
	s.state.Turn = &memory.Turn{
		ID: in.Event.ID, Asker: in.Event.Author, Began: time.Now(),
		Questions: []chat.Question{questionOf(in.Event)}, Recovered: in.Seq <= s.doubted,
	}
	return nil
}

// resume makes a turn safe to go on with after a crash.
func (s *session) resume(ctx context.Context, turn *memory.Turn) error {
	if turn.Resumes >= maxResumes {
		s.log.Error("gave up on a turn that was resumed again and again without progress", "turn", turn.ID)
		s.end(turn, phrase.Broken.For(turn.Questions[0].Topic))
		return nil
	}
	turn.Recovered, turn.Resumes = false, turn.Resumes+1
	if turn.Step != nil {
		abandonWrites(turn.Step)
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	if q := turn.Questions[0]; s.speaker.Deleted(ctx, s.lease.Thread, q) {
		return s.forget(ctx, q.ID)
	}
	return nil
}

// answer ends a turn with the model's text.
func (s *session) answer(turn *memory.Turn, e memory.Entry, truncated bool) {
	q := turn.Questions[len(turn.Questions)-1]
	if strings.TrimSpace(e.Text) == "" {
		s.end(turn, phrase.ModelEmpty.For(q.Topic))
		return
	}
	if len(e.Calls) > 0 { // made although no tool was offered
		e.Calls, e.Echo = nil, nil
	}
	e.Kind = memory.Answered
	s.record(e)

	var notes []string
	if truncated {
		notes = append(notes, phrase.CutShort.For(q.Topic))
	}
	for _, step := range turn.Steps {
		for _, call := range step.Calls {
			if call.Credit != "" && !slices.Contains(notes, call.Credit) {
				notes = append(notes, call.Credit)
			}
		}
	}
	s.say(turn.ID, q, chat.Answer, e.Text, notes...)
	s.close(turn, "answered", false)
}

// fail ends a turn that the model could not finish.
func (s *session) fail(turn *memory.Turn, failure *llm.Error) {
	s.log.Error("the model failed", "turn", turn.ID, "error", failure)
	s.end(turn, excuses[failure.Cause].For(turn.Questions[0].Topic))
}

// end ends a turn without an answer. The notice is posted, and tells the model too, unless it is empty.
func (s *session) end(turn *memory.Turn, notice string) {
	unread := s.take(func(in memory.Input) bool { return in.Kind == memory.Question && in.Event.ID == turn.ID })
	if turn.Step != nil {
		s.closeStep(turn)
	}
	if notice != "" {
		s.say(turn.ID, turn.Questions[0], chat.Notice, notice)
		if len(unread) == 0 {
			s.record(memory.Entry{Kind: memory.Ended, Turn: turn.ID, Time: time.Now(), Text: notice})
		}
	}
	s.close(turn, "ended without an answer", notice == "")
}

func (s *session) close(turn *memory.Turn, outcome string, silent bool) {
	took := time.Since(turn.Began)
	s.card(turn).End(reply.Summary(turn.Steps, took), silent)
	s.state.Turn = nil
	s.dismiss()
	s.log.Info(outcome, "turn", turn.ID, "tool_steps", len(turn.Steps), "took", took.Round(time.Millisecond))
}

func questionOf(e chat.Event) chat.Question {
	return chat.Question{ID: e.ID, Topic: markdown.Head(e.Text, topicLength)}
}

func is(in memory.Input) func(memory.Input) bool {
	return func(other memory.Input) bool { return other.Seq == in.Seq }
}
