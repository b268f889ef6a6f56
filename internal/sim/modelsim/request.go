package modelsim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Request is a request for a completion, in the same form for both APIs.
type Request struct {
	Number   int // from 1
	Model    string
	Messages []Message
	Tools    []string // the names of those offered as native tools

	Path   string
	Header http.Header
	Raw    string
}

// Message is one message of a request.
type Message struct {
	Role   string // system, user, assistant or tool
	Text   string
	Calls  []Call
	CallID string // the call that a tool message answers
}

// observation starts a tool's result in the text protocol.
const observation = "Observation: "

// System returns the system prompt.
func (r Request) System() string {
	if len(r.Messages) == 0 || r.Messages[0].Role != "system" {
		return ""
	}
	return r.Messages[0].Text
}

// LastUserText returns the newest user message that is not an observation of the text protocol.
func (r Request) LastUserText() string {
	if i := r.lastUser(); i >= 0 {
		return r.Messages[i].Text
	}
	return ""
}

// Results returns the tools' results since LastUserText, in either protocol.
func (r Request) Results() (results []string) {
	for _, m := range r.Messages[r.lastUser()+1:] {
		switch m.Role {
		case "tool":
			results = append(results, m.Text)
		case "user":
			results = append(results, strings.Split("\n\n"+m.Text, "\n\n"+observation)[1:]...)
		}
	}
	return results
}

// MayCallTools tells whether the request offers tools, in either protocol.
func (r Request) MayCallTools() bool {
	return len(r.Tools) > 0 || strings.Contains(r.System(), "Action Input:")
}

func (r Request) lastUser() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "user" && !strings.HasPrefix(m.Text, observation) {
			return i
		}
	}
	return -1
}

// content is text that comes as a string or in parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text content }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		*c += part.Text
	}
	return nil
}

func parseChat(data []byte) (Request, error) {
	var body struct {
		Model    string
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
			CallID  string `json:"tool_call_id"`
			Calls   []struct {
				ID       string
				Function Call
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(data, &body); err != nil {
		return Request{}, err
	}
	req := Request{Model: body.Model}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, m := range body.Messages {
		message := Message{Role: m.Role, Text: string(m.Content), CallID: m.CallID}
		for _, c := range m.Calls {
			message.Calls = append(message.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	}
	return req, req.check()
}

func parseResponses(data []byte) (Request, error) {
	var body struct {
		Model, Instructions string
		Tools               []struct{ Name string }
		Input               []struct {
			Type, Role, Name, Arguments string
			Content, Output             content
			CallID                      string `json:"call_id"`
		}
	}
	if err := json.Unmarshal(data, &body); err != nil {
		return Request{}, err
	}
	req := Request{Model: body.Model}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	if body.Instructions != "" {
		req.Messages = []Message{{Role: "system", Text: body.Instructions}}
	}
	for _, item := range body.Input {
		switch item.Type {
		case "", "message":
			req.Messages = append(req.Messages, Message{Role: item.Role, Text: string(item.Content)})
		case "function_call_output":
			req.Messages = append(req.Messages, Message{Role: "tool", Text: string(item.Output), CallID: item.CallID})
		case "function_call":
			if n := len(req.Messages); n == 0 || req.Messages[n-1].Role != "assistant" {
				req.Messages = append(req.Messages, Message{Role: "assistant"})
			}
			last := &req.Messages[len(req.Messages)-1]
			last.Calls = append(last.Calls, Call{item.CallID, item.Name, item.Arguments})
		}
	}
	return req, req.check()
}
