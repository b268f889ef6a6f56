package tools

import (
	"encoding/json"
	"errors"
	"fmt"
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
	// Gemini has refused additionalProperties, which check still enforces, and OpenAI wants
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

func (s schema) check(arguments json.RawMessage) error {
	var value any
	if err := json.Unmarshal(arguments, &value); err != nil {
		return fmt.Errorf("not valid JSON (%w)", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return nil
}
