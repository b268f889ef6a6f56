// Package cluster carries what nodes tell each other without storing it. All that they must agree
// on goes through the store, so a lost notice costs only promptness.
package cluster

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// gap is the least time between two rounds of progress, in which only each turn's newest is kept.
	gap = 100 * time.Millisecond
	// patience is how long a notice may hold up a reply.
	patience = 2 * time.Second
)

// Peers are the other nodes.
type Peers interface {
	// Nodes counts them and this one.
	Nodes() int
	// Publish sends a payload to the subscribers on the other nodes, in order and at most once.
	Publish(ctx context.Context, payload []byte) error
	Subscribe(receive func(payload []byte))
}

// Alone is the Peers of a process that has its store to itself.
type Alone struct{}

// Nodes implements Peers.
func (Alone) Nodes() int { return 1 }

// Publish implements Peers.
func (Alone) Publish(context.Context, []byte) error { return nil }

// Subscribe implements Peers.
func (Alone) Subscribe(func([]byte)) {}

// Relay is a platform that is part of each node's process, such as the console's chat. It repeats on
// every node what it is told on one, since a turn may run far from the client that waits for it.
type Relay struct {
	chat.Platform
	watch func(chat.Thread, chat.Outlook) // the platform's own
	peers Peers
	log   *slog.Logger

	// sending is held to write while progress is published, so that no reply overtakes it.
	sending sync.RWMutex
	news    chan struct{} // receives when unsent has grown

	mu     sync.Mutex
	unsent map[chat.Thread]*chat.Outlook
}

// notice is what one thread has to tell: its progress, and then a post or an edit.
type notice struct {
	Thread  chat.Thread    `json:"thread"`
	Outlook *chat.Outlook  `json:"outlook,omitempty"`
	Message *chat.Message  `json:"message,omitempty"`
	Edits   chat.MessageID `json:"edits,omitempty"`
}

// NewRelay wraps a platform that has Traits.Watch, and whose Post and Edit do not block.
func NewRelay(p chat.Platform, peers Peers, log *slog.Logger) *Relay {
	r := &Relay{
		Platform: p, watch: p.Traits().Watch, peers: peers, log: log,
		news: make(chan struct{}, 1), unsent: map[chat.Thread]*chat.Outlook{},
	}
	peers.Subscribe(r.receive)
	return r
}

// Traits implements chat.Platform.
func (r *Relay) Traits() chat.Traits {
	traits := r.Platform.Traits()
	traits.Watch = r.progress
	return traits
}

// Listen implements chat.Platform, and publishes progress meanwhile.
func (r *Relay) Listen(ctx context.Context, in chat.Inbox, state chat.State) error {
	ctx, stop := context.WithCancel(ctx)
	var publishing sync.WaitGroup
	defer publishing.Wait()
	defer stop()
	publishing.Go(func() {
		for ; ctx.Err() == nil; _ = pace.Sleep(ctx, gap) {
			select {
			case <-r.news:
				r.flush(ctx)
			case <-ctx.Done():
			}
		}
	})
	return r.Platform.Listen(ctx, in, state)
}

// Post implements chat.Platform. It publishes before it returns, and so before the store calls the post made.
func (r *Relay) Post(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	r.tell(ctx, notice{Thread: t, Message: &m})
	return r.Platform.Post(ctx, t, m)
}

// Edit implements chat.Platform.
func (r *Relay) Edit(ctx context.Context, t chat.Thread, id chat.MessageID, m chat.Message) error {
	r.tell(ctx, notice{Thread: t, Message: &m, Edits: id})
	return r.Platform.Edit(ctx, t, id, m)
}

func (r *Relay) progress(t chat.Thread, o chat.Outlook) {
	if r.watch(t, o); r.peers.Nodes() <= 1 {
		return
	}
	r.mu.Lock()
	r.unsent[t] = &o
	r.mu.Unlock()
	select {
	case r.news <- struct{}{}:
	default:
	}
}

func (r *Relay) flush(ctx context.Context) {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.mu.Lock()
	var notices []notice
	for t, outlook := range r.unsent {
		notices = append(notices, notice{Thread: t, Outlook: outlook})
	}
	clear(r.unsent)
	r.mu.Unlock()
	r.publish(ctx, notices...)
}

func (r *Relay) tell(ctx context.Context, n notice) {
	r.sending.RLock()
	defer r.sending.RUnlock()
	r.mu.Lock()
	n.Outlook = r.unsent[n.Thread]
	delete(r.unsent, n.Thread)
	r.mu.Unlock()
	r.publish(ctx, n)
}

func (r *Relay) publish(ctx context.Context, notices ...notice) {
	if len(notices) == 0 || r.peers.Nodes() <= 1 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	payload, _ := json.Marshal(notices) // they hold nothing that JSON cannot
	if err := r.peers.Publish(ctx, payload); err != nil {
		r.log.Debug("could not tell the other nodes of a turn's progress", "error", err)
	}
}

func (r *Relay) receive(payload []byte) {
	var notices []notice
	if err := json.Unmarshal(payload, &notices); err != nil {
		r.log.Debug("could not read another node's notice", "error", err)
		return
	}
	for _, n := range notices {
		if n.Outlook != nil {
			r.watch(n.Thread, *n.Outlook)
		}
		switch { // a client that misses either reads the store
		case n.Message == nil:
		case n.Edits != "":
			_ = r.Platform.Edit(context.Background(), n.Thread, n.Edits, *n.Message)
		default:
			_, _ = r.Platform.Post(context.Background(), n.Thread, *n.Message)
		}
	}
}
