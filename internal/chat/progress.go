package chat

// Outlook is all that may be shown of a running turn. Each replaces the one before.
type Outlook struct {
	Turn  MessageID `json:"turn"` // its first question, and the value of a Stop button
	Steps []Step    `json:"steps,omitempty"`
	Notes []string  `json:"notes,omitempty"` // what it is doing or waiting for, between steps
	Draft string    `json:"draft,omitempty"` // what the model is writing: a thought or the answer
}

// Step is a thought and the calls that followed it.
type Step struct {
	Thought string   `json:"thought,omitempty"`
	Actions []Action `json:"actions"`
}

// Action is a tool call, without its result.
type Action struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"` // their values, shortened
	// Status is running, awaiting, done or failed.
	Status string `json:"status"`
}

// The statuses of an action.
const (
	Running  = "running"
	Awaiting = "awaiting" // its approval
	Done     = "done"
	Failed   = "failed"
)

// Line writes an action as thinking messages show it.
func (a Action) Line() string {
	mark := map[string]string{Running: "⏳", Awaiting: "✋", Done: "✓", Failed: "✗"}[a.Status]
	if a.Arguments == "" {
		return mark + " " + a.Tool
	}
	return mark + " " + a.Tool + "  " + a.Arguments
}

// StopAction is the action of the button that stops a turn.
const StopAction = "stop"
