package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// lastWithInitialize is the newest version of the protocol that does not begin with server/discover.
	lastWithInitialize = "2025-11-25"

	maxPages   = 100
	maxTools   = 1000
	maxMessage = 16 << 20 // bytes
)

// connection is one session with a server, and the process behind it if there is one. The SDK
// never reconnects, so each try makes a new one.
type connection struct {
	life    context.Context // ends with the connection; every request is bound to it
	cut     context.CancelCauseFunc
	doubts  chan struct{} // holds a token if the server should be listed again
	session *sdk.ClientSession
	process *process
	wg      sync.WaitGroup
}

// open starts a session in a version of the protocol, where "" is the newest that both sides know.
func (s *server) open(ctx context.Context, version string, failures int) (*connection, error) {
	c := &connection{doubts: make(chan struct{}, 1)}
	c.life, c.cut = context.WithCancelCause(ctx)
	patience := min(failures, 3)
	defer c.cutAfter(s.timing.start << patience).Stop()
	transport, err := s.dial(c)
	if err == nil {
		client := newClient(s.timing.discover<<patience, c.doubt)
		c.session, err = client.Connect(c.life, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	}
	if err != nil {
		return nil, c.abandon(err)
	}
	c.wg.Go(func() { c.cut(errors.Join(errEnded, c.session.Wait())) })
	return c, nil
}

func (s *server) dial(c *connection) (_ sdk.Transport, err error) {
	if s.cfg.Command == "" {
		client := &http.Client{Transport: &origin{s.transport, s.cfg, c}}
		return &sdk.StreamableClientTransport{Endpoint: s.cfg.URL, HTTPClient: client}, nil
	}
	out := &output{private: s.private, log: s.log, logged: &s.printed}
	if c.process, err = startProcess(s.cfg, out, c.cut); err != nil {
		return nil, err
	}
	c.wg.Go(func() {
		<-c.life.Done()
		c.process.stop()
	})
	return &sdk.IOTransport{Reader: c.process.messages, Writer: c.process.stdin}, nil
}

func (c *connection) alive() bool { return c != nil && c.life.Err() == nil }

// doubt asks for a listing, which shows whether the server is there and what it has.
func (c *connection) doubt() {
	select {
	case c.doubts <- struct{}{}:
	default:
	}
}

// cutAfter is a deadline that, unlike a context's, also ends a write to a full pipe.
func (c *connection) cutAfter(limit time.Duration) *time.Timer {
	return time.AfterFunc(limit, func() { c.cut(errSilent) })
}

// close ends the connection and waits for all that belongs to it. It returns, for the operator,
// the first thing that went wrong and the fix.
func (c *connection) close(cause error) error {
	c.cut(cause)
	if c.session != nil {
		_ = c.session.Close() // nothing more can be done for a server that does not hear of it
	}
	c.wg.Wait()
	cause = context.Cause(c.life)
	f, known := errors.AsType[fault](cause)
	switch {
	case c.process != nil:
		return c.process.explain(cause)
	case known:
		return fmt.Errorf("%w; %s", f, f.fix)
	}
	return fmt.Errorf("%w; check that url is a streamable HTTP endpoint of MCP", cause)
}

// abandon is close for a failed start, and adds what the process last printed. After a start that
// is left out, since it may quote a conversation.
func (c *connection) abandon(cause error) error {
	err := c.close(cause)
	if c.process != nil {
		return fmt.Errorf("%w%s", err, c.process.output.lastWords())
	}
	return err
}

// listing is a server's tools, as it describes them.
type listing struct {
	tools   []*sdk.Tool
	partial bool // the list went past a limit, or in a circle
}

func (c *connection) list() (listing, error) {
	var all []*sdk.Tool
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor] && len(seen) < maxPages && len(all) < maxTools; {
		seen[cursor] = true
		page, err := c.session.ListTools(c.life, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return listing{}, err
		}
		all, cursor = append(all, page.Tools...), page.NextCursor
		if cursor == "" && len(all) <= maxTools {
			return listing{tools: all}, nil
		}
	}
	return listing{tools: all[:min(len(all), maxTools)], partial: true}, nil
}
