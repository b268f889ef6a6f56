package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/pace"
)

const (
	retryPause = 200 * time.Millisecond
	maxOffer   = 128 // the most tools that providers take in one request
)

// Registry runs tools within their guards. It is safe for concurrent use.
type Registry struct {
	timeout  time.Duration
	maxChars int
	redact   func(string) string
	log      *slog.Logger

	setting sync.Mutex // orders the replacements of catalog
	catalog atomic.Pointer[catalog]
	crowded sync.Once
}

// NewRegistry returns a registry of tools. Everything that they return passes through redact.
func NewRegistry(cfg config.Tools, redact func(string) string, log *slog.Logger, tools ...Tool) (*Registry, error) {
	r := &Registry{timeout: cfg.Timeout.Duration, maxChars: cfg.MaxResultChars, redact: redact, log: log}
	r.catalog.Store(&catalog{})
	if err := r.Set("", tools); err != nil {
		return nil, err
	}
	return r, nil
}

// Set replaces the tools of a source, whose name is not empty. A tool that is malformed, or whose
// name is taken, is skipped and named in the error; the rest are set. Calls under way go on.
func (r *Registry) Set(source string, tools []Tool) error {
	r.setting.Lock()
	defer r.setting.Unlock()
	next, err := r.catalog.Load().with(source, tools, r.timeout)
	r.catalog.Store(next)
	return err
}

// Offer describes the tools that u may use: first those given to NewRegistry, and then the others
// by name. It stops at 128, or at one of the others that would take the tools past two thirds of u's window.
func (r *Registry) Offer(u User) []llm.Tool {
	all := r.catalog.Load().ordered
	offer, tokens := make([]llm.Tool, 0, min(len(all), maxOffer)), 0
	for _, e := range all {
		if !u.mayUse(e) {
			continue
		}
		if tokens += e.tokens(); len(offer) == maxOffer || e.source != "" && u.Window > 0 && tokens > u.Window*2/3 {
			r.crowded.Do(func() {
				r.log.Warn("there are more tools than the model or its context_tokens takes; narrow them with tools = [...] for an MCP server or a profile",
					"offered", len(offer), "first_left_out", e.Name)
			})
			break
		}
		offer = append(offer, e.described())
	}
	return offer
}

// All describes every tool, whoever may use it, in the order of Offer.
func (r *Registry) All() (all []llm.Tool) {
	for _, e := range r.catalog.Load().ordered {
		all = append(all, e.described())
	}
	return all
}

// Approvers returns a tool's approvers as configured. They are needed only for a write that
// nothing but the lack of approval would keep from running.
func (r *Registry) Approvers(name string, call Call) (approvers access.List, needed bool) {
	e, _, err := r.admit(name, call)
	if err != nil || !e.Writes {
		return nil, false
	}
	return e.Approvers, true
}

// Objection returns what to tell the model if a write would fail even with approval, and else "".
func (r *Registry) Objection(ctx context.Context, name string, call Call) string {
	e, arguments, err := r.admit(name, call)
	if err != nil || e.Check == nil {
		return ""
	}
	call.Arguments = arguments
	result, err := r.attempt(ctx, Tool{Name: name, Timeout: e.Timeout, Run: e.Check}, call)
	if err != nil || !result.Failed { // a check that cannot tell leaves it to the tool
		return ""
	}
	return r.presentable(result.Text)
}

// MaySee tells whether u may now use a tool, and read each of the sources that a result of it named.
func (r *Registry) MaySee(u User, name string, sources []string) bool {
	e := r.catalog.Load().named[name]
	return e != nil && u.mayUse(e) && !slices.ContainsFunc(sources, func(source string) bool { return !u.mayRead(e, source) })
}

// Parrots tells whether name is a tool whose results are the model's own words.
func (r *Registry) Parrots(name string) bool {
	e := r.catalog.Load().named[name]
	return e != nil && e.Parrots
}

// Has tells whether a tool exists, whoever may use it.
func (r *Registry) Has(name string) bool { return r.catalog.Load().named[name] != nil }

// Run calls a tool. Whatever goes wrong becomes a failed result that tells the model what to
// correct. The text is valid UTF-8, free of secrets, bounded and never empty.
func (r *Registry) Run(ctx context.Context, name string, call Call) Result {
	result := r.run(ctx, name, call)
	if result.fix != "" {
		r.log.Error("a tool is not set up correctly", "tool", name, "fix", result.fix)
	}
	result.Text = r.presentable(result.Text)
	if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
		if result.Failed {
			result.Text = "The tool failed and gave no reason."
		}
	}
	return result
}

// presentable redacts before it cuts: a secret that the cut had halved would not be recognised.
func (r *Registry) presentable(text string) string {
	return trim(r.redact(strings.ToValidUTF8(text, "\uFFFD")), r.maxChars)
}

// admit returns the tool and the arguments to give it, or else what to tell the model.
func (r *Registry) admit(name string, call Call) (*entry, json.RawMessage, error) {
	e := r.catalog.Load().named[name]
	if e == nil || !call.Asker.mayUse(e) {
		return nil, nil, r.unknown(name, call.Asker) // one wording, so that nobody learns of others' tools
	}
	arguments, err := e.schema.accept(call.Arguments)
	if err != nil {
		return nil, nil, lasting(fmt.Sprintf("Invalid arguments: %v. Call %s again with a JSON object that matches %s", err, name, e.schema.offered))
	}
	return e, arguments, nil
}

func (r *Registry) run(ctx context.Context, name string, call Call) Result {
	e, arguments, err := r.admit(name, call)
	if err != nil {
		return failure("%v", err)
	}
	if e.Writes && !call.Approved {
		return failure("%s did not run, since nobody approved it.", name)
	}
	call.Arguments = arguments
	result, err := r.attempt(ctx, e.Tool, call)
	if err != nil && !e.Writes && pace.Sleep(ctx, retryPause) == nil {
		first := result.Usage
		result, err = r.attempt(ctx, e.Tool, call)
		result.Usage.Add(first)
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
	failed := unfinished(e.Tool, err)
	failed.Usage = result.Usage
	return failed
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
	var o outcome
	select {
	case o = <-done:
		if o.err == nil || ctx.Err() == nil {
			return o.result, o.err
		}
	case <-ctx.Done():
	}
	return Result{Usage: o.result.Usage}, fmt.Errorf("%w after %v", errTimeout, tool.Timeout)
}

func unfinished(tool Tool, cause error) Result {
	if tool.Writes {
		return failure("%s may or may not have taken effect, so do not repeat it: %v", tool.Name, cause)
	}
	return failure("%s failed: %v", tool.Name, cause)
}

func (r *Registry) unknown(name string, asker User) error {
	var names []string
	for _, tool := range r.Offer(asker) {
		names = append(names, tool.Name)
	}
	return lasting(fmt.Sprintf("No tool called %q is available. Available tools: %s.", name, cmp.Or(strings.Join(names, ", "), "none")))
}

// trim keeps the first limit characters of text, and says so if there were more.
func trim(text string, limit int) string {
	if kept := head(text, limit); len(kept) < len(text) {
		return fmt.Sprintf("%s\n[Truncated: only the first %d characters are shown.]", kept, limit)
	}
	return text
}
