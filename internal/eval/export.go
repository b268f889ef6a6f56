package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/memory"
)

// How much of a thread's past an exported case keeps.
const (
	earlierTurns  = 10
	contextLength = 50
)

const exportHeader = `# The checks below only describe what the bot did. Add what it should have done:
# contains, not_contains, matches, cites, calls or not_calls.
# This file holds a conversation's words and its tools' results. Read it before you share it.
#
# The bot said: %s

`

// Export returns a stored turn as a file of one case, with the turn's tool results. entries are its
// thread's, in order: those before the turn become the case's earlier turns and context.
func Export(entries []memory.Entry, turn chat.MessageID) ([]byte, error) {
	first := slices.IndexFunc(entries, func(e memory.Entry) bool { return e.Kind == memory.Asked && e.Turn == turn })
	if first < 0 {
		return nil, errors.New("the turn's question is no longer stored")
	}
	t := transcriptOf(entries[first:], turn)
	c := pastOf(entries[:first])
	c.Question, c.MaxSteps = t.question(), t.steps+1
	for _, call := range t.calls {
		if call.Status == memory.Skipped {
			continue
		}
		if !slices.Contains(c.Calls, call.Name) {
			c.Calls = append(c.Calls, call.Name)
		}
		r := Recorded{Tool: call.Name, Text: cmp.Or(valid(call.Result), "(no output)"), Failed: call.Status != memory.Done}
		if arguments := new(bytes.Buffer); json.Compact(arguments, []byte(valid(call.Arguments))) == nil {
			r.Arguments = arguments.String()
		}
		c.Results = append(c.Results, r)
	}
	body, err := toml.Marshal(file{[]Case{c}})
	if err != nil {
		return nil, fmt.Errorf("write the case: %w", err)
	}
	text := append(fmt.Appendf(nil, exportHeader, oneLine(cmp.Or(t.answer, t.ending, "nothing"), 2000)), body...)
	if len(text) > config.MaxFileBytes {
		return nil, errors.New("the turn and its results are too long for a file of cases, which holds 1 MiB")
	}
	return text, nil
}

// pastOf returns a case that has the latest of what was said before a turn.
func pastOf(entries []memory.Entry) (c Case) {
	for _, e := range slices.Backward(entries) {
		switch {
		case e.Kind == memory.Overheard && !blank(e.Text) && len(c.Context) < contextLength:
			c.Context = append(c.Context, valid(e.Text))
		case e.Kind == memory.Answered && !blank(e.Text) && len(c.Earlier) < earlierTurns:
			c.Earlier = append(c.Earlier, Exchange{transcriptOf(entries, e.Turn).question(), valid(e.Text)})
		}
	}
	slices.Reverse(c.Context)
	slices.Reverse(c.Earlier)
	return c
}

// transcript is one turn's part of a thread.
type transcript struct {
	asked  []string
	calls  []memory.Call
	steps  int    // that called tools
	answer string // as the model wrote it
	ending string // why there is none
}

func transcriptOf(entries []memory.Entry, turn chat.MessageID) (t transcript) {
	for _, e := range entries {
		switch {
		case e.Turn != turn:
		case e.Kind == memory.Asked:
			t.asked = append(t.asked, e.Text)
		case e.Kind == memory.Acted:
			t.calls, t.steps = append(t.calls, e.Calls...), t.steps+1
		case e.Kind == memory.Answered:
			t.answer = e.Text
		case e.Kind == memory.Ended:
			t.ending = cmp.Or(e.Cause, e.Text)
		}
	}
	return t
}

// question joins the messages that the turn answered. A bare mention, or a file alone, has no words.
func (t transcript) question() string {
	if text := valid(strings.Join(t.asked, "\n")); askable(text) {
		return text
	}
	return "(called you, without a question)"
}

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
