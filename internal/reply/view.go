package reply

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
	"bobbin/memory"
)

// How much of each thing a thinking message shows.
const (
	thoughtLength   = 200
	nameLength      = 64
	argumentsLength = 60
	draftLength     = 400
)

var statuses = map[memory.Status]string{
	memory.Pending: chat.Running, memory.Awaiting: chat.Awaiting, memory.Approved: chat.Running, memory.Started: chat.Running,
	memory.Done: chat.Done, memory.Failed: chat.Failed, memory.Denied: chat.Failed, memory.Skipped: chat.Failed,
}

// link matches an address and keeps its host. Edits have no way to switch previews off.
var link = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://(?:[^\s/?#@]*@)?([^\s/?#]*)\S*`)

// outline returns each step's thought and calls. Results stay out: they may be private, or hostile.
func outline(detail config.Thinking, entries []memory.Entry) (steps []chat.Step) {
	if detail == config.ShowNone {
		return nil
	}
	for _, e := range entries {
		var step chat.Step
		if detail == config.ShowAll {
			step.Thought = oneLine(e.Text, thoughtLength)
		}
		for _, call := range e.Calls {
			step.Actions = append(step.Actions, chat.Action{
				Tool: oneLine(call.Name, nameLength), Arguments: oneLine(Values(call.Arguments), argumentsLength), Status: statuses[call.Status],
			})
		}
		steps = append(steps, step)
	}
	return steps
}

// linesOf lays an outlook out as a thinking message.
func linesOf(o chat.Outlook) (lines []string) {
	for _, step := range o.Steps {
		if step.Thought != "" {
			lines = append(lines, "💭 "+step.Thought)
		}
		for _, action := range step.Actions {
			lines = append(lines, action.Line())
		}
	}
	lines = append(lines, o.Notes...)
	if draft := strings.TrimSpace(o.Draft); draft != "" {
		lines = append(lines, draftLine(draft))
	}
	return lines
}

func draftLine(draft string) string {
	return "💭 " + markdown.Tail(link.ReplaceAllString(markdown.Tail(draft, 4*draftLength), "$1"), draftLength)
}

// Values returns a call's arguments without their names.
func Values(arguments string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &fields) != nil {
		return ""
	}
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if json.Unmarshal(fields[name], &text) != nil {
			text = string(fields[name])
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}

func oneLine(text string, limit int) string {
	text = link.ReplaceAllString(markdown.Head(text, 4*limit), "$1")
	return markdown.Head(strings.Join(strings.Fields(text), " "), limit)
}

// Summary is the one line that a finished turn's thinking message shrinks to, such as
// "3 steps · get_weather ×2, calc · 4.1 s". It is empty if the turn called no tool.
func Summary(steps []memory.Entry, took time.Duration) string {
	var names []string
	counts := map[string]int{}
	for _, step := range steps {
		for _, call := range step.Calls {
			name := oneLine(call.Name, nameLength)
			if counts[name]++; counts[name] == 1 {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	length := fmt.Sprintf("%.1f s", took.Seconds())
	if took > time.Minute {
		length = phrase.Length(took)
	}
	// The answer is a step too.
	return fmt.Sprintf("%d steps · %s · %s", len(steps)+1, markdown.Head(strings.Join(names, ", "), thoughtLength), length)
}
