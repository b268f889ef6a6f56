package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/internal/secret"
	"bobbin/tools"
)

const (
	// relistPause bounds the work that a flood of notifications can cause.
	relistPause = 100 * time.Millisecond
	// maxRefusals is how many listings in a row a busy server may refuse and keep its session.
	maxRefusals = 5
)

type timing struct {
	discover, start time.Duration // doubled after each failure, up to three times
	answer          time.Duration // for a listing
	poll            time.Duration // between listings that nothing prompted
	linger          time.Duration // how long the tools of a dead server stay on offer
	steady          time.Duration // a connection this old ends a run of failures
	retry           pace.Backoff
}

func defaultTiming() timing {
	return timing{
		discover: 2 * time.Second, start: 30 * time.Second, answer: 30 * time.Second, poll: time.Minute,
		linger: 30 * time.Second, steady: 10 * time.Second,
		retry: pace.Backoff{First: 250 * time.Millisecond, Max: 30 * time.Second},
	}
}

// server keeps one server connected, and its tools in the registry.
type server struct {
	name      string
	cfg       config.MCPServer
	names     namer
	timing    timing
	registry  *tools.Registry
	transport http.RoundTripper
	private   *secret.Redactor
	log       *slog.Logger
	printed   pace.Window   // lines of its output in the log
	tried     chan struct{} // closed after the first try

	mu        sync.Mutex // guards what follows, and this server's part of the registry
	conn      *connection
	catalog   catalog
	warned    []string // the warnings of the last catalog, which outlive it
	trouble   string
	busyUntil time.Time     // the latest deadline of any call
	changed   chan struct{} // closed and replaced when conn or catalog changes
}

func (s *server) supervise(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(s.tried) })
	expiry := time.AfterFunc(s.timing.linger, s.withdraw)
	defer s.withdraw()
	defer expiry.Stop()
	for failures := 0; ctx.Err() == nil; {
		c, err := s.connect(ctx, failures)
		if err == nil {
			expiry.Stop()
			tried()
			since := time.Now()
			err = s.watch(c)
			if time.Since(since) > s.timing.steady {
				failures = 0
			}
			expiry.Reset(s.timing.linger)
		}
		if ctx.Err() == nil {
			s.report(err)
		}
		tried()
		failures++
		_ = pace.Sleep(ctx, s.timing.retry.After(failures))
	}
	tried()
}

// connect returns a connection whose tools are on offer.
func (s *server) connect(ctx context.Context, failures int) (*connection, error) {
	c, err := s.open(ctx, "", failures)
	if err != nil && !errors.Is(err, errSilent) && ctx.Err() == nil {
		// Some older servers exit when they meet server/discover, and a newer one that took it up
		// too late refuses to initialize.
		c, err = s.open(ctx, lastWithInitialize, failures)
	}
	if err != nil {
		return nil, err
	}
	if err := s.refresh(c); err != nil {
		return nil, c.abandon(err)
	}
	s.log.Info("an MCP server is connected", "tools", s.health().Tools, "protocol", c.session.InitializeResult().ProtocolVersion)
	return c, nil
}

// watch follows the list of tools until the connection ends, and returns why it did. Listing is
// also the sign of life, since the newest protocol has no ping.
func (s *server) watch(c *connection) error {
	for wait, refusals := s.timing.poll, 0; ; {
		select {
		case <-c.life.Done():
			return c.close(context.Cause(c.life))
		case <-c.doubts:
		case <-time.After(wait):
		}
		err := s.refresh(c)
		switch {
		case err == nil:
			wait, refusals = s.timing.poll, 0
		case errors.Is(err, errBusy) && refusals < maxRefusals:
			refusals++
			wait = s.timing.retry.After(refusals)
		default:
			return c.close(err)
		}
		_ = pace.Sleep(c.life, relistPause)
	}
}

// refresh lists the server's tools and offers them.
func (s *server) refresh(c *connection) error {
	s.mu.Lock()
	// A server that does one thing at a time is not dead while it may be working on a call.
	limit := max(time.Until(s.busyUntil), 0) + s.timing.answer
	s.mu.Unlock()
	defer c.cutAfter(limit).Stop()
	listing, err := c.list()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.trouble = c, ""
	s.offer(listing)
	s.announce()
	return nil
}

// withdraw takes the tools of a server that is down out of the registry.
func (s *server) withdraw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.conn.alive() {
		s.catalog = catalog{}
		_ = s.registry.Set(s.source(), nil) // only a tool can be refused
		s.announce()
	}
}

func (s *server) source() string { return "mcp:" + s.name }

func (s *server) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// report records why the server is down, and logs it unless it is what was logged last.
func (s *server) report(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if trouble := s.private.Redact(err.Error()); trouble != s.trouble {
		s.trouble = trouble
		s.log.Warn("an MCP server is down and will be tried again", "error", trouble)
	}
}

func (s *server) health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Health{Name: s.name, Connected: s.conn.alive(), Tools: len(s.catalog.writes), Error: s.trouble}
}
