package discord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"bobbin/internal/chat"
)

const firstServerKey = "first_server"

var errServersUnknown = errors.New("the bot does not know yet which Discord server it serves")

// servers knows which servers the bot is in, and which it serves: those in the config, or else
// the first that it was ever in. Anyone may be able to add it to a server of their own.
type servers struct {
	log       *slog.Logger
	known     chan struct{} // closed once served can be trusted
	markKnown func()

	mu      sync.Mutex // guards the fields below
	served  []string
	present []presence // nil before the first READY
	ignored map[string]bool
}

// presence is the bot's place in a server. READY lists each as unavailable, until its GUILD_CREATE.
type presence struct {
	ID          string    `json:"id"`
	Unavailable bool      `json:"unavailable"`
	JoinedAt    time.Time `json:"joined_at"`
}

func newServers(configured []string, log *slog.Logger) *servers {
	s := &servers{log: log, known: make(chan struct{}), served: configured, ignored: map[string]bool{}}
	if s.markKnown = sync.OnceFunc(func() { close(s.known) }); len(configured) > 0 {
		s.markKnown()
	}
	return s
}

// recall takes up the server that an earlier start chose, unless the config names any.
func (s *servers) recall(ctx context.Context, state chat.State) error {
	first, err := state.Get(ctx, firstServerKey)
	if err != nil {
		return fmt.Errorf("load which Discord server to serve: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.served) == 0 && first != "" {
		s.served = []string{first}
		s.markKnown()
	}
	return nil
}

// await waits until the served servers are known.
func (s *servers) await(ctx context.Context) error {
	select {
	case <-s.known:
		return nil
	case <-ctx.Done():
		return errServersUnknown
	}
}

// start takes in the servers that a new session begins with.
func (s *servers) start(present []presence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.present = append([]presence{}, present...)
}

func (s *servers) join(p presence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(p.ID); i >= 0 {
		s.present[i] = p
	} else {
		s.present = append(s.present, p)
	}
}

func (s *servers) leave(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.present = slices.DeleteFunc(s.present, func(p presence) bool { return p.ID == id })
}

// choose starts to serve the earliest joined server and returns its id, if none is served yet.
// The choice is for good, so among several it waits until each has said when it was joined.
func (s *servers) choose() (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.served) > 0 || len(s.present) > 1 && slices.ContainsFunc(s.present, func(p presence) bool { return p.Unavailable }) {
		return ""
	}
	defer s.markKnown()
	if len(s.present) == 0 {
		return ""
	}
	id = earliest(s.present)
	s.served = []string{id}
	for _, p := range s.present {
		s.judge(p.ID)
	}
	return id
}

func earliest(servers []presence) (id string) {
	return slices.MinFunc(servers, func(a, b presence) int { return a.JoinedAt.Compare(b.JoinedAt) }).ID
}

// admits tells whether the bot listens in a server. Direct messages, which have none, pass.
func (s *servers) admits(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return id == "" || s.judge(id)
}

// judge tells whether a server is served, and tells the operator once if it never will be.
func (s *servers) judge(id string) bool {
	served := slices.Contains(s.served, id)
	if !served && len(s.served) > 0 && !s.ignored[id] {
		s.ignored[id] = true
		s.log.Warn("ignoring a Discord server; to serve it, list its id in discord.guilds beside those served now", "server", id, "served", s.served)
	}
	return served
}

// reachable returns the served servers, but for those that the bot is known not to be in.
func (s *servers) reachable() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.served), func(id string) bool { return s.present != nil && s.index(id) < 0 })
}

func (s *servers) index(id string) int {
	return slices.IndexFunc(s.present, func(p presence) bool { return p.ID == id })
}
