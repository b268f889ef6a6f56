package modelsim

import (
	"encoding/json"
	"fmt"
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
	Images []Image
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

// content is what a message says, which comes as a string or in parts.
type content struct {
	text   string
	images []Image
	kinds  []string // of its parts
}

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct {
		Type, Text string
		Image      json.RawMessage `json:"image_url"`
	}
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, &c.text)
	}
	for _, part := range parts {
		c.text, c.kinds = c.text+part.Text, append(c.kinds, part.Type)
		if part.Image == nil {
			continue
		}
		image, err := parseImage(part.Type, part.Image)
		if err != nil {
			return err
		}
		c.images = append(c.images, image)
	}
	return nil
}

// only fails if a part is of a kind that the API does not have.
func (c content) only(kinds ...string) error {
	for _, kind := range c.kinds {
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("a part of the unknown type %q", kind)
		}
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
		if err := m.Content.only("text", "image_url"); err != nil {
			return req, err
		}
		message := Message{Role: m.Role, Text: m.Content.text, Images: m.Content.images, CallID: m.CallID}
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
		if err := item.Content.only("input_text", "input_image", "output_text"); err != nil {
			return req, err
		}
		switch item.Type {
		case "", "message":
			req.Messages = append(req.Messages, Message{Role: item.Role, Text: item.Content.text, Images: item.Content.images})
		case "function_call_output":
			req.Messages = append(req.Messages, Message{Role: "tool", Text: item.Output.text, CallID: item.CallID})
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
