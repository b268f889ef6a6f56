package agent

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"bobbin/internal/llm"
	"bobbin/memory"
)

// record adds an entry to the transcript.
func (s *session) record(e memory.Entry) {
	s.state.Last++
	e.Seq = s.state.Last
	s.change.Entries = append(s.change.Entries, e)
}

// transcript returns the entries in view, stored or not yet.
func (s *session) transcript(ctx context.Context) ([]memory.Entry, error) {
	view := s.state.View
	entries, err := s.Store.Entries(ctx, s.lease.Thread, view)
	for _, e := range s.change.Entries {
		if e.Seq >= view.From || slices.Contains(view.Pinned, e.Seq) {
			entries = append(entries, e)
		}
	}
	return entries, err
}

// pinned tells whether an entry stays in a request whose history is cut.
func (s *session) pinned(turn *memory.Turn, e memory.Entry) bool {
	return e.Kind == memory.Asked && e.Turn == turn.ID || slices.Contains(s.state.View.Pinned, e.Seq)
}

// slideWindow takes out of view the oldest entries, which no longer fit, but none of this turn's.
func (s *session) slideWindow(turn *memory.Turn, entries []memory.Entry, omitted int) {
	for _, e := range entries {
		if omitted == 0 || e.Turn == turn.ID {
			return
		}
		if !s.pinned(turn, e) {
			s.state.View.From, omitted = e.Seq+1, omitted-1
		}
	}
}

// entryOf returns the model's reply as an entry.
func (s *session) entryOf(turn *memory.Turn, r llm.Reply) memory.Entry {
	e := memory.Entry{Kind: memory.Acted, Turn: turn.ID, Time: time.Now(), Text: s.Redact(r.Message.Text), Usage: r.Usage}
	if echo := []byte(s.Redact(string(r.Message.Echo))); json.Valid(echo) {
		e.Echo = echo
	}
	for _, call := range r.Message.Calls {
		call.Name, call.Arguments = s.Redact(call.Name), s.Redact(call.Arguments)
		e.Calls = append(e.Calls, memory.Call{Call: call})
	}
	return e
}
