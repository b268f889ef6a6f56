package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// leastContext is the smallest that Ollama gives a model unasked.
const leastContext = 2048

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

// statedWindow asks the server how large a model's context is.
func (e *endpoint) statedWindow(ctx context.Context, name string) (window int, ollama bool) {
	var list struct{ Data []listedModel }
	_ = e.get(ctx, e.BaseURL+"/models", &list) // then the list is empty
	for _, m := range list.Data {
		if (m.ID == name || len(list.Data) == 1) && m.window() > 0 { // a server with one model takes any name
			return m.window(), false
		}
	}
	window, _ = e.ollamaWindow(ctx, name)
	return window, window > 0
}

var errNotLoaded = errors.New("the model is not loaded")

// ollamaWindow returns 0 for a server that is not Ollama, and fails if it cannot tell yet.
func (e *endpoint) ollamaWindow(ctx context.Context, name string) (int, error) {
	var loaded struct{ Models []listedModel }
	if err := e.get(ctx, strings.TrimSuffix(e.BaseURL, "/v1")+"/api/ps", &loaded); err != nil || loaded.Models == nil {
		return 0, err
	}
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, name) || strings.EqualFold(m.Name, name+":latest") {
			return m.window(), nil
		}
	}
	return 0, errNotLoaded
}

// overrun fails a request that got its reply only because Ollama dropped its start, which it does
// without a word. Only a server that signs as Ollama or serves plain HTTP is asked, so no hosted provider is.
func (b *builder) overrun(ctx context.Context, r request) *failure {
	e, sent := b.endpoint, b.counted(r.tokens)
	if sent <= leastContext*3/4 || !b.ollama && !strings.HasPrefix(e.BaseURL, "http:") {
		return nil
	}
	window, _ := e.loaded.Load(ctx, b.model, func() (int, error) { return e.ollamaWindow(ctx, b.model) })
	if window == 0 || sent <= window*3/4 || b.window+b.output <= window && sent <= window {
		return nil
	}
	return &failure{cause: TooLong, ofRequest: true, context: window,
		said: fmt.Sprintf("Ollama gives it a context of only %d tokens", window), fix: "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"}
}

// get leaves into as it is if the server has no such page, and fails if it does not answer.
func (e *endpoint) get(ctx context.Context, address string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	if e.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	resp, err := e.web.Do(req)
	if _, refused := errors.AsType[*failure](err); refused {
		return nil
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	_ = json.NewDecoder(resp.Body).Decode(into)
	return nil
}
