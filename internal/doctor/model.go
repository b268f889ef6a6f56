package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/phrase"
)

// Models returns a check for each distinct model, under the first key that configures it.
func Models(cfg config.Config, transport http.RoundTripper) (checks []Check) {
	var seen []config.Model
	add := func(key string, models config.Models, callsTools bool) {
		for i, m := range append([]config.Model{models.Model}, models.Fallbacks...) {
			if m.BaseURL == "" || slices.ContainsFunc(seen, func(other config.Model) bool { return reflect.DeepEqual(m, other) }) {
				continue
			}
			candidate := model{m, key, callsTools, transport}
			if i > 0 {
				candidate.key = fmt.Sprintf("%s.fallback[%d]", key, i)
			}
			seen, checks = append(seen, m), append(checks, candidate.check)
		}
	}
	add("model", cfg.Model, true)
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		add("profiles."+name+".model", cfg.Profiles[name].Model, true)
	}
	if cfg.Memory.Summaries {
		add("memory.model", cfg.Memory.Model, false)
	}
	return checks
}

type model struct {
	config.Model
	key        string
	callsTools bool // false for one that only writes summaries
	transport  http.RoundTripper
}

func (m model) check(ctx context.Context) []chat.Finding {
	trial, err := llm.Try(ctx, m.Model, m.transport)
	if err != nil {
		return finding(chat.Broken, m.key, "%v", err)
	}
	return slices.Concat(
		finding(chat.Sound, m.key, "%s answers; this check spent %s", trial.Name, phrase.Count(trial.Usage.Total(), "token")),
		m.streaming(trial), m.tools(trial), m.window(trial))
}

func (m model) streaming(t llm.Trial) []chat.Finding {
	subject := m.key + " streaming"
	if !t.Streams {
		return finding(chat.Flawed, subject, "it sends each reply whole, so nobody sees an answer being written; turn on streaming in the server or its proxy")
	}
	return finding(chat.Sound, subject, "it streams its replies")
}

func (m model) tools(t llm.Trial) []chat.Finding {
	subject, fix := m.key+" tools", fmt.Sprintf(`set protocol = "text" in %s, or use a model with tool calls`, m.key)
	if m.Protocol == config.Text {
		fix = fmt.Sprintf(`set protocol = "native" in %s, or use a more capable model`, m.key)
	}
	switch refused, _ := errors.AsType[*llm.Error](t.Tools); {
	case !m.callsTools:
		return nil
	case t.Tools == nil:
		return finding(chat.Sound, subject, "it calls tools in the %s protocol", m.Protocol)
	case refused != nil && refused.Cause != llm.Misconfigured, errors.Is(t.Tools, errPatience), strings.Contains(t.Tools.Error(), ".protocol"):
		return finding(chat.Broken, subject, "%v", t.Tools) // it has its own fix
	}
	return finding(chat.Broken, subject, "%v; %s", t.Tools, fix)
}

func (m model) window(t llm.Trial) []chat.Finding {
	subject, needed := m.key+" window", m.ContextTokens+m.MaxOutputTokens
	switch {
	case t.Window == 0:
		return finding(chat.Flawed, subject, "unknown, as the server does not state it; see that the model holds %d tokens (context_tokens and max_output_tokens)", needed)
	case t.Window >= needed:
		return finding(chat.Sound, subject, "%d tokens, of which context_tokens and max_output_tokens need %d", t.Window, needed)
	}
	verdict, harm, enlarge := chat.Flawed, "long conversations may be refused", "give the model a larger context"
	if t.Window < m.ContextTokens {
		verdict = chat.Broken
	}
	if t.Truncates {
		harm, enlarge = "Ollama silently drops the start of long conversations", fmt.Sprintf("start Ollama with OLLAMA_CONTEXT_LENGTH=%d", needed)
	}
	output := min(m.MaxOutputTokens, t.Window/4)
	return finding(verdict, subject, "%d tokens, but the config needs %d, so %s; %s, or set context_tokens = %d and max_output_tokens = %d in %s",
		t.Window, needed, harm, enlarge, min(m.ContextTokens, t.Window-output), output, m.key)
}

// Embeddings has the embeddings model, if there is one, embed a word.
func Embeddings(cfg config.Embeddings, transport http.RoundTripper) Check {
	return func(ctx context.Context) []chat.Finding {
		if cfg.Name == "" {
			return nil
		}
		vectors, usage, err := llm.NewEmbedder(cfg, transport).Embed(ctx, []string{"test"})
		if err != nil {
			return finding(chat.Broken, "embeddings", "%v", err)
		}
		return finding(chat.Sound, "embeddings", "%s gives vectors of %d numbers; this check spent %s", cfg.Name, len(vectors[0]), phrase.Count(usage.Total(), "token"))
	}
}
