package mcp

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"bobbin/internal/markdown"
)

// Servers send schemas of every draft and of none, and the registry refuses one that it cannot
// check. So only the sound parts are kept, in one dialect. The result may allow more than the
// original, which the server still enforces. Package llm then makes it fit for providers.

const (
	maxSchemaBytes  = 32 << 10
	maxKeywordBytes = 8 << 10
	maxSchemaNodes  = 2000
)

type object = map[string]any

var (
	typeNames     = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
	plainKeywords = []string{
		"description", "default", "enum", "const", "required", "pattern", "minLength", "maxLength",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems",
	}
)

// readSchema returns the schema of a tool's arguments. One that is too large loses its deeper levels.
func readSchema(input any) *jsonschema.Schema {
	for _, depth := range []int{24, 6, 3, 2, 1} {
		r := repairer{root: input, ids: map[string]string{}, defs: object{}}
		root := r.repair(input, depth, nil)
		if root["type"] = "object"; len(r.defs) > 0 {
			root["$defs"] = r.defs
		}
		if s := decode(root, maxSchemaBytes); s != nil {
			return s
		}
	}
	return &jsonschema.Schema{Type: "object"}
}

// decode returns nil for a schema that is malformed or longer than limit.
func decode(in object, limit int) *jsonschema.Schema {
	var s jsonschema.Schema
	if raw, err := json.Marshal(in); err != nil || len(raw) > limit || json.Unmarshal(raw, &s) != nil {
		return nil
	}
	return &s
}

type repairer struct {
	root  any
	ids   map[string]string // a reference's key in defs
	defs  object
	nodes int
}

// repair copies what is sound in a schema. Via holds the references that were followed for this
// same value: to meet one again would be a loop.
func (r *repairer) repair(node any, depth int, via []string) object {
	in, _ := node.(object)
	out := plain(in)
	if r.nodes++; depth == 0 || r.nodes > maxSchemaNodes {
		return out
	}
	if ref, ok := in["$ref"].(string); ok && !slices.Contains(via, ref) {
		out["$ref"] = "#/$defs/" + r.define(ref, depth, via)
	}
	// Branches that were loosened may overlap, which oneOf forbids.
	for _, key := range [][2]string{{"allOf", "allOf"}, {"oneOf", "anyOf"}, {"anyOf", "anyOf"}} {
		if branches := r.each(in[key[0]], depth-1, via); branches != nil {
			out[key[1]] = branches
		}
	}
	for _, key := range []string{"items", "prefixItems"} {
		if tuple := r.each(in[key], depth-1, nil); tuple != nil {
			out["prefixItems"] = tuple
		}
	}
	if items, ok := in["items"].(object); ok {
		out["items"] = r.repair(items, depth-1, nil)
	}
	r.addProperties(out, in, depth-1)
	return out
}

func (r *repairer) each(nodes any, depth int, via []string) (all []object) {
	list, _ := nodes.([]any)
	for _, node := range list {
		all = append(all, r.repair(node, depth, via))
	}
	return all
}

func (r *repairer) addProperties(out, in object, depth int) {
	if properties, ok := in["properties"].(object); ok {
		repaired := object{}
		for _, name := range slices.Sorted(maps.Keys(properties)) { // the result must not vary
			repaired[name] = r.repair(properties[name], depth, nil)
		}
		out["properties"] = repaired
	}
	switch others := in["additionalProperties"]; {
	case others == nil, in["patternProperties"] != nil: // it would now apply to those too
	case others == false:
		out["additionalProperties"] = false
	default:
		out["additionalProperties"] = r.repair(others, depth, nil)
	}
}

// define copies a reference's target, wherever that is, into defs. A missing one allows anything.
func (r *repairer) define(ref string, depth int, via []string) string {
	id, known := r.ids[ref]
	if !known {
		id = strconv.Itoa(len(r.ids))
		r.ids[ref] = id
		r.defs[id] = r.repair(follow(r.root, ref), depth, append(slices.Clip(via), ref))
	}
	return id
}

// follow returns what a reference points at within root. Nothing is ever fetched.
func follow(root any, ref string) any {
	u, err := url.Parse(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range strings.Split(u.Fragment, "/")[1:] {
		list, _ := root.([]any)
		fields, _ := root.(object)
		root = fields[unescape.Replace(step)]
		if i, err := strconv.ParseUint(step, 10, 16); err == nil && int(i) < len(list) {
			root = list[i]
		}
	}
	return root
}

// plain copies the well-formed keywords that hold no schema.
func plain(in object) object {
	out := object{}
	for _, key := range plainKeywords {
		value := in[key]
		if text, ok := value.(string); ok && key == "description" {
			value = markdown.Head(text, maxDescription)
		}
		if value != nil && decode(object{key: value}, maxKeywordBytes) != nil {
			out[key] = value
		}
	}
	if pattern, ok := out["pattern"].(string); ok {
		if _, err := regexp.Compile(pattern); err != nil { // Go has no lookaround or backreferences
			delete(out, "pattern")
		}
	}
	if values, _ := out["enum"].([]any); len(values) == 0 {
		delete(out, "enum")
	}
	types, several := in["type"].([]any)
	if !several {
		types = []any{in["type"]}
	}
	switch {
	case len(types) == 0, slices.ContainsFunc(types, func(t any) bool { return !slices.Contains(typeNames, t) }):
	case in["nullable"] == true: // from OpenAPI
		out["type"] = append(slices.Clip(types), "null")
	default:
		out["type"] = in["type"]
	}
	return out
}
