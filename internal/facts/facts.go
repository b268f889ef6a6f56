// Package facts is the bot's long-term memory: what people have told it, kept for the place where
// they said it.
package facts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// keyPrefix and a place make the key of one record, so that a cap is checked and kept in one update.
const keyPrefix = "facts/"

// Fact is one thing that a person had the bot remember. Its tags are part of the store's format.
type Fact struct {
	ID     string      `json:"id"`   // unique within its place, and never reused for other words
	Text   string      `json:"text"` // one line
	Author chat.Person `json:"author"`
	Who    string      `json:"who"` // the author, as chat.Thread.Who names them
	Time   time.Time   `json:"time"`
}

// record is what is stored for a place that has facts.
type record struct {
	Facts []Fact `json:"facts,omitempty"` // oldest first
}

// Place names whose facts a thread has: those of its channel, which may be a person's direct
// messages, or its own if it is private.
func Place(t chat.Thread, s chat.Standing) string {
	if s.Private {
		return t.Key()
	}
	return t.Place()
}

// Describe lists facts for the model, one to a line. People choose their names, so those are quoted.
func Describe(facts []Fact) string {
	lines := make([]string, len(facts))
	for i, f := range facts {
		lines[i] = fmt.Sprintf("[%s] %q said on %s: %s", f.ID, cmp.Or(f.Author.Name, f.Author.ID), f.Time.Format(time.DateOnly), f.Text)
	}
	return strings.Join(lines, "\n")
}

// All returns every fact, by place.
func All(ctx context.Context, values memory.Values) (map[string][]Fact, error) {
	stored, err := values.Scan(ctx, memory.Span{Prefix: keyPrefix})
	if err != nil {
		return nil, fmt.Errorf("reading facts: %w", err)
	}
	all := make(map[string][]Fact, len(stored))
	for _, v := range stored {
		if all[strings.TrimPrefix(v.Key, keyPrefix)], err = decode(v.Text); err != nil {
			return nil, fmt.Errorf("reading %s: %w", v.Key, err)
		}
	}
	return all, nil
}

// Delete removes a fact, whoever said it. One that is not there is no error.
func Delete(ctx context.Context, values memory.Values, place, id string) error {
	return update(ctx, values, place, func(facts []Fact) ([]Fact, error) {
		return slices.DeleteFunc(facts, withID(id)), nil
	})
}

// Erase removes a person's facts from every place. who is as chat.Thread.Who has it.
func Erase(ctx context.Context, values memory.Values, who string) (removed int, err error) {
	all, err := All(ctx, values)
	if err != nil {
		return 0, err
	}
	for place, facts := range all {
		if !slices.ContainsFunc(facts, by(who)) {
			continue
		}
		var theirs int
		err := update(ctx, values, place, func(facts []Fact) ([]Fact, error) {
			theirs = count(facts, by(who))
			return slices.DeleteFunc(facts, by(who)), nil
		})
		if err != nil {
			return removed, err
		}
		removed += theirs
	}
	return removed, nil
}

func withID(id string) func(Fact) bool { return func(f Fact) bool { return f.ID == id } }

func by(who string) func(Fact) bool { return func(f Fact) bool { return f.Who == who } }

func count(facts []Fact, match func(Fact) bool) (n int) {
	for _, f := range facts {
		if match(f) {
			n++
		}
	}
	return n
}

// update changes a place's facts atomically. change may be called more than once.
func update(ctx context.Context, values memory.Values, place string, change func([]Fact) ([]Fact, error)) error {
	err := memory.UpdateRecord(ctx, values, keyPrefix+place, func(r *record) (err error) {
		r.Facts, err = change(r.Facts)
		return err
	})
	if err != nil {
		return fmt.Errorf("changing facts: %w", err)
	}
	return nil
}

func decode(stored string) ([]Fact, error) {
	r, err := memory.RecordOf[record](stored)
	return r.Facts, err
}
