// Package console is the bot's own HTTP server: pages for its operator behind a login, and the
// endpoints that machines ask.
//
// To add a page, write its handler and pages/NAME.html, and add a line to routes and to sections.
// Links between pages begin with "./", which stands for the session's home.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/docs"
	"bobbin/internal/journal"
	"bobbin/internal/pace"
	"bobbin/memory"
	"bobbin/tools"
	"bobbin/tools/mcp"
)

// Parts are what a console shows and serves.
type Parts struct {
	Config    config.Config
	Store     memory.Store
	Live      *journal.Live
	Platforms []chat.Service
	Tools     *tools.Registry
	Servers   *mcp.Servers
	Library   *docs.Library
	Reach     func(context.Context) error // why the model cannot be asked, with the fix
	Chat      http.Handler                // behind the login, under /chat/api/
	API       http.Handler                // under /api/, with a guard of its own; nil if it is off
	Redact    func(string) string
	Log       *slog.Logger
}

// Console is the server.
type Console struct {
	Parts
	listener net.Listener
	bound    netip.AddrPort
	pages    templates
	channels *channelNames
}

// Listen takes the configured address at once, so that a clash stops the start.
func Listen(p Parts) (*Console, error) {
	listener, err := net.Listen("tcp", p.Config.Console.Listen)
	if err != nil {
		return nil, fmt.Errorf(`%w: set console.listen to a free address, or to "" to turn the console off`, err)
	}
	return &Console{
		Parts: p, listener: listener, bound: listener.Addr().(*net.TCPAddr).AddrPort(),
		pages: newTemplates(), channels: newChannelNames(),
	}, nil
}

// URL returns where people reach the console, with no trailing slash.
func (c *Console) URL() string {
	switch {
	case c.Config.Console.URL != "":
		return c.Config.Console.URL
	case c.bound.Addr().IsUnspecified():
		return fmt.Sprint("http://127.0.0.1:", c.bound.Port())
	}
	return "http://" + c.listener.Addr().String()
}

// closeTime is how long requests may go on once the console is told to stop.
const closeTime = 2 * time.Second

// readTime bounds the arrival of a request, with its body. It does not bound the reply, so streams go on.
const readTime = 10 * time.Second

func (c *Console) server(ctx context.Context) *http.Server {
	return &http.Server{
		Handler: c.routes(), ReadTimeout: readTime, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx }, // which ends streams
		ErrorLog:    slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn),
	}
}

// Run serves until ctx ends.
func (c *Console) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	server := c.server(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() {
		<-ctx.Done()
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
		defer cancel()
		if server.Shutdown(closing) != nil {
			_ = server.Close()
		}
	})
	background.Go(func() { c.keepSums(ctx) })
	background.Go(func() { c.channels.run(ctx) })
	if err := server.Serve(c.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the console: %w", err)
	}
	return nil
}

// keepSums adds up the journal as it grows, so that no page has to.
func (c *Console) keepSums(ctx context.Context) {
	const gap, perHour = 30 * time.Second, 120
	for pass := 0; ctx.Err() == nil; pass++ {
		days := 2
		if pass%perHour == 0 { // older days change only by late ratings
			days = longestPeriod
		}
		if err := journal.Settle(ctx, c.Store, days); err != nil && ctx.Err() == nil {
			c.Log.Warn("could not add up usage, so the console's pages may be slow", "error", err)
		}
		_ = pace.Sleep(ctx, gap)
	}
}

// platform returns the chat service with a name, if it is set up.
func (c *Console) platform(name string) (chat.Service, bool) {
	for _, p := range c.Platforms {
		if p.Traits().Name == name {
			return p, true
		}
	}
	return nil, false
}
