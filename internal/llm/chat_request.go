package llm

import (
	"slices"

	"github.com/segmentio/encoding/json"
)

// unsigned is what Gemini takes in place of the signature of a call that it did not make.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type chatMessage struct {
	Role    string     `json:"role"`
	Content any        `json:"content"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
	Name    string     `json:"name,omitempty"`

	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	Details          []json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function chatFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (b *builder) chatBody(p prompt) fields {
	body := fields{"messages": b.chatMessages(p)}
	if len(p.tools) > 0 {
		body["tools"] = p.tools.each(func(t *toolSpec) json.RawMessage { return t.chat })
	}
	if b.quirks.has(completionTokens) {
		body["max_completion_tokens"] = b.output
	} else {
		body["max_tokens"] = b.output
	}
	if b.quirks.has(noEffort) {
		body["reasoning_effort"] = "none"
	}
	if !b.quirks.has(noUsageOption) {
		body["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if b.quirks.has(cacheControl) {
		body["cache_control"] = json.RawMessage(`{"type":"ephemeral"}`)
	}
	return body
}

func (b *builder) chatMessages(p prompt) []chatMessage {
	q := b.quirks
	if slices.ContainsFunc(p.steps, func(s step) bool { return s.echo.Field == "reasoning_content" }) {
		q |= reasoningKey
	}
	if slices.ContainsFunc(p.steps, func(s step) bool { return len(s.echo.Extras) > 0 }) {
		q |= signedCalls
	}
	messages := make([]chatMessage, 0, len(p.steps)+4)
	if p.system != "" {
		messages = append(messages, chatMessage{Role: "system", Content: p.system})
	}
	before := 0
	for i := range p.steps {
		s := &p.steps[i]
		m := s.chatMessage(q)
		m.Content = s.content(false, p.data)
		if s.open && len(s.echo.Signed) > 0 && s.echo.Seal == prefixSeal(p.system, p.tools, before) {
			m.Details = s.echo.Signed
		}
		messages = append(messages, m)
		for _, call := range s.calls {
			result := chatMessage{Role: "tool", Content: call.Result, CallID: call.ID}
			if q.has(signedCalls) {
				result.Name = call.Name
			}
			messages = append(messages, result)
		}
		before += s.bytes()
	}
	return messages
}

func (s *step) chatMessage(q quirks) chatMessage {
	m := chatMessage{Role: string(s.role)}
	switch {
	case s.echo.Field == "reasoning" && s.open:
		m.Reasoning = s.echo.Reasoning
	case s.role == Assistant && q.has(reasoningKey) && s.echo.Field != "reasoning":
		m.ReasoningContent = &s.echo.Reasoning
	}
	for i, call := range s.calls {
		m.Calls = append(m.Calls, chatCall{call.ID, "function", chatFunction{call.Name, call.Arguments}, s.echo.Extras[i]})
	}
	if len(m.Calls) > 0 && q.has(signedCalls) && len(s.echo.Extras) == 0 {
		m.Calls[0].Extra = json.RawMessage(unsigned)
	}
	return m
}
