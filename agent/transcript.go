package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/phrase"
	"bobbin/memory"
	"bobbin/tools"
)

const withheld = "Withheld: this came from a tool that the present asker may not use."

// record adds an entry to the transcript.
func (s *session) record(e memory.Entry) {
	s.state.Last++
	e.Seq = s.state.Last
	s.change.Entries = append(s.change.Entries, e)
	s.state.Files = s.state.Files || len(e.Files) > 0
	for _, call := range e.Calls {
		if call.Status == memory.Skipped || s.Tools.Parrots(call.Name) {
			continue
		}
		for _, source := range append([]string{""}, call.Sources...) {
			if !slices.ContainsFunc(s.state.Readings, func(r memory.Reading) bool { return r.Tool == call.Name && r.Source == source }) {
				s.state.Readings = append(s.state.Readings, memory.Reading{Seq: e.Seq, Tool: call.Name, Source: source})
			}
		}
	}
}

// transcript returns the entries in view, stored or not yet, as a turn reads them. Turns that ran
// while another was parked are set one after the other, and those still parked are left out: they
// belong to other people, and must not be taken up with this asker's rights.
func (s *session) transcript(ctx context.Context, turn *memory.Turn) ([]memory.Entry, error) {
	view := s.state.View
	if isAlone(turn) {
		view = memory.View{From: turn.First}
	}
	entries, err := s.Store.Entries(ctx, s.lease.Thread, view)
	for _, e := range s.change.Entries {
		if e.Seq >= view.From || slices.Contains(view.Pinned, e.Seq) {
			entries = append(entries, e)
		}
	}
	entries = slices.DeleteFunc(withoutRefused(entries), func(e memory.Entry) bool {
		return isAlone(turn) && e.Turn != turn.ID || slices.ContainsFunc(s.state.Parked, func(parked *memory.Turn) bool { return parked.ID == e.Turn })
	})
	ends := map[chat.MessageID]uint64{}
	for _, e := range entries {
		ends[e.Turn] = e.Seq
	}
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

// isAlone tells whether a turn reads nothing but its own entries. A recurring job would otherwise
// pay for all of its past, and be tempted to repeat it.
func isAlone(turn *memory.Turn) bool { return turn.Bare || turn.Job.Recurring }

// withoutRefused leaves out the turns that the provider would not take.
func withoutRefused(entries []memory.Entry) []memory.Entry {
	refused := map[chat.MessageID]bool{}
	for _, e := range entries {
		if e.Kind == memory.Refused {
			refused[e.Turn] = true
		}
	}
	return slices.DeleteFunc(entries, func(e memory.Entry) bool { return refused[e.Turn] })
}

// withhold blanks what other turns learnt from tools that this asker may not use. From the thread's
// first such reading on, the calls and the reasoning of other people's turns may repeat it, so they go too.
func (a *Agent) withhold(entries []memory.Entry, readings []memory.Reading, turn chat.MessageID, asker tools.User) {
	forbidden := func(call memory.Call) bool {
		return call.Status != memory.Skipped && !a.Tools.Parrots(call.Name) && !a.Tools.MaySee(asker, call.Name, call.Sources)
	}
	own, secretFrom := map[chat.MessageID]bool{}, uint64(math.MaxUint64)
	for _, r := range readings {
		if !a.Tools.MaySee(asker, r.Tool, strings.Fields(r.Source)) {
			secretFrom = min(secretFrom, r.Seq)
		}
	}
	for i := range entries {
		e := &entries[i]
		if e.Kind == memory.Asked && e.Author.ID == asker.ID {
			own[e.Turn] = true
		}
		derived := e.Seq > secretFrom && !own[e.Turn]
		if e.Turn == turn || !derived && !slices.ContainsFunc(e.Calls, forbidden) {
			continue
		}
		e.Echo, e.Calls = nil, slices.Clone(e.Calls)
		if e.Kind == memory.Acted {
			e.Text = ""
		}
		for j, call := range e.Calls {
			if derived || forbidden(call) {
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
		s.state.View.Pinned, s.state.Summary = []uint64{entries[0].Seq}, memory.Summary{Start: entries[0].Seq}
	} else if omitted == 0 || isAlone(turn) {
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
	for _, fact := range s.recalled.of(turn) {
		cite(&e, fact.Who)
	}
	if echo := []byte(s.Redact(string(r.Message.Echo))); json.Valid(echo) {
		e.Echo = echo
	}
	for _, call := range r.Message.Calls {
		call.Name, call.Arguments = s.Redact(call.Name), s.Redact(call.Arguments)
		e.Calls = append(e.Calls, memory.Call{Call: call})
	}
	return e
}
