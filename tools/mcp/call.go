package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/tools"
)

// call sends a call once. Whether to try again is for the registry to decide.
func (s *server) call(ctx context.Context, name string, writes bool, arguments json.RawMessage) (tools.Result, error) {
	c := s.await(ctx, name, writes)
	if c == nil {
		return tools.Result{Text: "The tool is not available now, so nothing was done.", Failed: true}, ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		failure, err := s.failed(c, err)
		s.verify(ctx, c, err != nil && !writes)
		return failure, err
	}
	if result.NeedsInput() {
		return tools.Result{Text: "The tool did not finish: its server wants input that this bot does not give, or is busy.", Failed: true}, nil
	}
	return tools.Result{Text: textOf(result), Failed: result.IsError}, nil
}

// verify has the server listed again. A call that will be tried again waits a while for the outcome,
// or that one try might go to a connection which is about to be found dead.
func (s *server) verify(ctx context.Context, c *connection, wait bool) {
	s.mu.Lock()
	changed := s.changed
	s.mu.Unlock()
	if c.doubt(); wait {
		select {
		case <-changed:
		case <-ctx.Done(): // as it is once the connection ends
		case <-time.After(s.timing.discover):
		}
	}
}

// await returns the connection, waiting through a restart. It returns nil if ctx ends or the tool
// is no longer what it was: one that has become a write has not been approved.
func (s *server) await(ctx context.Context, name string, writes bool) *connection {
	for ctx.Err() == nil {
		s.mu.Lock()
		c, changed := s.conn, s.changed
		writesNow, offered := s.catalog.writes[name]
		if deadline, _ := ctx.Deadline(); c.alive() && deadline.After(s.busyUntil) {
			s.busyUntil = deadline
		}
		s.mu.Unlock()
		switch {
		case !offered || writesNow != writes:
			return nil
		case c.alive():
			return c
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// failed words a call's error for the model. Only a refusal of the call itself shows that nothing ran.
func (s *server) failed(c *connection, err error) (tools.Result, error) {
	if f, ok := errors.AsType[fault](errors.Join(err, context.Cause(c.life))); ok {
		return tools.Result{}, f
	}
	refused, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return tools.Result{}, errors.New("no reply that could be read came from the server")
	}
	message := s.private.Redact(refused.Message)
	switch refused.Code {
	case jsonrpc.CodeInvalidParams, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound:
		return tools.Result{Text: "The server refused the call: " + message, Failed: true}, nil
	}
	return tools.Result{}, errors.New("the server reported an error: " + message)
}
