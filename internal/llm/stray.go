package llm

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	strayCall = regexp.MustCompile(`(?ms)^(?:<tool_call>|\[TOOL_REQUEST\])\s*(\{.*?)(?:</tool_call>|\[END_TOOL_REQUEST\]|\z)`)
	strayName = regexp.MustCompile(`"name"\s*:\s*"([^"]*)"`)
)

// strayCalls finds calls that the server could not parse and left in the text, as LM Studio does.
// As calls they are run, or come back to the model as errors; as text they would be the answer.
func strayCalls(text string) (thought string, calls []Call) {
	if !strings.Contains(text, "<tool_call>") && !strings.Contains(text, "[TOOL_REQUEST]") {
		return text, nil
	}
	spans := strayCall.FindAllStringSubmatchIndex(text, maxCalls)
	if len(spans) == 0 || spans[len(spans)-1][1] < len(text) || inFence(text[:spans[0][0]]) {
		return text, nil // an answer that shows such a call
	}
	for _, span := range spans {
		written := text[span[2]:span[3]]
		call := Call{Arguments: written}
		if name := strayName.FindStringSubmatch(written); name != nil {
			call.Name = name[1]
		}
		var fields struct{ Arguments json.RawMessage }
		if json.Unmarshal([]byte(written), &fields) == nil {
			call.Arguments = string(fields.Arguments)
		}
		calls = append(calls, call)
	}
	return tidy(text[:spans[0][0]]), calls
}
