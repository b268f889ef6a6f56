// Package tools holds what the model may call, and the guards that every call passes through.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/links"
	"bobbin/internal/llm"
)

// Tool is one thing that the model may call.
type Tool struct {
	Name, Description string
	Schema            *jsonschema.Schema // of the arguments, with an object at its root
	Writes            bool               // has side effects, so needs approval and is never retried
	Parrots           bool               // its results are the model's own words, so vouch for no link
	Allow             access.List
	Approvers         access.List   // of a write
	Timeout           time.Duration // of one attempt; 0 is the registry's

	// May, if it is not nil, narrows Allow for a tool that reads several sources. It tells whether
	// a user may read the one that a Result names, or, for "", any at all.
	May func(u User, source string) bool

	// Run is given arguments that match Schema. It returns an error for a failure that a second
	// attempt might not meet, and a failed Result for one that would repeat. The model reads
	// both, so neither may hold a configured address or header.
	Run Func
	// Check, if it is not nil, is tried before anyone is asked to approve a write. It changes
	// nothing, and returns a failed Result where Run would.
	Check Func
}

// Func is the work of a tool.
type Func func(context.Context, Call) (Result, error)

// Call is one use of a tool.
type Call struct {
	Arguments    json.RawMessage
	Asker        User
	Thread       chat.Thread
	Turn         chat.MessageID // the same if a crash has the call run again
	Approved     bool           // without it no write runs
	Conversation Conversation
}

// Conversation is what a tool may learn of the thread that it runs in.
type Conversation interface {
	// Texts returns all that was written in the thread, oldest first, this call's own arguments included.
	Texts(ctx context.Context) ([]links.Text, error)
	// File returns an attachment's whole text. The error is for the model.
	File(ctx context.Context, name string) (text string, err error)
}

// Result is what the model observes.
type Result struct {
	Text   string
	Failed bool
	Credit string // Markdown that must be shown with any answer that used this result
	// Sources names what was read, for Tool.May to keep the result from those who may not read it.
	Sources []string
	// Cites lists the people whose words the result holds, as chat.Thread.Who names them.
	Cites []string
	Usage llm.Usage // of any model that the tool asked; it counts even beside an error

	fix string // for the log: what the operator must change
}

func failure(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// lasting is a failure that a second attempt would meet again.
type lasting string

func (l lasting) Error() string { return string(l) }

// conclude turns text or an error into what Tool.Run returns.
func conclude(text string, err error) (Result, error) {
	if cause, ok := errors.AsType[lasting](err); ok {
		return failure("%s", cause), nil
	}
	return Result{Text: text}, err
}

// Define returns a read that everyone may use, with its schema derived from the struct A.
func Define[A any](name, description string, run func(context.Context, Call, A) (Result, error)) Tool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err) // A has a field that JSON cannot hold: a mistake in the code, not in any input
	}
	return Tool{Name: name, Description: description, Schema: schema, Allow: access.List{access.Everyone}, Run: Typed(run)}
}

// Typed returns a Func that gives run the call's arguments as an A.
func Typed[A any](run func(context.Context, Call, A) (Result, error)) Func {
	return func(ctx context.Context, call Call) (Result, error) {
		var args A
		if err := json.Unmarshal(call.Arguments, &args); err != nil {
			return failure("Invalid arguments: %v.", err), nil
		}
		return run(ctx, call, args)
	}
}
