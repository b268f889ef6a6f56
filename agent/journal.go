package agent

import (
	"encoding/json"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/memory"
)

// setValue has the next commit store a record that belongs to no thread.
func setValue[T any](s *session, key string, record T) {
	if s.change.Values == nil {
		s.change.Values = map[string]string{}
	}
	data, _ := json.Marshal(record) // ours hold nothing that JSON cannot
	s.change.Values[key] = string(data)
}

// noteMessage records what became of a message, so that nobody need read a log to learn it.
func (s *session) noteMessage(id chat.MessageID, m journal.Message) {
	if id == "" {
		return
	}
	m.Thread = s.lease.Thread
	setValue(s, journal.MessageKey(m.Thread.Platform, id, time.Now()), m)
}

func (s *session) noteRule(e chat.Event, why journal.Rule) {
	if e.Kind == chat.Said {
		s.noteMessage(e.ID, journal.Message{Rule: why})
	}
}

// ruleFor returns why a message was not taken as a question.
func ruleFor(e chat.Event, otherwise journal.Rule) journal.Rule {
	switch {
	case e.Author.Bot:
		return journal.ByBot
	case e.Aside && otherwise == journal.NoFloor:
		return journal.Aside
	}
	return otherwise
}

// noteTurn records a turn that has ended.
func (s *session) noteTurn(turn *memory.Turn, outcome journal.Outcome) {
	record := journal.Turn{
		Thread: s.lease.Thread, ID: turn.ID, First: turn.First, Asker: turn.Asker.ID,
		Ended: time.Now().UTC(), Waited: max(0, time.Since(turn.Asked)), Outcome: outcome, Usage: turn.Usage,
	}
	for _, step := range turn.Steps {
		for _, call := range step.Calls {
			if call.Status == memory.Done || call.Status == memory.Failed {
				record.Tools = append(record.Tools, journal.Use{Tool: call.Name, Failed: call.Status == memory.Failed})
			}
		}
	}
	setValue(s, record.Key(), record)
	for _, q := range turn.Questions {
		s.noteMessage(q.ID, journal.Message{Turn: turn.ID, Record: record.Key()})
	}
	s.Live.Ended(record)
	s.log.Info("a turn ended", "turn", turn.ID, "outcome", outcome, "tool_steps", len(turn.Steps),
		"tokens", turn.Usage.Total(), "took", time.Since(turn.Began).Round(time.Millisecond))
}
