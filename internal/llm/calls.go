package llm

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"slices"

	"github.com/segmentio/encoding/json"
)

// callDelta is a piece of a tool call. Any of its fields may be missing.
type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// arguments come as a string of JSON, or from Mistral as the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// callDeltas puts tool calls together from their pieces.
type callDeltas struct {
	calls []*partialCall
	extra json.RawMessage // a signature that came outside any call
}

type partialCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

// add returns the number of bytes that the piece brought.
func (c *callDeltas) add(d callDelta) int {
	if d.ID == "null" { // Mistral's default
		d.ID = ""
	}
	call := c.find(d)
	if call == nil {
		call = &partialCall{}
		c.calls = append(c.calls, call)
	}
	call.index, call.id, call.name = cmp.Or(call.index, d.Index), cmp.Or(call.id, d.ID), cmp.Or(call.name, d.Function.Name)
	call.arguments = append(call.arguments, d.Function.Arguments...)
	if present(d.Extra) {
		call.extra = d.Extra
	}
	return len(d.Function.Name) + len(d.Function.Arguments)
}

// find returns the call that a piece continues: by id, else by index, else the latest.
func (c *callDeltas) find(d callDelta) *partialCall {
	byID := c.latest(func(p *partialCall) bool { return d.ID != "" && p.id == d.ID })
	byIndex := c.latest(func(p *partialCall) bool { return d.Index != nil && p.index != nil && *p.index == *d.Index })
	latest := c.latest(func(*partialCall) bool { return true })
	call := cmp.Or(byID, byIndex, latest)
	if byID != nil && byIndex != nil && byIndex.id == d.ID { // some servers give every call one id
		call = byIndex
	}
	name, text := d.Function.Name, d.Function.Arguments
	switch {
	case call == nil || call.id == "" && call.name == "":
		return call
	case d.ID != "" && byID == nil && (name != "" || text == ""):
		return nil
	case name == "" || call.name == "":
		return call
	case name != call.name || d.Index != nil && byIndex == nil:
		return nil
	}
	return call
}

func (c *callDeltas) latest(match func(*partialCall) bool) *partialCall {
	for _, call := range slices.Backward(c.calls) {
		if match(call) {
			return call
		}
	}
	return nil
}

// finish returns the calls, and the signatures by the position of their call.
func (c *callDeltas) finish() (calls []Call, extras map[int]json.RawMessage) {
	extras = map[int]json.RawMessage{}
	if c.extra != nil {
		extras[0] = c.extra
	}
	for _, p := range c.calls {
		if p.name == "" && len(p.arguments) == 0 {
			continue
		}
		if p.extra != nil {
			extras[len(calls)] = p.extra
		}
		for _, arguments := range splitObjects(p.arguments) {
			calls = append(calls, Call{ID: p.id, Name: p.name, Arguments: arguments})
		}
	}
	return calls, extras
}

// splitObjects parts the arguments of parallel calls that a gateway has run together.
// An empty object before others is a placeholder that some servers open a call with.
func splitObjects(text []byte) (objects []string) {
	for values := stdjson.NewDecoder(bytes.NewReader(text)); ; {
		var value stdjson.RawMessage
		if len(objects) > maxCalls || values.Decode(&value) != nil || value[0] != '{' {
			return []string{string(text)}
		}
		objects = append(objects, string(value))
		if len(bytes.TrimSpace(text[values.InputOffset():])) == 0 {
			break
		}
	}
	if len(objects) > 1 && objects[0] == "{}" && objects[1] != "{}" {
		return objects[1:]
	}
	return objects
}
