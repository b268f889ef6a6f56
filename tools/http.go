package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"bobbin/internal/config"
)

// readAhead is read beyond what can be shown, so that a secret across the cut is seen whole.
const readAhead = 64 << 10

// httpTool is a configured endpoint whose parameters go into its path and query.
type httpTool struct {
	*endpoint
	template   string // the address up to its query; parsing it has shown that no {name} is in the host
	parameters map[string]config.Parameter
}

func newHTTPTool(name string, cfg config.HTTPTool, client *http.Client, maxChars int) (Tool, error) {
	e, err := newEndpoint(client, cfg.URL, cfg.Headers, int64(maxChars*utf8.UTFMax+readAhead))
	if err != nil {
		return Tool{}, err
	}
	template, _, _ := strings.Cut(cfg.URL, "?")
	h := httpTool{e, template, cfg.Parameters}
	return Tool{
		Name: name, Description: cfg.Description, Schema: h.schema(), Allow: cfg.Allow, Timeout: cfg.Timeout.Duration,
		Run: func(ctx context.Context, call Call) (Result, error) { return conclude(h.call(ctx, call.Arguments)) },
	}, nil
}

func (h httpTool) schema() *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: nothing}
	for _, name := range slices.Sorted(maps.Keys(h.parameters)) {
		p := h.parameters[name]
		property := &jsonschema.Schema{Type: p.Type, Description: p.Description}
		for _, value := range p.Enum {
			property.Enum = append(property.Enum, value)
		}
		s.Properties[name] = property
		if p.Required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func (h httpTool) call(ctx context.Context, arguments json.RawMessage) (string, error) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber() // a float would change the last digits of a long id
	if err := decoder.Decode(&values); err != nil {
		return "", lasting("The arguments must be a JSON object.")
	}
	address, query := h.template, url.Values{}
	for name, value := range values {
		text, err := h.spell(name, value)
		if err != nil {
			return "", err
		}
		switch placeholder := "{" + name + "}"; {
		case !strings.Contains(h.template, placeholder):
			query.Set(name, text)
		case strings.Trim(text, ". ") == "" || strings.ContainsAny(text, `/\`):
			// Escaping is not enough, since many servers decode a path before they resolve it.
			return "", lasting(name + " must not be empty, be only dots or hold a slash.")
		default:
			address = strings.ReplaceAll(address, placeholder, url.PathEscape(text))
		}
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", lasting("The arguments do not make a valid address.")
	}
	return h.get(ctx, *u, query)
}

// spell writes an argument as text. An integer comes out in plain digits even if it came as 5.0 or 1e3.
func (h httpTool) spell(name string, value any) (string, error) {
	text := fmt.Sprint(value)
	if h.parameters[name].Type != "integer" {
		return text, nil
	}
	n, ok := new(big.Rat).SetString(text)
	if !ok || !n.IsInt() {
		return "", lasting(name + " must be a whole number.")
	}
	return n.RatString(), nil
}
