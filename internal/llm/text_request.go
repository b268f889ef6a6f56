package llm

import "strings"

const (
	toolsIntro = "You can use these tools. Each takes a JSON object that follows its schema.\n"
	toolsUsage = `
To use a tool, reply in exactly this form and then stop:

Thought: one sentence on what you need
Action: the tool's name
Action Input: its arguments, as a JSON object

Repeat Action and Action Input to use several tools at once. Each result comes back as an Observation. Never write one yourself.

When you can answer, reply:

Final Answer: your answer`
	noToolsUsage = "No tools can be used now. Reply:\n\nFinal Answer: your answer"
)

// instructions adds the text protocol to a system prompt.
func instructions(system string, tools toolset) string {
	var b strings.Builder
	if system != "" {
		b.WriteString(system + "\n\n")
	}
	if len(tools) == 0 {
		return b.String() + noToolsUsage
	}
	b.WriteString(toolsIntro)
	for _, tool := range tools {
		b.WriteString(tool.line)
	}
	return b.String() + toolsUsage
}

// labelled returns a step as the model should have written it.
func labelled(s step) step {
	if s.role == User || s.text == "" && len(s.calls) == 0 {
		return s
	}
	if len(s.calls) == 0 {
		return step{role: Assistant, text: "Final Answer: " + s.text}
	}
	var lines []string
	if s.text != "" {
		lines = append(lines, "Thought: "+s.text)
	}
	for _, call := range s.calls {
		lines = append(lines, "Action: "+call.Name, "Action Input: "+call.Arguments)
	}
	return step{role: Assistant, text: strings.Join(lines, "\n")}
}

// observations returns a step's results, which is an empty step if it has none.
func observations(s step) step {
	var results []string
	for _, call := range s.calls {
		results = append(results, "Observation: "+call.Result)
	}
	return step{role: User, text: strings.Join(results, "\n\n")}
}
