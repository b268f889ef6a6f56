package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/pace"
)

const retryPause = 200 * time.Millisecond

// validName is what every provider accepts.
var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Registry runs tools within their guards. It is safe for concurrent use.
type Registry struct {
	entries  []entry // sorted by name, so that a provider can cache the requests' prefix
	maxChars int
	redact   func(string) string
	log      *slog.Logger
}

type entry struct {
	Tool
	schema schema
}

// NewRegistry returns a registry of tools. Everything that they return passes through redact.
func NewRegistry(cfg config.Tools, redact func(string) string, log *slog.Logger, tools ...Tool) (*Registry, error) {
	r := &Registry{maxChars: cfg.MaxResultChars, redact: redact, log: log}
	for _, tool := range tools {
		if !validName.MatchString(tool.Name) {
			return nil, fmt.Errorf("tool %q: a name is a letter and then up to 63 letters, digits, _ or -", tool.Name)
		}
		if _, taken := r.find(tool.Name); taken {
			return nil, fmt.Errorf("two tools are called %q: rename one", tool.Name)
		}
		schema, err := compile(tool.Schema)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", tool.Name, err)
		}
		tool.Timeout = cmp.Or(tool.Timeout, cfg.Timeout.Duration)
		r.entries = append(r.entries, entry{tool, schema})
	}
	slices.SortFunc(r.entries, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	return r, nil
}

// Offer describes the tools that asker may use, sorted by name.
func (r *Registry) Offer(asker chat.Person) []llm.Tool {
	offer := make([]llm.Tool, 0, len(r.entries))
	for _, e := range r.entries {
		if e.Allow.Has(asker) {
			offer = append(offer, llm.Tool{Name: e.Name, Description: e.Description, Schema: e.schema.offered})
		}
	}
	return offer
}

// Writes tells whether name is a tool with side effects.
func (r *Registry) Writes(name string) bool {
	e, _ := r.find(name)
	return e.Writes
}

// Run calls a tool. Whatever goes wrong becomes a failed result that tells the model what to
// correct. The text is valid UTF-8, free of secrets, bounded and never empty.
func (r *Registry) Run(ctx context.Context, name string, call Call) Result {
	result := r.run(ctx, name, call)
	// Redaction comes first: a secret that the cut had halved would not be recognised.
	result.Text = trim(r.redact(strings.ToValidUTF8(result.Text, "\uFFFD")), r.maxChars)
	if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
		if result.Failed {
			result.Text = "The tool failed and gave no reason."
		}
	}
	return result
}

func (r *Registry) run(ctx context.Context, name string, call Call) Result {
	e, found := r.find(name)
	if !found || !e.Allow.Has(call.Asker) {
		return r.unknown(name, call.Asker) // one wording, so that nobody learns of others' tools
	}
	if len(bytes.TrimSpace(call.Arguments)) == 0 {
		call.Arguments = json.RawMessage("{}")
	}
	if err := e.schema.check(call.Arguments); err != nil {
		return failure("Invalid arguments: %v. Call %s again with a JSON object that matches %s", err, name, e.schema.offered)
	}
	result, err := r.attempt(ctx, e.Tool, call)
	if err != nil && !e.Writes && pace.Sleep(ctx, retryPause) == nil {
		result, err = r.attempt(ctx, e.Tool, call)
	}
	if err == nil {
		return result
	}
	if ctx.Err() != nil {
		err = errors.New("it was stopped")
	} else {
		// The error may quote the arguments, so it is left out.
		r.log.Warn("a tool failed", "tool", name, "thread", call.Thread.Key(), "timed_out", errors.Is(err, errTimeout))
	}
	return unfinished(e.Tool, err)
}

var errTimeout = errors.New("it timed out")

// attempt returns when the tool does, times out or is cancelled. A tool that ignores its context
// is left to end by itself, since a goroutine cannot be killed.
func (r *Registry) attempt(ctx context.Context, tool Tool, call Call) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, tool.Timeout)
	defer cancel()
	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				r.log.Error("a tool panicked", "tool", tool.Name, "thread", call.Thread.Key(),
					"panic", r.redact(fmt.Sprint(p)), "stack", string(debug.Stack()))
				done <- outcome{result: unfinished(tool, errors.New("it crashed"))}
			}
		}()
		result, err := tool.Run(ctx, call)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		if o.err == nil || ctx.Err() == nil {
			return o.result, o.err
		}
	case <-ctx.Done():
	}
	return Result{}, fmt.Errorf("%w after %v", errTimeout, tool.Timeout)
}

func unfinished(tool Tool, cause error) Result {
	if tool.Writes {
		return failure("%s may or may not have taken effect, so do not repeat it: %v", tool.Name, cause)
	}
	return failure("%s failed: %v", tool.Name, cause)
}

func (r *Registry) unknown(name string, asker chat.Person) Result {
	var names []string
	for _, tool := range r.Offer(asker) {
		names = append(names, tool.Name)
	}
	return failure("No tool called %q is available. Available tools: %s.", name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (r *Registry) find(name string) (entry, bool) {
	if i := slices.IndexFunc(r.entries, func(e entry) bool { return e.Name == name }); i >= 0 {
		return r.entries[i], true
	}
	return entry{}, false
}

// trim keeps the first limit characters of text, and says so if there were more.
func trim(text string, limit int) string {
	count := 0
	for i := range text {
		if count == limit {
			return fmt.Sprintf("%s\n[Truncated: only the first %d characters are shown.]", text[:i], limit)
		}
		count++
	}
	return text
}
