package setup

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// ErrStopped means that the person left before the last question.
var ErrStopped = errors.New("stopped; nothing was written")

// Ask asks for each answer that is empty, until the config can take it.
func (a *Answers) Ask(t *term.Terminal) error {
	for _, q := range []struct {
		answered bool
		text     string
		usual    func(Answers) string
		take     func(*Answers, string)
	}{
		{a.Preset != "", "Is the bot for a team or a public community?", Answers.preset,
			func(a *Answers, s string) { a.Preset = strings.TrimPrefix(s, "public ") }},
		{a.Platform != "", "Where will it answer: slack, discord, both or none?", Answers.platform,
			func(a *Answers, s string) { a.Platform = s }},
		{a.BaseURL != "", "What is the model's OpenAI-compatible address, such as http://localhost:8080/v1?",
			func(Answers) string { return "OpenAI if there is a key, else Ollama" },
			func(a *Answers, s string) { a.BaseURL = s }},
		{a.Model != "", "What is the model's name?", func(Answers) string { return "the provider's usual or only one" },
			func(a *Answers, s string) { a.Model = s }},
		{a.Admins != nil, "Who may stop or reset for anyone? Give their member ids.", func(Answers) string { return "nobody" },
			func(a *Answers, s string) {
				a.Admins = strings.FieldsFunc(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
			}},
	} {
		if q.answered {
			continue
		}
		fmt.Fprintln(t, q.text)
		t.SetPrompt("[" + q.usual(*a) + "] > ")
		if err := a.read(t, q.take); err != nil {
			return err
		}
	}
	return nil
}

func (a *Answers) read(t *term.Terminal, take func(*Answers, string)) error {
	for {
		line, err := t.ReadLine()
		if err != nil {
			return ErrStopped
		}
		tried := *a
		take(&tried, strings.TrimSpace(line))
		if _, err = tried.Config(); err == nil {
			*a = tried
			fmt.Fprintln(t)
			return nil
		}
		fmt.Fprintln(t, "That will not do:", err)
	}
}
