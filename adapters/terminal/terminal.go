// Package terminal is a platform of one person and one thread: whoever runs "bot chat".
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

const (
	maxLine     = 1 << 20 // the longest question, in bytes
	maxRequests = 1000    // for approval in one step, which has no more calls than this
)

// errNoAnswer is what Listen returns if a lone question got a notice in place of an answer.
var errNoAnswer = errors.New("the question was not answered")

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
	chat.Local
	Options
	lines   *bufio.Scanner
	replied chan chat.Message // the end of each reply
	serial  int

	shown sync.Map   // the steps and calls that have been printed
	mu    sync.Mutex // guards the writers
}

// New returns a terminal.
func New(o Options) *Terminal {
	lines := bufio.NewScanner(o.In)
	lines.Buffer(nil, maxLine)
	return &Terminal{Options: o, lines: lines, replied: make(chan chat.Message, maxRequests)}
}

// Traits implements chat.Platform.
func (t *Terminal) Traits() chat.Traits {
	return chat.Traits{Name: "terminal", Watch: t.watch, Dialect: markdown.Dialect{Headings: 6, Rules: true, Raw: true}, LiteralLimit: math.MaxInt32}
}

// Listen asks each question in turn, and returns when the input ends.
func (t *Terminal) Listen(ctx context.Context, in chat.Inbox, _ chat.State) error {
	if t.Question != "" {
		kind, err := t.ask(ctx, in, t.Question)
		if err == nil && kind != chat.Answer {
			return errNoAnswer
		}
		return err
	}
	for text, ok := t.prompt(ctx, "> "); ok; text, ok = t.prompt(ctx, "> ") {
		if text == "" {
			continue
		}
		if _, err := t.ask(ctx, in, text); err != nil {
			return err
		}
	}
	if ctx.Err() == nil && t.lines.Err() != nil {
		return fmt.Errorf("read a question of at most %d bytes: %w", maxLine, t.lines.Err())
	}
	return nil
}

// prompt waits for a line. A read cannot be cancelled, so one that ctx cuts short ends with the process.
func (t *Terminal) prompt(ctx context.Context, prompt string) (string, bool) {
	if ctx.Err() != nil {
		return "", false
	}
	t.print(t.Aside, prompt)
	scanned := make(chan bool, 1)
	go func() { scanned <- t.lines.Scan() }()
	select {
	case ok := <-scanned:
		return strings.TrimSpace(t.lines.Text()), ok
	case <-ctx.Done():
		return "", false
	}
}

// ask submits a question, has the operator decide each write, and waits for the end of the reply.
// If ctx ends first, it stops the turn.
func (t *Terminal) ask(ctx context.Context, in chat.Inbox, text string) (chat.MessageKind, error) {
	err := t.submit(in, chat.Event{Kind: chat.Said, Text: text})
	for err == nil {
		select {
		case m := <-t.replied:
			if len(m.Buttons) == 0 {
				return m.Kind, nil
			}
			choice := m.Buttons[len(m.Buttons)-1]
			if word, _ := t.prompt(ctx, m.Buttons[0].Label+"? [y/N] "); strings.EqualFold(word, "y") || strings.EqualFold(word, "yes") {
				choice = m.Buttons[0]
			}
			err = t.submit(in, chat.Event{Kind: chat.Pressed, Button: choice})
		case <-ctx.Done():
			return chat.Notice, t.submit(in, chat.Event{Kind: chat.Said, Text: string(chat.Stop)})
		}
	}
	return "", err
}

func (t *Terminal) submit(in chat.Inbox, e chat.Event) error {
	t.serial++
	e.ID, e.Time, e.Addressed = chat.MessageID(strconv.Itoa(t.serial)), time.Now(), true
	e.Thread = chat.Thread{Platform: t.Traits().Name, Channel: "chat", Direct: true}
	e.Author = chat.Operator()
	return chat.Submit(in, e)
}

// Post implements chat.Platform.
func (t *Terminal) Post(_ context.Context, _ chat.Thread, m chat.Message) (chat.MessageID, error) {
	if m.Kind == chat.Answer {
		t.print(t.Out, m.Text+"\n")
	} else {
		t.print(t.Aside, m.Text+"\n")
	}
	if !m.More {
		select {
		case t.replied <- m:
		default:
		}
	}
	return chat.MessageID(m.Key), nil
}

// watch prints each thought, and each call once it has ended.
func (t *Terminal) watch(_ chat.Thread, o chat.Outlook) {
	for i, step := range o.Steps {
		if step.Thought != "" {
			t.printOnce(fmt.Sprint(o.Turn, " ", i), "💭 "+step.Thought)
		}
		for j, action := range step.Actions {
			if action.Status == chat.Done || action.Status == chat.Failed {
				t.printOnce(fmt.Sprint(o.Turn, " ", i, " ", j), action.Line())
			}
		}
	}
}

func (t *Terminal) printOnce(key, line string) {
	if _, shown := t.shown.LoadOrStore(key, true); !shown {
		t.print(t.Aside, line+"\n")
	}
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
