package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schema is a tool's JSON Schema, prepared once for both of its uses.
type schema struct {
	offered  json.RawMessage
	resolved *jsonschema.Resolved
}

func compile(s *jsonschema.Schema) (schema, error) {
	if s == nil || s.Type != "object" {
		return schema{}, errors.New("its schema must describe an object")
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return schema{}, fmt.Errorf("reading its schema: %w", err)
	}
	// Gemini has refused additionalProperties, which accept still enforces, and OpenAI wants
	// properties even where there are none.
	root := *s
	root.AdditionalProperties = nil
	if root.Properties == nil {
		root.Properties = map[string]*jsonschema.Schema{}
	}
	offered, err := json.Marshal(&root)
	if err != nil {
		return schema{}, fmt.Errorf("writing its schema: %w", err)
	}
	return schema{offered, resolved}, nil
}

// accept checks arguments, and returns them as the tool should see them.
func (s schema) accept(arguments json.RawMessage) (json.RawMessage, error) {
	arguments = s.tidy(arguments)
	var value any
	if err := json.Unmarshal(arguments, &value); err != nil {
		return nil, fmt.Errorf("not valid JSON (%w)", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return arguments, nil
}

// tidy mends two habits of models: sending nothing for no arguments, and null for one that they
// leave out. A null stays where the schema names it, since there it may mean "clear this".
func (s schema) tidy(arguments json.RawMessage) json.RawMessage {
	if len(bytes.TrimSpace(arguments)) == 0 {
		return json.RawMessage("{}")
	}
	var fields map[string]json.RawMessage
	if !bytes.Contains(arguments, []byte("null")) || json.Unmarshal(arguments, &fields) != nil {
		return arguments
	}
	root := s.resolved.Schema()
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return string(value) == "null" && !slices.Contains(root.Required, name) && !nullable(root.Properties[name])
	})
	tidied, _ := json.Marshal(fields) // they were just read as JSON
	return tidied
}

func nullable(s *jsonschema.Schema) bool {
	return s != nil && (s.Type == "null" || slices.Contains(s.Types, "null") ||
		slices.ContainsFunc(s.AnyOf, nullable) || slices.ContainsFunc(s.OneOf, nullable))
}
