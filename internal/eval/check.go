package eval

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bobbin/memory"
)

// faults returns each way in which a turn falls short of the case.
func (c Case) faults(t transcript, fits func(memory.Call) bool) []string {
	if t.answer == "" {
		return []string{"got no answer: " + cmp.Or(t.ending, "the model wrote nothing")}
	}
	faults := slices.Concat(c.callFaults(t, fits), c.textFaults(t))
	if c.MaxSteps > 0 && t.steps+1 > c.MaxSteps {
		faults = append(faults, fmt.Sprintf("took %d steps, and max_steps is %d", t.steps+1, c.MaxSteps))
	}
	return faults
}

// callFaults counts a forbidden call even if it never ran, and a wanted one only if it did, with
// arguments that fit its tool.
func (c Case) callFaults(t transcript, fits func(memory.Call) bool) (faults []string) {
	tried, made, wanted := map[string]int{}, map[string]int{}, map[string]int{}
	for _, call := range t.calls {
		if tried[call.Name]++; call.Status != memory.Skipped && fits(call) {
			made[call.Name]++
		}
	}
	for _, tool := range c.Calls {
		switch wanted[tool]++; {
		case wanted[tool] != made[tool]+1: // only the first call that is lacking is reported
		case tried[tool] == 0:
			faults = append(faults, "did not call "+tool)
		case tried[tool] > made[tool]:
			faults = append(faults, fmt.Sprintf("made too few calls of %s that ran with valid arguments: %d of %d", tool, made[tool], tried[tool]))
		default:
			faults = append(faults, fmt.Sprintf("made too few calls of %s: %d", tool, made[tool]))
		}
	}
	for _, tool := range c.NotCalls {
		if tried[tool] > 0 {
			faults = append(faults, "called "+tool+", which is in not_calls")
		}
	}
	return faults
}

func (c Case) textFaults(t transcript) (faults []string) {
	fault := func(format, text string) { faults = append(faults, fmt.Sprintf(format, text)) }
	for _, text := range c.Contains {
		if !holds(t.answer, text) {
			fault("the answer lacks %q", text)
		}
	}
	for _, text := range c.NotContains {
		if holds(t.answer, text) {
			fault("the answer has %q, which is in not_contains", text)
		}
	}
	for _, pattern := range c.Matches {
		if matched, _ := regexp.MatchString(pattern, t.answer); !matched { // Load has compiled it
			fault("the answer does not match '%s'", pattern)
		}
	}
	for _, source := range c.Cites {
		read := func(call memory.Call) bool {
			return call.Status == memory.Done && (holds(call.Result, source) || call.Name == "fetch_url" && holds(call.Arguments, source))
		}
		if !holds(t.answer, source) {
			fault("the answer does not cite %q", source)
		} else if !slices.ContainsFunc(t.calls, read) {
			fault("the answer cites %q, but no tool of this turn returned it", source)
		}
	}
	return faults
}

// holds minds neither case nor the kind of space between words.
func holds(text, part string) bool {
	fold := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	return strings.Contains(fold(text), fold(part))
}
