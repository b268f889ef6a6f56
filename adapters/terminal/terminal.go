// Package terminal is a platform of one person and one thread: whoever runs "bot chat".
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

// maxLine is the longest question, in bytes.
const maxLine = 1 << 20

// ErrNoAnswer is what Listen returns if a lone question got a notice in place of an answer.
var ErrNoAnswer = errors.New("the question was not answered")

// Options are where a Terminal reads and writes.
type Options struct {
	// Question, if it is set, is the only one. Otherwise each line of In is a question.
	Question string
	In       io.Reader
	Out      io.Writer // answers
	Aside    io.Writer // the prompt, steps and notices
}

// Terminal implements chat.Platform.
type Terminal struct {
	Options
	replied chan chat.MessageKind

	mu    sync.Mutex      // guards the writers and shown
	shown map[string]bool // the lines of thinking messages that have been printed
}

// New returns a terminal.
func New(o Options) *Terminal {
	return &Terminal{Options: o, replied: make(chan chat.MessageKind, 1), shown: map[string]bool{}}
}

// Traits implements chat.Platform.
func (*Terminal) Traits() chat.Traits {
	return chat.Traits{Name: "terminal", Dialect: markdown.Dialect{Headings: 6, Rules: true, Raw: true}, LiteralLimit: 4000}
}

// Listen asks each question in turn, and returns when the input ends.
func (t *Terminal) Listen(ctx context.Context, in chat.Inbox, _ chat.State) error {
	if t.Question != "" {
		kind, err := t.ask(ctx, in, 1, t.Question)
		if err == nil && kind != chat.Answer {
			return ErrNoAnswer
		}
		return err
	}
	lines := bufio.NewScanner(t.In)
	lines.Buffer(nil, maxLine)
	for n := 1; t.prompt(ctx, lines); n++ {
		if text := strings.TrimSpace(lines.Text()); text != "" {
			if _, err := t.ask(ctx, in, n, text); err != nil {
				return err
			}
		}
	}
	if ctx.Err() == nil && lines.Err() != nil {
		return fmt.Errorf("read a question of at most %d bytes: %w", maxLine, lines.Err())
	}
	return nil
}

// prompt waits for a line. A read cannot be cancelled, so one that ctx cuts short ends with the process.
func (t *Terminal) prompt(ctx context.Context, lines *bufio.Scanner) bool {
	t.print(t.Aside, "> ")
	scanned := make(chan bool, 1)
	go func() { scanned <- lines.Scan() }()
	select {
	case ok := <-scanned:
		return ok
	case <-ctx.Done():
		return false
	}
}

// ask submits a question and waits for the end of its reply. If ctx ends first, it stops the turn.
func (t *Terminal) ask(ctx context.Context, in chat.Inbox, n int, text string) (chat.MessageKind, error) {
	stored := make(chan error, 2)
	say := func(id, text string) {
		in.Submit(chat.Event{
			Kind: chat.Said, ID: chat.MessageID(id), Time: time.Now(), Text: text, Addressed: true,
			Thread: chat.Thread{Platform: t.Traits().Name, Channel: "chat", Direct: true},
			Author: chat.Person{ID: "operator", Name: "Operator", Zone: "Local", Operator: true},
		}, func(err error) { stored <- err })
	}
	say(strconv.Itoa(n), text)
	if err := <-stored; err != nil {
		return "", err
	}
	select {
	case kind := <-t.replied:
		return kind, nil
	case <-ctx.Done():
		say("interrupt", "stop")
		return chat.Notice, nil
	}
}

// Post implements chat.Platform.
func (t *Terminal) Post(ctx context.Context, thread chat.Thread, m chat.Message) (chat.MessageID, error) {
	id := chat.MessageID(m.Key)
	switch m.Kind {
	case chat.Progress:
		return id, t.Edit(ctx, thread, id, m)
	case chat.Notice:
		t.print(t.Aside, m.Text+"\n")
	default:
		t.print(t.Out, m.Text+"\n")
	}
	if !m.More {
		select {
		case t.replied <- m.Kind:
		default:
		}
	}
	return id, nil
}

// Edit prints the lines of a thinking message that are new. A thought waits for what follows it,
// since it may be the answer being written.
func (t *Terminal) Edit(_ context.Context, _ chat.Thread, id chat.MessageID, m chat.Message) error {
	if len(m.Buttons) == 0 {
		return nil // the summary, which would land on the next prompt
	}
	text := m.Text
	if last := strings.LastIndex(text, "💭"); last >= 0 && !strings.ContainsAny(text[last:], "⏳✓✗") {
		text = text[:last]
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); t.isNew(string(id) + line) {
			t.print(t.Aside, line+"\n")
		}
	}
	return nil
}

func (t *Terminal) isNew(line string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.shown[line]
	t.shown[line] = true
	return !seen
}

// print leaves out control characters, by which a model could drive the terminal.
func (t *Terminal) print(w io.Writer, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprint(w, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}

// Resolve implements chat.Platform. There is nothing to look up.
func (*Terminal) Resolve(_ context.Context, e chat.Event) chat.Event { return e }

// History implements chat.Platform. Nothing was said before the first question.
func (*Terminal) History(context.Context, chat.Thread, chat.MessageID, int) ([]chat.Event, error) {
	return nil, nil
}

// Typing implements chat.Platform. The missing prompt is the sign of life.
func (*Terminal) Typing(context.Context, chat.Thread, chat.Question, bool) error { return nil }

// Find implements chat.Platform. No post to a terminal is ever in doubt.
func (*Terminal) Find(context.Context, chat.Thread, chat.Message) (chat.MessageID, error) {
	return "", nil
}

// Delete implements chat.Platform. What is printed stays.
func (*Terminal) Delete(context.Context, chat.Thread, chat.MessageID) error { return nil }
