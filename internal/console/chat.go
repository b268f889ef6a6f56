package console

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"bobbin/adapters/web"
	"bobbin/internal/chat"
	"bobbin/memory"
)

const (
	// conversationsKey holds the names of the console's latest conversations. The store can list
	// only all of a platform's threads, and the API may have made very many.
	conversationsKey = "console/conversations"
	maxConversations = 40
	maxShown         = 120 // entries of one conversation
	streamLife       = 5 * time.Minute
	reachTimeout     = 5 * time.Second
)

var conversationName = regexp.MustCompile(`^[A-Za-z0-9]{1,32}$`)

type chatPage struct {
	Name    string
	Earlier []link
	Cut     bool // it has more entries than are shown
	Lines   []line
	Busy    bool
}

// A line is an entry of the conversation, or a question or a step that is not one yet.
type line struct {
	memory.Entry
	URL string // of the turn that it ends
}

func chatURL(name string) string { return "./chat?c=" + name }

func (c *Console) chat(w http.ResponseWriter, r *http.Request) (err error) {
	page := chatPage{Name: r.FormValue("c")}
	if page.Name == "" {
		page.Name = rand.Text()[:12]
	} else if !conversationName.MatchString(page.Name) {
		return errNoPage
	}
	if page.Earlier, err = c.conversations(r.Context()); err != nil {
		return err
	}
	page.Earlier = choose(page.Earlier, chatURL(page.Name))
	if err := c.transcribe(r.Context(), &page); err != nil {
		return err
	}
	return c.render(w, r, view{Template: "chat", Title: "Chat", Page: page})
}

// transcribe fills in all of a conversation but the steps of its running turn, which the page's script is sent.
func (c *Console) transcribe(ctx context.Context, page *chatPage) error {
	thread := web.Thread(web.ConsoleChannel, page.Name)
	open, state, err := c.openIn(ctx, thread)
	if err != nil {
		return err
	}
	page.Busy, page.Cut = len(open) > 0, state.Last > maxShown
	var streamed chat.MessageID
	var requests []line
	for _, turn := range state.Turns() {
		if turn.Step != nil && turn.Step.Has(memory.Awaiting) {
			requests = append(requests, line{Entry: *turn.Step})
		} else if turn == state.Turn {
			streamed = turn.ID
		}
	}
	entries, err := c.Store.Entries(ctx, thread, memory.View{From: max(state.Last, maxShown) - maxShown + 1})
	for _, e := range entries {
		if e.Kind != memory.Acted || e.Turn != streamed {
			page.Lines = append(page.Lines, line{asWritten(e), openURL(thread, e.Turn)})
		}
	}
	page.Lines = append(page.Lines, requests...)
	for _, r := range open {
		if !slices.ContainsFunc(entries, func(e memory.Entry) bool { return e.Message == r.ID }) {
			page.Lines = append(page.Lines, line{Entry: memory.Entry{Kind: memory.Asked, Turn: r.ID, Text: r.Question, Scheduled: r.Scheduled}})
		}
	}
	return err
}

// conversations links to the latest ones, each by its first question.
func (c *Console) conversations(ctx context.Context) (links []link, _ error) {
	names, err := c.Store.Get(ctx, conversationsKey)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(names) {
		if title, err := c.title(ctx, web.Thread(web.ConsoleChannel, name)); err != nil {
			return nil, err
		} else if title != "" {
			links = append(links, link{Label: brief(title), URL: chatURL(name)})
		}
	}
	return links, nil
}

func (c *Console) title(ctx context.Context, t chat.Thread) (string, error) {
	first, err := c.Store.Entries(ctx, t, memory.View{Before: 2})
	if len(first) > 0 {
		return first[0].Text, nil
	} else if err != nil {
		return "", err
	}
	open, _, err := c.openIn(ctx, t)
	if len(open) > 0 {
		return open[0].Question, nil
	}
	return "", err
}

func (c *Console) chatAPI() http.Handler { return http.StripPrefix("/chat/api", c.Chat) }

// stream ends now and then, so that it cannot long outlast its session. The page connects again.
func (c *Console) stream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), streamLife)
	defer cancel()
	c.chatAPI().ServeHTTP(w, r.WithContext(ctx))
}

// say moves a conversation to the top of the list, and passes its message on.
func (c *Console) say(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("thread")
	if !conversationName.MatchString(name) {
		return errNoPage
	}
	if err := c.Store.Update(r.Context(), conversationsKey, func(old string) (string, error) {
		others := slices.DeleteFunc(strings.Fields(old), func(other string) bool { return other == name })
		return strings.Join(append([]string{name}, others[:min(len(others), maxConversations-1)]...), " "), nil
	}); err != nil {
		return err
	}
	c.chatAPI().ServeHTTP(w, r)
	return nil
}

// modelState writes why the model cannot be asked, or nothing. The page asks apart, so as not to wait for it.
func (c *Console) modelState(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeoutCause(r.Context(), reachTimeout, fmt.Errorf("the model's server did not answer within %v", reachTimeout))
	defer cancel()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := c.Reach(ctx); err != nil {
		fmt.Fprint(w, c.Redact(err.Error()))
	}
	return nil
}
