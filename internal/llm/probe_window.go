package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
)

// listedModel has the fields in which servers state a window. The SDK's type drops them all.
type listedModel struct {
	ID   string `json:"id"`
	Name string `json:"name"` // Ollama's own API
	Meta struct {
		Context int `json:"n_ctx"` // llama.cpp
	} `json:"meta"`
	MaxModelLen      int `json:"max_model_len"`      // vLLM
	ContextLength    int `json:"context_length"`     // OpenRouter, Ollama's own API
	ContextWindow    int `json:"context_window"`     // Groq
	MaxContextLength int `json:"max_context_length"` // Mistral
}

func (m listedModel) window() int {
	return max(0, cmp.Or(m.Meta.Context, m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContextLength))
}

// statedWindow asks the server how large a model's context is. Ollama tells only while it has the model loaded.
func (e *endpoint) statedWindow(ctx context.Context, name string, transport http.RoundTripper) (window int, ollama bool) {
	var list struct{ Data []listedModel }
	e.get(ctx, transport, e.BaseURL+"/models", &list)
	for _, m := range list.Data {
		if (m.ID == name || len(list.Data) == 1) && m.window() > 0 { // a server with one model takes any name
			return m.window(), false
		}
	}
	root, ok := strings.CutSuffix(e.BaseURL, "/v1")
	if !ok {
		return 0, false
	}
	var loaded struct{ Models []listedModel }
	e.get(ctx, transport, root+"/api/ps", &loaded)
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, name) || strings.EqualFold(m.Name, name+":latest") {
			return m.window(), true
		}
	}
	return 0, false
}

// get leaves into as it is if the server has no such page.
func (e *endpoint) get(ctx context.Context, transport http.RoundTripper, address string, into any) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return
	}
	if e.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if resp, err := (doer{client, e.Headers}).Do(req); err == nil {
		defer resp.Body.Close()
		_ = json.NewDecoder(resp.Body).Decode(into)
	}
}
