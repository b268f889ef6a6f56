package llm

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// One schema that a provider dislikes fails the whole request, so each is rewritten in the part of
// JSON Schema that all of them take. The result may allow more than the original did: it guides the
// model, and arguments are checked against the original.

// References can make a small schema unfold into a huge one. Past these, parts are left open.
const (
	maxSchemaDepth = 24
	maxSchemaNodes = 2000
)

type schema = map[string]any

// plainKeywords are kept as they are, on a value of that type ("" is any).
var plainKeywords = map[string][]string{
	"":        {"description", "default"},
	"string":  {"minLength", "maxLength", "pattern"},
	"number":  {"minimum", "maximum"},
	"integer": {"minimum", "maximum"},
	"array":   {"minItems", "maxItems"},
}

type normaliser struct {
	root  schema
	nodes int
}

func normalise(raw json.RawMessage) schema {
	n := &normaliser{}
	_ = json.Unmarshal(raw, &n.root) // anything but an object describes no arguments
	root, path := n.flatten(n.root, nil)
	for _, branch := range branches(root) { // no union may stand at the root
		branch, _ := n.flatten(branch, path)
		merge(root, schema{"properties": branch["properties"]})
	}
	return n.typed(root, "object", path)
}

// flatten returns a copy of a schema with its $ref and allOf merged in. The path holds an entry for
// each level above, with the reference that led there, so that a cycle is not followed.
func (n *normaliser) flatten(node any, path []string) (schema, []string) {
	in, _ := node.(schema)
	ref, _ := in["$ref"].(string)
	out := schema{}
	merge(out, in)
	if n.nodes++; n.nodes > maxSchemaNodes || len(path) > maxSchemaDepth || ref != "" && slices.Contains(path, ref) {
		merge(out, n.resolve(ref))
		return schema{"type": typeOf(out), "description": in["description"]}, path
	}
	path = append(slices.Clip(path), ref)
	parts, _ := in["allOf"].([]any)
	if ref != "" {
		parts = append(slices.Clip(parts), n.resolve(ref))
	}
	for _, part := range parts {
		flat, _ := n.flatten(part, path)
		merge(out, flat)
	}
	return out, path
}

func (n *normaliser) resolve(ref string) schema {
	pointer, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil
	}
	var at any = n.root
	for _, key := range strings.Split(pointer, "/")[1:] {
		if list, ok := at.([]any); ok {
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(list) {
				return nil
			}
			at = list[i]
			continue
		}
		object, _ := at.(schema)
		at = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	found, _ := at.(schema)
	return found
}

// merge adds to a schema what another says and it does not.
func merge(to, from schema) {
	for key, value := range from {
		switch key {
		case "properties":
			all := schema{}
			theirs, _ := value.(schema)
			ours, _ := to[key].(schema)
			maps.Copy(all, theirs)
			maps.Copy(all, ours)
			to[key] = all
		case "required":
			theirs, _ := value.([]any)
			ours, _ := to[key].([]any)
			to[key] = slices.Concat(ours, theirs)
		default:
			if to[key] == nil {
				to[key] = value
			}
		}
	}
}

// branches returns the alternatives of a union, however it is written.
func branches(s schema) []any {
	anyOf, _ := s["anyOf"].([]any)
	oneOf, _ := s["oneOf"].([]any)
	all := slices.Concat(anyOf, oneOf)
	if types, _ := s["type"].([]any); len(all) == 0 {
		for _, kind := range types {
			all = append(all, schema{"type": kind})
		}
	}
	return all
}

// value rewrites the schema of any value. Null is left out of unions: an argument can be omitted.
func (n *normaliser) value(node any, path []string) schema {
	s, path := n.flatten(node, path)
	shared := maps.Clone(s)
	for _, key := range []string{"anyOf", "oneOf", "$ref", "allOf", "description", "default"} {
		delete(shared, key)
	}
	if _, several := s["type"].([]any); several {
		delete(shared, "type")
	}
	var options []any
	for _, branch := range branches(s) {
		option, path := n.flatten(branch, path)
		delete(option, "$ref")
		delete(option, "allOf")
		if merge(option, shared); option["type"] != "null" {
			options = append(options, n.value(option, path))
		}
	}
	out := schema{"anyOf": options}
	switch len(options) {
	case 0:
		return n.typed(s, typeOf(s), path)
	case 1:
		out = options[0].(schema)
	}
	keep(out, s, "")
	return out
}

func (n *normaliser) typed(s schema, kind string, path []string) schema {
	out := schema{"type": kind}
	keep(out, s, "")
	keep(out, s, kind)
	values, _ := s["enum"].([]any)
	if s["const"] != nil {
		values = []any{s["const"]}
	}
	values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v == nil })
	switch kind {
	case "object":
		n.addProperties(out, s, path)
	case "array":
		items := s["items"]
		for _, key := range []string{"items", "prefixItems"} {
			if tuple, ok := s[key].([]any); ok {
				items = schema{"anyOf": tuple}
			}
		}
		out["items"] = n.value(items, path)
	}
	switch {
	case len(values) == 0:
	case kind == "string":
		out["enum"] = values
	default: // Gemini takes only strings in an enum
		description, _ := out["description"].(string)
		out["description"] = strings.TrimSpace(description + " One of: " + string(marshal(nil, values)))
	}
	return out
}

func (n *normaliser) addProperties(out, s schema, path []string) {
	in, _ := s["properties"].(schema)
	needed, _ := s["required"].([]any)
	properties := schema{}
	var required []string
	for _, name := range slices.Sorted(maps.Keys(in)) { // in order, since the limits make order matter
		properties[name] = n.value(in[name], path)
		if slices.ContainsFunc(needed, func(v any) bool { return v == name }) {
			required = append(required, name)
		}
	}
	if out["properties"] = properties; required != nil {
		out["required"] = required
	}
}

func keep(out, s schema, kind string) {
	for _, key := range plainKeywords[kind] {
		if s[key] != nil {
			out[key] = s[key]
		}
	}
}

// typeOf returns a schema's type, or the likeliest if it states none.
func typeOf(s schema) string {
	kind, _ := s["type"].(string)
	sample := s["const"]
	if values, _ := s["enum"].([]any); len(values) > 0 {
		sample = values[0]
	}
	_, number := sample.(float64)
	_, boolean := sample.(bool)
	switch {
	case slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean"}, kind):
		return kind
	case s["properties"] != nil || s["additionalProperties"] != nil:
		return "object"
	case s["items"] != nil || s["prefixItems"] != nil:
		return "array"
	case number:
		return "number"
	case boolean:
		return "boolean"
	}
	return "string"
}

// soleArgument names the one string that is enough to call a tool with a normalised schema.
func soleArgument(s schema) string {
	properties, _ := s["properties"].(schema)
	names, _ := s["required"].([]string)
	if names == nil {
		names = slices.Collect(maps.Keys(properties))
	}
	if len(names) == 1 && properties[names[0]].(schema)["type"] == "string" {
		return names[0]
	}
	return ""
}
