package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/llm"
)

// catalog is the tools at one moment. It never changes, so its readers need no lock.
type catalog struct {
	// ordered has the registry's own tools as they were given, and then the others by name. A
	// steady order lets a provider cache the requests' prefix.
	ordered []*entry
	named   map[string]*entry
}

type entry struct {
	Tool
	schema schema
	source string // empty for the registry's own
}

func (e *entry) described() llm.Tool {
	return llm.Tool{Name: e.Name, Description: e.Description, Schema: e.schema.offered}
}

// tokens estimates the room that a tool takes in a request.
func (e *entry) tokens() int {
	const wrapping = 80 // bytes of JSON around it
	return (wrapping + len(e.Name) + len(e.Description) + len(e.schema.offered)) / 4
}

// with returns a catalog in which tools replace those of source, and says which it left out.
func (c *catalog) with(source string, tools []Tool, timeout time.Duration) (*catalog, error) {
	next := &catalog{named: make(map[string]*entry, len(c.ordered)+len(tools))}
	for _, e := range c.ordered {
		if e.source != source {
			next.ordered, next.named[e.Name] = append(next.ordered, e), e
		}
	}
	var skipped []error
	for _, tool := range tools {
		tool.Timeout = cmp.Or(tool.Timeout, timeout)
		if err := next.add(source, tool); err != nil {
			skipped = append(skipped, fmt.Errorf("tool %q: %w", tool.Name, err))
		}
	}
	if added := slices.IndexFunc(next.ordered, func(e *entry) bool { return e.source != "" }); added >= 0 {
		slices.SortFunc(next.ordered[added:], func(a, b *entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return next, errors.Join(skipped...)
}

func (c *catalog) add(source string, tool Tool) error {
	switch {
	case !config.IsToolName(tool.Name):
		return errors.New("a name is a letter and then up to 63 letters, digits, _ or -")
	case c.named[tool.Name] != nil:
		return errors.New("another tool has this name; rename one")
	}
	schema, err := compile(tool.Schema)
	if err != nil {
		return err
	}
	e := &entry{tool, schema, source}
	c.ordered, c.named[e.Name] = append(c.ordered, e), e
	return nil
}
