// Package web is the platform behind the console's chat and the HTTP API. Both have the routes,
// replies and events that docs/api.md describes. Their server bounds the time that a request may take to arrive.
package web

import (
	"context"
	"math"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

// The platform's name, and its channels. A thread's ID is the name that its caller gave it.
const (
	Name           = chat.Web
	ConsoleChannel = "console"
	APIChannel     = "api"
)

// startPatience is how long a request waits for the agent to start.
const startPatience = 30 * time.Second

// Answers tells what became of a message, even one that was sent before a restart.
type Answers interface {
	// Receipt with no id returns only the thread's open requests.
	Receipt(ctx context.Context, t chat.Thread, id chat.MessageID) (chat.Receipt, error)
}

// Platform implements chat.Platform. It listens once.
type Platform struct {
	chat.Local
	hub              *hub
	started, stopped chan struct{}

	mu    sync.RWMutex // guards inbox, which takes nothing once Listen has returned
	inbox chat.Inbox
}

// New returns the platform.
func New() *Platform {
	return &Platform{hub: newHub(), started: make(chan struct{}), stopped: make(chan struct{})}
}

// Thread returns the address of a named thread in one of the two channels.
func Thread(channel, name string) chat.Thread {
	return chat.Thread{Platform: Name, Channel: channel, ID: chat.MessageID(name), Direct: true}
}

func dialect() markdown.Dialect { return markdown.Dialect{Headings: 6, Rules: true, Tables: true} }

// Traits implements chat.Platform.
func (p *Platform) Traits() chat.Traits {
	return chat.Traits{Name: Name, Watch: p.hub.watch, Dialect: dialect(), LiteralLimit: math.MaxInt32}
}

// Listen takes requests until ctx ends, and then ends those that still wait.
func (p *Platform) Listen(ctx context.Context, in chat.Inbox, _ chat.State) error {
	p.setInbox(in)
	close(p.started)
	<-ctx.Done()
	close(p.stopped)
	p.setInbox(nil)
	return nil
}

func (p *Platform) setInbox(in chat.Inbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inbox = in
}

func (p *Platform) awaitStart(ctx context.Context) error {
	select {
	case <-p.started:
		return nil
	case <-time.After(startPatience):
	case <-ctx.Done():
	}
	return errNotRunning
}

// submit returns once an event is stored.
func (p *Platform) submit(e chat.Event) error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.inbox == nil {
		return errNotRunning
	}
	return chat.Submit(p.inbox, e)
}

// Post implements chat.Platform. Whoever is not connected finds the reply in the store.
func (p *Platform) Post(_ context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	p.hub.post(t, m)
	return chat.MessageID(m.Key), nil
}

// Edit implements chat.Platform. Only messages with buttons are ever edited.
func (p *Platform) Edit(_ context.Context, t chat.Thread, id chat.MessageID, m chat.Message) error {
	p.hub.send(t, change{closed: &closed{Message: id, Text: m.Text}})
	return nil
}
