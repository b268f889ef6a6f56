// Package mcp offers the tools of Model Context Protocol servers through a tools.Registry, and
// keeps those servers running.
package mcp

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/tools"
)

const readyWait = 5 * time.Second

// Servers is all of the configured servers. It is safe for concurrent use.
type Servers struct {
	all []*server // in order of name
}

// Health is the state of one server.
type Health struct {
	Name      string
	Connected bool
	Tools     int    // how many are on offer
	Error     string // what is wrong now and how to fix it, for the operator; "" if nothing is
}

// New returns the servers without starting or contacting any. The registry should already hold
// the tools that come from elsewhere, so that none of their names is used again.
func New(servers map[string]config.MCPServer, registry *tools.Registry, transport http.RoundTripper, log *slog.Logger) *Servers {
	s := &Servers{}
	names := slices.Sorted(maps.Keys(servers))
	var reserved []string
	for _, tool := range registry.All() {
		reserved = append(reserved, tool.Name)
	}
	for _, name := range names {
		cfg := servers[name]
		s.all = append(s.all, &server{
			name: name, cfg: cfg, names: newNamer(name, names, reserved), timing: defaultTiming(),
			registry: registry, transport: transport, private: privateTo(cfg), log: log.With("mcp", name),
			printed: pace.Window{Rate: pace.Rate{N: loggedLines, Per: time.Minute}},
			tried:   make(chan struct{}), changed: make(chan struct{}),
		})
	}
	return s
}

// Run keeps every server connected until ctx ends, and returns once all of them have stopped.
// It may be called once.
func (s *Servers) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, server := range s.all {
		wg.Go(func() { server.supervise(ctx) })
	}
	wg.Wait()
}

// Ready returns once Run has tried every server, or after five seconds at most.
func (s *Servers) Ready(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readyWait)
	defer cancel()
	for _, server := range s.all {
		select {
		case <-server.tried:
		case <-ctx.Done():
		}
	}
}

// Health describes the servers in order of name.
func (s *Servers) Health() []Health {
	all := make([]Health, len(s.all))
	for i, server := range s.all {
		all[i] = server.health()
	}
	return all
}
