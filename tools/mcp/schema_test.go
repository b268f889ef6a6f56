package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestOddSchemasKeepTheirToolAndWhatCanBeChecked(t *testing.T) {
	t.Parallel()
	huge := `{"properties":{"n":{"type":"integer"},"deep":{"properties":{` +
		repeat(500, `"p%d":{"description":"`+strings.Repeat("x", 500)+`"}`) + `}}}}`
	cases := map[string]struct{ schema, good, bad string }{
		"absent":      {`null`, `{"a":1}`, `[]`},
		"not-object":  {`{"type":"string"}`, `{}`, `"a"`},
		"no-type":     {`{"properties":{"n":{"type":"integer"}}}`, `{"n":1}`, `{"n":"a"}`},
		"draft-03":    {`{"properties":{"n":{"type":"integer","required":true},"m":{"type":"any"},"o":null}}`, `{"m":1}`, `{"n":"a"}`},
		"draft-04":    {`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"maximum":5,"exclusiveMaximum":true}}}`, `{"n":1}`, `{"n":6}`},
		"draft-07":    {`{"$schema":"http://json-schema.org/draft-07/schema#","$id":"x","properties":{"t":{"items":[{"type":"string"}]}},"additionalProperties":false}`, `{"t":["a"]}`, `{"t":[1]}`},
		"lookahead":   {`{"properties":{"a":{"pattern":"^(?!x)"},"b":{"pattern":"^y"}}}`, `{"a":"z","b":"y"}`, `{"b":"z"}`},
		"overlap":     {`{"properties":{"a":{"oneOf":[{"type":"string","pattern":"(?=a)"},{"type":"string"}]}}}`, `{"a":"b"}`, `{"a":1}`},
		"root-ref":    {`{"$ref":"#/components/a%20b~1c","components":{"a b/c":{"required":["n"]}}}`, `{"n":1}`, `{}`},
		"lost-refs":   {`{"properties":{"a":{"$ref":"#/$defs/gone"},"b":{"$ref":"other.json"}},"required":["a"]}`, `{"a":1,"b":2}`, `{}`},
		"both-defs":   {`{"properties":{"a":{"$ref":"#/definitions/l/0"}},"$defs":{},"definitions":{"l":[{"type":"string"}]}}`, `{"a":"b"}`, `{"a":1}`},
		"recursive":   {`{"properties":{"n":{"type":"integer"},"next":{"$ref":"#"}}}`, `{"next":{"next":{"n":1}}}`, `{"next":{"next":{"n":"a"}}}`},
		"loop":        {`{"$ref":"#","required":["n"]}`, `{"n":1}`, `{}`},
		"nullable":    {`{"properties":{"a":{"type":"string","nullable":true,"enum":[]}}}`, `{"a":null}`, `{"a":1}`},
		"by-patterns": {`{"patternProperties":{"(?=x)":{}},"additionalProperties":false,"required":["x"]}`, `{"x":1}`, `{}`},
		"huge":        {huge, `{"deep":{"p1":1}}`, `{"n":"a"}`},
	}
	var listed sdk.ListToolsResult
	for name, c := range cases {
		listed.Tools = append(listed.Tools, &sdk.Tool{Name: name, Description: strings.Repeat("long ", 1000), InputSchema: json.RawMessage(c.schema)})
	}
	s := newSite(t, false)
	s.on("tools/list", func(context.Context, sdk.Request) (sdk.Result, error) { return &listed, nil })
	s.on("tools/call", func(context.Context, sdk.Request) (sdk.Result, error) {
		return &sdk.CallToolResult{StructuredContent: "ran"}, nil
	})
	b := start(t, s.config())
	b.awaitUp()
	for name, c := range cases {
		b.want("s_"+name, c.good, `"ran"`)
		contains(t, name+": "+b.call(t.Context(), "s_"+name, c.bad).Text, "Invalid arguments")
	}
	request := b.askModel()
	if len(request.Tools) != len(cases) || len(request.Raw) > len(cases)*2500 || strings.Contains(request.Raw, "$ref") {
		t.Errorf("the model was offered %d tools in %d bytes", len(request.Tools), len(request.Raw))
	}
}

func repeat(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}
