package modelsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var toolName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// mayFollow holds the strictest order of roles that a provider demands; "" is either end.
var mayFollow = map[string][]string{
	"":          {"system", "user"},
	"system":    {"user"},
	"user":      {"assistant", ""},
	"assistant": {"user", "tool"},
	"tool":      {"tool", "assistant", ""},
}

// check applies every rule that at least one widely used provider enforces.
func (r Request) check() error {
	if r.Model == "" || len(r.Tools) > 128 {
		return errors.New("a request needs a model and at most 128 tools")
	}
	for i, name := range r.Tools {
		if !toolName.MatchString(name) || slices.Contains(r.Tools[:i], name) {
			return fmt.Errorf("the tool name %q is malformed or repeated", name)
		}
	}
	h := history{open: map[string]bool{}, used: map[string]bool{}}
	for i, m := range append(slices.Clip(r.Messages), Message{Text: "the end"}) {
		if err := h.add(m); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
	}
	return nil
}

type history struct {
	role       string
	open, used map[string]bool // call ids
}

func (h *history) add(m Message) error {
	switch {
	case !slices.Contains(mayFollow[h.role], m.Role):
		return fmt.Errorf("the role %q cannot follow %q", m.Role, h.role)
	case m.Role == "tool" && !h.open[m.CallID]:
		return errors.New("a result answers no open call")
	case m.Role != "tool" && len(h.open) > 0:
		return errors.New("an earlier call has no result")
	case m.Role != "user" && len(m.Images) > 0:
		return errors.New("only a user's message can have images")
	case strings.TrimSpace(m.Text) == "" && len(m.Calls)+len(m.Images) == 0:
		return errors.New("it is empty")
	}
	h.role = m.Role
	delete(h.open, m.CallID)
	for _, c := range m.Calls {
		var arguments object
		switch {
		case c.ID == "" || len(c.ID) > 40 || h.used[c.ID]:
			return fmt.Errorf("the call id %q is empty, too long or repeated", c.ID)
		case !toolName.MatchString(c.Name):
			return fmt.Errorf("the tool name %q is malformed", c.Name)
		case json.Unmarshal([]byte(c.Arguments), &arguments) != nil || arguments == nil:
			return errors.New("a call's arguments are not a JSON object")
		}
		h.open[c.ID], h.used[c.ID] = true, true
	}
	return nil
}
