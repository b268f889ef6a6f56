package tools

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"bobbin/internal/config"
	"bobbin/internal/links"
)

// thread is a conversation in which a person said one thing, which is also the file build.log.
type thread struct{ said, arguments string }

func (c thread) Texts(context.Context) ([]links.Text, error) {
	return []links.Text{{Text: c.said}, {Text: c.arguments, ByModel: true}}, nil
}

func (c thread) File(_ context.Context, name string) (string, error) {
	if name != "build.log" {
		return "", errors.New("there is only build.log")
	}
	return c.said, nil
}

func useAfter(t *testing.T, r *Registry, said, name, arguments string) Result {
	return r.Run(t.Context(), name, Call{Arguments: json.RawMessage(arguments), Conversation: thread{said, arguments}})
}

func TestPagesFitAndAddUpToTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := config.Tools{MaxResultChars: rapid.IntRange(100, 500).Draw(t, "limit")}
		text := strings.Repeat(rapid.StringMatching("[a北😀 \n]{0,40}").Draw(t, "text"), 40)
		_, pages := Page(text, 0, cfg)
		var whole strings.Builder
		for n := 1; n <= pages; n++ {
			page, _ := Page(text, n, cfg)
			whole.WriteString(page)
			if got := paged(text, n, cfg); !utf8.ValidString(page) || utf8.RuneCountInString(got.Text) > cfg.MaxResultChars {
				t.Errorf("page %d is %q", n, got.Text)
			}
		}
		if whole.String() != text {
			t.Errorf("the pages make %q", &whole)
		}
	})
}

func TestAFileIsReadInPagesOfWholeLines(t *testing.T) {
	r, file := builtin(t, settings()), strings.Repeat("compiling a.c\n", 100)+"E4417"
	for _, c := range []struct {
		arguments, want string
		failed          bool
	}{
		{`{"name":"build.log","page":null}`, "[Page 1 of 2. Ask for the next to read on.]\ncompiling", false},
		{`{"name":"build.log","page":2}`, "[Page 2 of 2.]\ncompiling", false},
		{`{"name":"build.log","page":2}`, "E4417", false},
		{`{"name":"build.log","page":3}`, "1 to 2", true},
		{`{"name":"build.log","page":-1}`, "1 to 2", true},
		{`{"name":"other"}`, "only build.log", true},
	} {
		expect(t, useAfter(t, r, file, ReadFile, c.arguments), c.failed, c.want)
	}
}
