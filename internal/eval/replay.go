package eval

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"bobbin/agent"
	"bobbin/internal/llm"
	"bobbin/tools"
)

// replay is one case's recorded results.
type replay struct {
	results []Recorded
	tools   []string // the name of each tool that exists

	mu    sync.Mutex
	given map[int]bool // by index
}

// standIn returns what the case gets in a tool's place. A write's own code is left out altogether,
// so it needs no approval and nothing can set it off.
func (p *replay) standIn(tool tools.Tool) tools.Tool {
	p.tools = append(p.tools, tool.Name)
	switch name := tool.Name; {
	case slices.ContainsFunc(p.results, func(r Recorded) bool { return r.Tool == name }):
		tool.Run = func(_ context.Context, call tools.Call) (tools.Result, error) {
			r := p.closest(name, string(call.Arguments))
			return tools.Result{Text: r.Text, Failed: r.Failed}, nil
		}
	case tool.Writes:
		tool.Run = func(context.Context, tools.Call) (tools.Result, error) {
			return tools.Result{Text: agent.Denied, Failed: true}, nil
		}
	}
	tool.Writes = false
	return tool
}

// hollow returns a tool that does nothing, and so fails only if its arguments do not fit.
func hollow(tool tools.Tool) tools.Tool {
	tool.Writes, tool.May = false, nil
	tool.Run = func(context.Context, tools.Call) (tools.Result, error) { return tools.Result{}, nil }
	return tool
}

// closest returns the tool's result whose arguments are most like a call's, since a model seldom
// words a query the same way twice. Among equals it gives each in turn.
func (p *replay) closest(tool, arguments string) Recorded {
	p.mu.Lock()
	defer p.mu.Unlock()
	best, most := 0, -1.0
	for i, r := range p.results {
		if like := likeness(r.Arguments, arguments); r.Tool == tool && (like > most || like == most && p.given[best]) {
			best, most = i, like
		}
	}
	p.given[best] = true
	return p.results[best]
}

// likeness is the share of their words that two texts have in common.
func likeness(a, b string) float64 {
	sides := map[string]int{}
	for side, text := range []string{a, b} {
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }) {
			sides[word] |= 1 << side
		}
	}
	shared := 0
	for _, in := range sides {
		if in == 0b11 {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(sides)))
}

// prompted is a model that gives an earlier turn's recorded answer, while there is one.
type prompted struct {
	agent.Model
	answer *atomic.Pointer[string]
}

func (m prompted) Complete(ctx context.Context, r llm.Request) (llm.Reply, error) {
	if answer := m.answer.Load(); r.Draft != nil && !blank(*answer) { // a summary has no draft
		return llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: *answer}}, nil
	}
	return m.Model.Complete(ctx, r)
}
