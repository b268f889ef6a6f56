package llm

import (
	stdjson "encoding/json"
	"errors"
	"maps"

	"github.com/segmentio/encoding/json"

	"bobbin/internal/config"
)

// fields are the top level of a request's body.
type fields = map[string]any

// prompt is what a request says, before an API gives it a shape.
type prompt struct {
	system string
	steps  []step
	tools  toolset // those to offer as native tools
	data   bool    // images come with their bytes
}

// encode returns the request for a history with a cut made.
func (b *builder) encode(history []Message, c cut, data bool) request {
	p := prompt{b.req.System, b.steps(history, c), b.tools, data}
	if b.endpoint.Protocol == config.Text {
		p.system, p.tools = instructions(p.system, p.tools), nil
	}
	var body fields
	if b.endpoint.responses {
		body = b.responsesBody(p)
	} else {
		body = b.chatBody(p)
	}
	b.overlay(body)

	size, images := 0, 0
	for _, s := range p.steps {
		size += s.bytes()
		images += len(s.images)
	}
	room := len(p.system) + size + size/16 + 128*len(p.steps) + 512*len(p.tools) + 512
	encoded := marshal(make([]byte, 0, room), body)
	return request{body: encoded, cut: c, tokens: tokens(encoded) + images*imageTokens, images: images, prefix: prefixSeal(p.system, p.tools, size)}
}

// overlay lays the operator's fields over ours.
func (b *builder) overlay(body fields) {
	extra := b.endpoint.Body
	if extra["max_tokens"] != nil || extra["max_completion_tokens"] != nil { // both at once are refused
		delete(body, "max_tokens")
		delete(body, "max_completion_tokens")
	}
	body["model"] = b.model
	maps.Copy(body, extra)
	body["stream"] = true
	if body["tools"] == nil {
		delete(body, "tool_choice")
		delete(body, "parallel_tool_calls")
	}
}

// marshal appends v with its keys in order and no HTML escapes. Our own values always encode; if an
// operator's field does not (NaN), the provider refuses the body.
func marshal(to []byte, v any) []byte {
	to, _ = json.Append(to, v, json.SortMapKeys|json.TrustRawMessage)
	return to
}

// unmarshal is several times as quick as encoding/json.
func unmarshal(data []byte, v any) error {
	if len(data) > 64<<10 && !stdjson.Valid(data) { // which, unlike Parse, limits nesting
		return errors.New("invalid JSON")
	}
	_, err := json.Parse(data, v, json.DontMatchCaseInsensitiveStructFields)
	return err
}

// present tells whether a field was sent and is not null.
func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }
