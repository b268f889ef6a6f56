package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

const withheld = "Withheld: this came from a tool that the present asker may not use."

// record adds an entry to the transcript.
func (s *session) record(e memory.Entry) {
	s.state.Last++
	e.Seq = s.state.Last
	s.change.Entries = append(s.change.Entries, e)
}

// transcript returns the entries in view, stored or not yet, as a turn reads them. Turns that ran
// while another was parked are set one after the other, and those still parked are left out: they
// belong to other people, and must not be taken up with this asker's rights.
func (s *session) transcript(ctx context.Context, turn *memory.Turn) ([]memory.Entry, error) {
	view := s.state.View
	entries, err := s.Store.Entries(ctx, s.lease.Thread, view)
	for _, e := range s.change.Entries {
		if e.Seq >= view.From || slices.Contains(view.Pinned, e.Seq) {
			entries = append(entries, e)
		}
	}
	ends, hidden := map[chat.MessageID]uint64{}, map[chat.MessageID]bool{}
	for _, e := range entries {
		if ends[e.Turn] = e.Seq; e.Kind == memory.Refused {
			hidden[e.Turn] = true
		}
	}
	for _, parked := range s.state.Parked {
		hidden[parked.ID] = true
	}
	entries = slices.DeleteFunc(entries, func(e memory.Entry) bool { return hidden[e.Turn] || turn.Bare && e.Turn != turn.ID })
	ends[turn.ID] = math.MaxUint64
	place := func(e memory.Entry) uint64 {
		if e.Turn == "" {
			return e.Seq
		}
		return ends[e.Turn]
	}
	slices.SortStableFunc(entries, func(a, b memory.Entry) int { return cmp.Compare(place(a), place(b)) })
	return entries, err
}

// withhold blanks what other turns learnt from tools that this asker may not use. A turn's later
// calls and its reasoning may repeat that, so they go too.
func withhold(entries []memory.Entry, turn chat.MessageID, offered []llm.Tool) {
	forbidden := func(call memory.Call) bool {
		return call.Status != memory.Skipped && !slices.ContainsFunc(offered, func(t llm.Tool) bool { return t.Name == call.Name })
	}
	tainted := map[chat.MessageID]bool{}
	for i := range entries {
		e := &entries[i]
		if e.Turn == turn {
			continue
		}
		afterSecret := tainted[e.Turn]
		if !afterSecret && !slices.ContainsFunc(e.Calls, forbidden) {
			continue
		}
		tainted[e.Turn], e.Echo, e.Calls = true, nil, slices.Clone(e.Calls)
		if e.Kind == memory.Acted {
			e.Text = ""
		}
		for j, call := range e.Calls {
			if afterSecret || forbidden(call) {
				e.Calls[j].Arguments, e.Calls[j].Result = "{}", withheld
			}
		}
	}
}

// pinned tells whether an entry stays in a request whose history is cut.
func (s *session) pinned(turn *memory.Turn, e memory.Entry) bool {
	return e.Kind == memory.Asked && e.Turn == turn.ID || slices.Contains(s.state.View.Pinned, e.Seq)
}

// slideWindow takes out of view the oldest entries, which no longer fit, or all that a bare turn did
// without. It leaves every open turn's own.
func (s *session) slideWindow(turn *memory.Turn, entries []memory.Entry, omitted int) {
	if turn.Bare {
		note(turn, phrase.Forgot.For(turn.Questions[0].Topic))
		s.state.View.Pinned = []uint64{entries[0].Seq}
	} else if omitted == 0 {
		return
	}
	from := s.state.Last + 1
	for _, e := range entries {
		if s.pinned(turn, e) {
			continue
		}
		if omitted--; omitted < 0 {
			from = min(from, e.Seq)
		}
	}
	for _, e := range entries {
		if e.Turn == turn.ID {
			from = min(from, e.Seq)
		}
	}
	for _, parked := range s.state.Parked {
		from = min(from, parked.First)
	}
	s.state.View.From = max(s.state.View.From, from)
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
