package web

import (
	"slices"
	"sync"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
)

const (
	maxClients = 1000 // of each channel
	maxBacklog = 256  // changes that one client has yet to take
	maxRunning = 2000 // turns whose outlook is kept for clients that come later
)

// change is one piece of a thread's news. One field is set.
type change struct {
	outlook *chat.Outlook
	reply   *reply
	closed  *closed
}

// hub hands each thread's changes to its clients, and never waits for one.
type hub struct {
	mu      sync.Mutex // guards all of the hub, and each client's backlog
	running *cache.Cache[string, chat.Outlook]
	clients map[string][]*client // by thread
	counts  map[string]int       // by channel
}

// client is one open request's view of a thread.
type client struct {
	hub     *hub
	thread  chat.Thread
	news    chan struct{} // receives when the backlog has grown
	backlog []change
	behind  bool // the backlog has overflowed since it was last taken
}

func newHub() *hub {
	return &hub{running: cache.New[string, chat.Outlook](maxRunning, time.Hour), clients: map[string][]*client{}, counts: map[string]int{}}
}

// join returns a client of a thread, and the last that was seen of its running turn.
func (h *hub) join(t chat.Thread) (*client, chat.Outlook, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.counts[t.Channel] >= maxClients {
		return nil, chat.Outlook{}, errCrowded
	}
	c := &client{hub: h, thread: t, news: make(chan struct{}, 1)}
	h.counts[t.Channel]++
	h.clients[t.Key()] = append(h.clients[t.Key()], c)
	outlook, _ := h.running.Get(t.Key())
	return c, outlook, nil
}

func (c *client) leave() {
	h, key := c.hub, c.thread.Key()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts[c.thread.Channel]--
	if h.clients[key] = slices.DeleteFunc(h.clients[key], func(other *client) bool { return other == c }); len(h.clients[key]) == 0 {
		delete(h.clients, key)
	}
}

// take empties the backlog, and tells whether any of it was lost.
func (c *client) take() (changes []change, lost bool) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	changes, lost, c.backlog, c.behind = c.backlog, c.behind, nil, false
	return changes, lost
}

func (h *hub) watch(t chat.Thread, o chat.Outlook) {
	h.running.Put(t.Key(), o)
	h.send(t, change{outlook: &o})
}

func (h *hub) post(t chat.Thread, m chat.Message) {
	r := replyOf(m)
	if o, ok := h.running.Get(t.Key()); ok && o.Turn == r.Turn {
		if r.Steps = o.Steps; r.Kind != approval {
			h.running.Forget(t.Key())
		}
	}
	h.send(t, change{reply: &r})
}

// send adds a change to each client's backlog, where an outlook replaces the one before it.
func (h *hub) send(t chat.Thread, news change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.clients[t.Key()] {
		switch last := len(c.backlog) - 1; {
		case last >= 0 && news.replaces(c.backlog[last]):
			c.backlog[last] = news
		case len(c.backlog) < maxBacklog:
			c.backlog = append(c.backlog, news)
		default:
			c.behind = true
		}
		select {
		case c.news <- struct{}{}:
		default:
		}
	}
}

// replaces holds only for a change of the draft, so that a client sees each step.
func (c change) replaces(old change) bool {
	return c.outlook != nil && old.outlook != nil && sameSteps(*c.outlook, *old.outlook)
}

func sameSteps(a, b chat.Outlook) bool {
	return a.Turn == b.Turn && slices.Equal(a.Notes, b.Notes) && slices.EqualFunc(a.Steps, b.Steps, func(a, b chat.Step) bool {
		return a.Thought == b.Thought && slices.Equal(a.Actions, b.Actions)
	})
}
