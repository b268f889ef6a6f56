package tools

import (
	"bytes"
	"cmp"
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

// httpTool is a configured endpoint whose parameters go into its path, and into its query or a body.
type httpTool struct {
	*endpoint
	method     string
	template   string // the address up to its query; parsing it has shown that no {name} is in the host
	parameters map[string]config.Parameter
}

func newHTTPTool(name string, cfg config.HTTPTool, transport http.RoundTripper, maxChars int) (Tool, error) {
	method := cmp.Or(cfg.Method, http.MethodGet)
	writes, client := method != http.MethodGet, following(transport)
	if writes {
		client = direct(transport)
	}
	e, err := newEndpoint(client, cfg.URL, cfg.Headers, int64(maxChars*utf8.UTFMax+readAhead))
	if err != nil {
		return Tool{}, err
	}
	template, _, _ := strings.Cut(cfg.URL, "?")
	h := httpTool{e, method, template, cfg.Parameters}
	return Tool{
		Name: name, Description: cfg.Description, Schema: h.schema(), Timeout: cfg.Timeout.Duration,
		Writes: writes, Allow: cfg.Allow, Approvers: cfg.Approvers,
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
	values, err := h.decode(arguments)
	if err != nil {
		return "", err
	}
	u, err := h.fillPath(values)
	if err != nil {
		return "", err
	}
	if h.method != http.MethodGet {
		body, _ := json.Marshal(values) // they were just read as JSON
		return h.write(ctx, h.method, *u, body)
	}
	query := url.Values{}
	for name, value := range values {
		query.Set(name, fmt.Sprint(value))
	}
	return h.get(ctx, *u, query)
}

// decode reads the arguments. An integer comes out in plain digits even if it came as 5.0 or 1e3.
func (h httpTool) decode(arguments json.RawMessage) (map[string]any, error) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber() // a float would change the last digits of a long id
	if err := decoder.Decode(&values); err != nil {
		return nil, lasting("The arguments must be a JSON object.")
	}
	for name, value := range values {
		if h.parameters[name].Type != "integer" {
			continue
		}
		n, ok := new(big.Rat).SetString(fmt.Sprint(value))
		if !ok || !n.IsInt() {
			return nil, lasting(name + " must be a whole number.")
		}
		values[name] = json.Number(n.RatString())
	}
	return values, nil
}

// fillPath returns the address, and removes from values those that went into it.
func (h httpTool) fillPath(values map[string]any) (*url.URL, error) {
	address := h.template
	for name, value := range values {
		placeholder, text := "{"+name+"}", fmt.Sprint(value)
		if !strings.Contains(h.template, placeholder) {
			continue
		}
		// Escaping is not enough, since many servers decode a path before they resolve it.
		if strings.Trim(text, ". ") == "" || strings.ContainsAny(text, `/\`) {
			return nil, lasting(name + " must not be empty, be only dots or hold a slash.")
		}
		address = strings.ReplaceAll(address, placeholder, url.PathEscape(text))
		delete(values, name)
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, lasting("The arguments do not make a valid address.")
	}
	return u, nil
}
