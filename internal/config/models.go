package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var methodPath = regexp.MustCompile(`/(chat/completions|completions|responses|embeddings|models)$`)

func (l *loader) models(k key, m *Models) {
	l.orVariable(k.at("base_url"), &m.BaseURL, "OPENAI_BASE_URL")
	l.orVariable(k.at("api_key"), &m.APIKey, "OPENAI_API_KEY")
	l.orVariable(k.at("name"), &m.Name, "MODEL")
	if m.APIKey != "" {
		m.BaseURL = cmp.Or(m.BaseURL, openAIURL)
	}
	m.BaseURL = cmp.Or(m.BaseURL, ollamaURL)
	l.model(k, &m.Model)
	l.prices(k, &m.Model, nil)
	l.fallbacks(k, m)
}

// ownModels settles the models of a table that may have its own, and tells whether it has.
func (l *loader) ownModels(k key, m *Models, first Model) bool {
	if !l.given(k) {
		*m = Models{}
		return false
	}
	l.derived(k, &m.Model, first)
	l.fallbacks(k, m)
	return true
}

func (l *loader) fallbacks(k key, m *Models) {
	for i := 0; i < len(m.Fallbacks) && l.err == nil; i++ {
		l.derived(k.at("fallback").item(i), &m.Fallbacks[i], m.Model)
	}
}

// derived settles a model that takes what it leaves unset from first.
func (l *loader) derived(k key, m *Model, first Model) {
	m.BaseURL = cmp.Or(m.BaseURL, first.BaseURL)
	if l.baseURL(k.at("base_url"), &m.BaseURL); m.BaseURL == first.BaseURL {
		inherit(l, k.at("api_key"), &m.APIKey, first.APIKey)
		inherit(l, k.at("name"), &m.Name, first.Name)
		inherit(l, k.at("headers"), &m.Headers, maps.Clone(first.Headers))
		inherit(l, k.at("body"), &m.Body, maps.Clone(first.Body))
	}
	inherit(l, k.at("protocol"), &m.Protocol, first.Protocol)
	inherit(l, k.at("api"), &m.API, first.API)
	inherit(l, k.at("context_tokens"), &m.ContextTokens, first.ContextTokens)
	inherit(l, k.at("max_output_tokens"), &m.MaxOutputTokens, first.MaxOutputTokens)
	inherit(l, k.at("vision"), &m.Vision, first.Vision)
	inherit(l, k.at("first_token_timeout"), &m.FirstTokenTimeout, first.FirstTokenTimeout)
	inherit(l, k.at("silence_timeout"), &m.SilenceTimeout, first.SilenceTimeout)
	l.model(k, m)
	if m.BaseURL == first.BaseURL && m.Name == first.Name {
		l.prices(k, m, &first)
	} else {
		l.prices(k, m, nil)
	}
}

// prices settles a model's prices. If same is not nil, it is the same model, and has those that m leaves unset.
func (l *loader) prices(k key, m, same *Model) {
	input, cached, output := k.at("input_price"), k.at("cached_input_price"), k.at("output_price")
	if same != nil {
		inherit(l, input, &m.InputPrice, same.InputPrice)
		inherit(l, output, &m.OutputPrice, same.OutputPrice)
	}
	if same != nil && !l.given(input) {
		inherit(l, cached, &m.CachedInputPrice, same.CachedInputPrice)
	} else {
		inherit(l, cached, &m.CachedInputPrice, m.InputPrice)
	}
	l.amount(input, m.InputPrice)
	l.amount(cached, m.CachedInputPrice)
	l.amount(output, m.OutputPrice)
	if same == nil {
		l.priced(input)
		l.priced(output)
	}
}

// priced requires a price if there is a limit on cost.
func (l *loader) priced(k key) {
	if l.costLimit != nil && !l.given(k) {
		l.fail(k, "missing, so %s would not hold; give the price per million tokens, or 0 if the model is free", l.costLimit)
	}
}

func inherit[T any](l *loader, k key, value *T, from T) {
	if !l.given(k) {
		*value = from
	}
}

// endpoint checks the base_url and api_key of a table.
func (l *loader) endpoint(k key, baseURL, apiKey *string) {
	l.baseURL(k.at("base_url"), baseURL)
	if path := methodPath.FindString(*baseURL); path != "" {
		l.fail(k.at("base_url"), "remove %s from its end; the bot adds that itself", path)
	}
	if l.token(k.at("api_key"), apiKey, "Bearer "); *baseURL == openAIURL && *apiKey == "" {
		l.fail(k.at("api_key"), `OpenAI needs a key; write api_key = "${OPENAI_API_KEY}" and set that variable`)
	}
}

func (l *loader) model(k key, m *Model) {
	l.endpoint(k, &m.BaseURL, &m.APIKey)
	oneOf(l, k.at("protocol"), &m.Protocol, Native, Text)
	oneOf(l, k.at("api"), &m.API, AutoAPI, ChatCompletions, Responses)
	l.between(k.at("context_tokens"), m.ContextTokens, 256, 100_000_000)
	l.between(k.at("max_output_tokens"), m.MaxOutputTokens, 1, 100_000_000)
	l.timeout(k.at("first_token_timeout"), m.FirstTokenTimeout)
	l.timeout(k.at("silence_timeout"), m.SilenceTimeout)
	l.headers(k.at("headers"), m.Headers)
	l.body(k.at("body"), m.Body)

	m.Name = strings.TrimSpace(m.Name)
	if m.BaseURL == openAIURL {
		m.Name = cmp.Or(m.Name, openAIModel)
	}
}

func (l *loader) body(k key, body map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(body)) {
		switch name {
		case "model":
			l.fail(k.at(name), "remove it, and set name beside base_url")
		case "messages", "input", "instructions", "stream", "tools", "tool_choice", "functions", "function_call",
			"n", "previous_response_id", "conversation", "background":
			l.fail(k.at(name), "the bot's requests would break if this field were changed; remove it")
		}
		if _, err := json.Marshal(body[name]); err != nil {
			l.fail(k.at(name), "JSON has no nan or inf; write a number")
		}
		if text, ok := body[name].(string); ok && namesCredential(name) {
			l.keep(text)
		}
	}
}
