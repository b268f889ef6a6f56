package reply

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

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

var marks = map[memory.Status]string{
	memory.Pending: "⏳", memory.Awaiting: "✋", memory.Approved: "⏳", memory.Started: "⏳",
	memory.Done: "✓", memory.Failed: "✗", memory.Denied: "✗", memory.Skipped: "✗",
}

// link matches an address and keeps its host. Edits have no way to switch previews off.
var link = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://(?:[^\s/?#@]*@)?([^\s/?#]*)\S*`)

// stepLines shows each step's thought and calls. Results stay out: they may be private, or hostile.
func stepLines(detail config.Thinking, steps []memory.Entry) (lines []string) {
	if detail == config.ShowNone {
		return nil
	}
	for _, step := range steps {
		if thought := oneLine(step.Text, thoughtLength); thought != "" && detail == config.ShowAll {
			lines = append(lines, "💭 "+thought)
		}
		for _, call := range step.Calls {
			line := marks[call.Status] + " " + oneLine(call.Name, nameLength) + "  " + oneLine(values(call.Arguments), argumentsLength)
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func draftLine(draft string) string {
	return "💭 " + markdown.Tail(link.ReplaceAllString(markdown.Tail(draft, 4*draftLength), "$1"), draftLength)
}

// values returns a call's arguments without their names.
func values(arguments string) string {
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
