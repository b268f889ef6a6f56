package llm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"bobbin/internal/config"
)

var badRunes = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// toolSpec is a tool made ready for every kind of request.
type toolSpec struct {
	name, original string
	chat, flat     json.RawMessage // for chat completions, and for the Responses API
	line           string          // for the text protocol
	sole           string          // its one needed argument, if that is a string
}

type toolKey struct{ name, description, schema string }

// toolset is in order of name, so that a request's prefix does not depend on the caller's order.
type toolset []*toolSpec

func (c *Client) toolset(tools []Tool) toolset {
	set := make(toolset, len(tools))
	for i, tool := range tools {
		key := toolKey{tool.Name, tool.Description, string(tool.Schema)}
		var held bool
		if set[i], held = c.specs.Get(key); !held {
			set[i] = newToolSpec(tool)
			c.specs.Put(key, set[i])
		}
	}
	slices.SortStableFunc(set, func(a, b *toolSpec) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(set, func(a, b *toolSpec) bool { return a.name == b.name })
}

func newToolSpec(tool Tool) *toolSpec {
	schema := normalise(tool.Schema)
	t := &toolSpec{name: safeName(tool.Name), original: tool.Name, sole: soleArgument(schema)}
	function := fields{"name": t.name, "description": tool.Description, "parameters": schema}
	t.chat = marshal(nil, fields{"type": "function", "function": function})
	// Unless it is told otherwise, the Responses API fills optional arguments with blanks.
	function["type"], function["strict"] = "function", false
	t.flat = marshal(nil, function)
	t.line = "- " + t.name + ": " + tool.Description + "\n  Input: " + string(marshal(nil, schema)) + "\n"
	return t
}

func (s toolset) find(name string) *toolSpec {
	if i := slices.IndexFunc(s, func(t *toolSpec) bool { return t.name == name }); i >= 0 {
		return s[i]
	}
	return nil
}

func (s toolset) each(form func(*toolSpec) json.RawMessage) []json.RawMessage {
	all := make([]json.RawMessage, len(s))
	for i, tool := range s {
		all[i] = form(tool)
	}
	return all
}

// safeName returns a name that every provider accepts.
func safeName(name string) string {
	if config.IsToolName(name) {
		return name
	}
	name = badRunes.ReplaceAllString(name, "_")
	if name = name[:min(len(name), 59)]; !config.IsToolName(name) {
		return "tool_" + name
	}
	return name
}
