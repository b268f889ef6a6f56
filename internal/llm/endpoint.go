package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"bobbin/internal/cache"
	"bobbin/internal/config"
	"bobbin/internal/pace"
)

const (
	listTimeout = 10 * time.Second
	// What is learnt of a model is forgotten after a while, since its server may have been changed.
	memory = time.Hour
	// maxSaid bounds the provider's words in an error, in bytes.
	maxSaid = 500
)

// notForChat matches the names of models that cannot hold a conversation.
var notForChat = regexp.MustCompile(`(?i)embed|rerank|minilm|whisper|\b(bge|gte|e5|tts)\b`)

// endpoint is one configured model, and what has been learnt of it.
type endpoint struct {
	config.Model
	host      string
	responses bool // it is called through the Responses API
	sdk       *openai.Client
	web       doer // for what the SDK has no call

	listed      *cache.Cache[struct{}, string] // its name, if none is configured
	learnt      *cache.Cache[string, profile]  // by name
	loaded      *cache.Cache[string, int]      // by name, the context that Ollama has given it
	down        pace.Gate
	gauge       gauge
	thinksFirst atomic.Bool // its last reply began with reasoning that had no opening tag
}

func newEndpoint(cfg config.Model, transport http.RoundTripper) *endpoint {
	e := &endpoint{
		Model:  cfg,
		sdk:    newSDK(cfg, transport),
		web:    newDoer(cfg, transport),
		loaded: cache.New[string, int](1, memory),
		listed: cache.New[struct{}, string](1, 365*24*time.Hour),
		learnt: cache.New[string, profile](1, memory),
	}
	if u, err := url.Parse(cfg.BaseURL); err == nil { // a bad address fails when it is used
		e.host = strings.ToLower(u.Host)
		e.responses = strings.EqualFold(u.Hostname(), "api.openai.com")
	}
	e.responses = cfg.API == config.Responses || e.responses && cfg.API != config.ChatCompletions
	return e
}

// model returns the configured name, or else the one that the server lists.
func (e *endpoint) model(ctx context.Context) (string, *failure) {
	if e.Name != "" {
		return e.Name, nil
	}
	name, err := e.listed.Load(ctx, struct{}{}, func() (string, error) { return e.list(ctx) })
	if err != nil {
		f := asFailure(err)
		f.said = "asked which model it serves: " + f.said
		return "", f
	}
	return name, nil
}

func (e *endpoint) list(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := e.sdk.ListModels(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, model := range list.Models {
		if model.ID != "" && !notForChat.MatchString(model.ID) {
			names = append(names, model.ID)
		}
	}
	switch len(names) {
	case 0:
		return "", &failure{cause: Misconfigured, said: "it lists no chat model", fix: "load one, or set model.name (or MODEL)"}
	case 1:
		return names[0], nil
	}
	return "", &failure{cause: Misconfigured, said: "it lists " + strings.Join(names, ", "), fix: "set model.name (or MODEL) to one of them"}
}

// profile returns what is known of a model, from experience or else from its name and address.
func (e *endpoint) profile(model string) profile {
	p, ok := e.learnt.Get(model)
	if !ok {
		p = profile{quirks: knownQuirks(e.host, model), window: e.ContextTokens, output: e.MaxOutputTokens, sight: maxImages}
		e.learnt.Put(model, p)
	}
	return p
}

// explain words a failure for the operator. Providers quote keys in their errors.
func (e *endpoint) explain(f *failure) *Error {
	said := f.said
	secrets := []string{e.APIKey}
	for _, value := range e.Headers {
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme such as Bearer
	}
	for _, secret := range secrets {
		if len(secret) >= 4 { // a shorter one is a placeholder, and part of ordinary words
			said = strings.ReplaceAll(said, secret, "[redacted]")
		}
	}
	if len(said) > maxSaid {
		said = said[:maxSaid] + "…"
	}
	said = strings.Join(strings.Fields(strings.ToValidUTF8(said, "")), " ")
	text := fmt.Sprintf("%s at %s: %s", cmp.Or(e.Name, "the model"), e.host, strings.TrimSuffix(said, "."))
	if f.fix != "" {
		text += "; " + f.fix
	}
	return &Error{Cause: f.cause, OfRequest: f.ofRequest && !f.retry && f.cause != Empty, Err: errors.New(text)}
}
