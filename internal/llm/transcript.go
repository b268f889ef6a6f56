// Package llm talks to OpenAI-compatible models. It turns a transcript into a request that the
// provider accepts, streams the reply, and hides the providers' differences, retries and fallbacks.
//
// Messages are stored, so their JSON tags are part of the store's format.
package llm

import "encoding/json"

// Role is who wrote a message.
type Role string

// The roles. A tool's result has none: it belongs to its Call.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one whole step of a conversation. It holds its calls and their results together, so
// that no cut can part them.
type Message struct {
	Role Role `json:"role"`
	// Text is what people may see: with Calls the stated thought, and without them the answer.
	// It never holds hidden reasoning or a protocol's labels.
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Echo is what the provider wants sent back with this message, such as reasoning and
	// signatures. Only this package reads it.
	Echo json.RawMessage `json:"echo,omitempty"`
	// Images belong to a user's message. A model that cannot see is told that they were left out.
	Images []Image `json:"-"`
	// Pinned keeps the message in a request whose history must be cut.
	Pinned bool `json:"-"`
}

// Image is a picture in a form that providers accept.
type Image struct {
	Type string // image/png or image/jpeg
	Data []byte
}

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"` // as the model wrote it: it may name no tool
	// Arguments is as the model wrote it, but never empty: it may not be JSON.
	Arguments string `json:"arguments"`
	// Cut is set if the reply ran out of tokens, so that Arguments may be incomplete.
	Cut    bool   `json:"cut,omitempty"`
	Result string `json:"result,omitempty"`
}

// Tool describes a tool to the model.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage // a JSON Schema with an object at its root
}

// Request asks for the next step of a conversation.
type Request struct {
	System string
	// History may be any sequence of messages. What does not fit the model's window is left out,
	// the oldest unpinned messages first, and what is still too long is shortened.
	History []Message
	Tools   []Tool // none asks for an answer
	// Draft, if it is not nil, is given the reply's visible text so far whenever that changes.
	// It starts again from "" when a request is retried. It must not block.
	Draft func(text string)
}

// Reply is the model's next step. It has text, calls or both.
type Reply struct {
	Message Message
	// Truncated is set for an answer that ran out of tokens.
	Truncated bool
	// Blind is set if the model was shown none of the request's images, or not all of this turn's.
	Blind bool
	// Omitted is how many of the oldest unpinned messages did not fit the configured window.
	// A cut goes well below the window, so that a caller which leaves them out from now on sends
	// the same prefix for many requests, and the provider can cache it.
	Omitted int
	// Fullness is the estimated share of the main model's configured window that the request, less
	// the omitted messages, and this reply fill. It can pass 1.
	Fullness float64
	// Usage adds up every attempt that the provider may bill, estimated where it reported none.
	// It is set even when the request fails or is cancelled.
	Usage Usage
}

// Usage counts tokens.
type Usage struct {
	Input  int `json:"input,omitempty"`
	Cached int `json:"cached,omitempty"` // the part of Input that came from the provider's cache
	Output int `json:"output,omitempty"`
	// Cost is in millionths of the unit of the configured prices, at those of the model that was asked.
	Cost int `json:"cost,omitempty"`
}

// Total returns the tokens that count against a budget.
func (u Usage) Total() int { return u.Input + u.Output }

// Add counts another usage in.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Cached += other.Cached
	u.Output += other.Output
	u.Cost += other.Cost
}
