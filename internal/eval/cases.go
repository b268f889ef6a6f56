// Package eval puts questions to the real agent and its model, and checks what they do.
package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/phrase"
)

const nameLength = 60

type file struct {
	Cases []Case `toml:"case"`
}

// Case is a question, and what must be true of its turn.
type Case struct {
	Name     string   `toml:"name,omitempty"`
	Question string   `toml:"question"`
	Channel  string   `toml:"channel,omitempty" config:"id"` // whose profile applies
	Context  []string `toml:"context,omitempty,multiline"`   // what others had said in the thread

	Calls       []string `toml:"calls,omitempty"` // a tool that is named twice must be called twice
	NotCalls    []string `toml:"not_calls,omitempty"`
	Contains    []string `toml:"contains,omitempty"`
	NotContains []string `toml:"not_contains,omitempty"`
	Matches     []string `toml:"matches,omitempty"`
	Cites       []string `toml:"cites,omitempty"`
	MaxSteps    int      `toml:"max_steps,omitempty"` // the answer is a step too

	Earlier []Exchange `toml:"earlier,omitempty"`
	Results []Recorded `toml:"result,omitempty"`
}

// Exchange is an earlier turn. The model is asked for its answer only if it has none.
type Exchange struct {
	Question string `toml:"question"`
	Answer   string `toml:"answer,omitempty,multiline"`
}

// Recorded is a result that is given in place of running a tool.
type Recorded struct {
	Tool      string `toml:"tool"`
	Arguments string `toml:"arguments,omitempty"` // JSON, by which to choose among a tool's results
	Text      string `toml:"text,multiline"`
	Failed    bool   `toml:"failed,omitempty"`
}

// Load reads a file of cases. An error gives the file, line, key and fix.
func Load(path string) ([]Case, error) {
	var f file
	doc, err := config.Decode(path, &f)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: no such file of cases; check the path", path)
	case err != nil:
		return nil, err
	case len(f.Cases) == 0:
		return nil, fmt.Errorf("%s has no cases; start each with [[case]]", path)
	}
	for i := range f.Cases {
		c, k := &f.Cases[i], config.Key{}.At("case").Item(i)
		c.vetInput(doc, k)
		c.vetChecks(doc, k)
		c.Name = oneLine(cmp.Or(c.Name, c.Question), nameLength)
	}
	return f.Cases, doc.Err()
}

// Profile returns the name of the profile that the case runs with, which is "" for the default one.
// It finds none if the case has a channel that no profile names.
func (c Case) Profile(profiles map[string]config.Profile) (name string, found bool) {
	for name, profile := range profiles {
		if slices.Contains(profile.Channels, c.Channel) {
			return name, true
		}
	}
	return "", c.Channel == ""
}

func (c Case) vetInput(doc config.Document, k config.Key) {
	vetQuestion := func(k config.Key, text string) {
		if !askable(text) {
			doc.Fail(k.At("question"), "give a question for the model, not a blank or a command such as help")
		}
	}
	vetQuestion(k, c.Question)
	for i, earlier := range c.Earlier {
		vetQuestion(k.At("earlier").Item(i), earlier.Question)
	}
	for i, r := range c.Results {
		switch k := k.At("result").Item(i); {
		case r.Tool == "":
			doc.Fail(k.At("tool"), "name the tool whose result this is")
		case r.Text == "":
			doc.Fail(k.At("text"), "give the text that the tool is to return")
		case r.Arguments != "" && !json.Valid([]byte(r.Arguments)):
			doc.Fail(k.At("arguments"), `must be JSON between single quotes, as in '{"city": "Oslo"}'`)
		}
	}
}

func (c Case) vetChecks(doc config.Document, k config.Key) {
	checks := c.MaxSteps
	for _, list := range []struct {
		name  string
		items []string
	}{{"calls", c.Calls}, {"not_calls", c.NotCalls}, {"contains", c.Contains}, {"not_contains", c.NotContains}, {"matches", c.Matches}, {"cites", c.Cites}} {
		if i := slices.IndexFunc(list.items, blank); i >= 0 {
			doc.Fail(k.At(list.name).Item(i), "is blank, and so checks nothing; fill it in or remove it")
		}
		checks += len(list.items)
	}
	for i, pattern := range c.Matches {
		if _, err := regexp.Compile(pattern); err != nil {
			doc.Fail(k.At("matches").Item(i), "%v; write it in RE2's syntax, between single quotes", err)
		}
	}
	for i, tool := range c.NotCalls {
		if slices.Contains(c.Calls, tool) {
			doc.Fail(k.At("not_calls").Item(i), "%s is in calls too; remove one of them", tool)
		}
	}
	if c.MaxSteps < 0 {
		doc.Fail(k.At("max_steps"), "must be 1 or more, since the answer is a step")
	} else if checks == 0 {
		doc.Fail(k, "this case checks nothing; add calls, not_calls, contains, not_contains, matches, cites or max_steps")
	}
}

func askable(text string) bool { return !blank(text) && chat.Event{Text: text}.Command() == "" }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// oneLine makes the start of a text fit on a line of a terminal or in a comment.
func oneLine(text string, limit int) string {
	return markdown.Head(phrase.OneLine(valid(markdown.Head(text, 4*limit))), limit)
}
