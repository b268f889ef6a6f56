package llm

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/config"
	"bobbin/internal/pace"
)

// A model that is down is asked last for this long, or for as long as it said to wait.
const (
	shortestRest = time.Minute
	longestRest  = 15 * time.Minute
)

// Client asks a model, and its fallbacks when that fails. It is safe for concurrent use.
type Client struct {
	endpoints []*endpoint // the main model first
	specs     *cache.Cache[toolKey, *toolSpec]
	backoff   pace.Backoff
	log       *slog.Logger
}

// New returns a client, without contacting any server. The transport should keep as many idle
// connections to a host as there are parallel turns.
func New(cfg config.Models, transport http.RoundTripper, log *slog.Logger) *Client {
	c := &Client{
		specs:   cache.New[toolKey, *toolSpec](1024, 24*time.Hour),
		backoff: pace.Backoff{First: 500 * time.Millisecond, Max: 4 * time.Second},
		log:     log,
	}
	for _, model := range append([]config.Model{cfg.Model}, cfg.Fallbacks...) {
		c.endpoints = append(c.endpoints, newEndpoint(model, transport))
	}
	return c
}

// Check finds the name of each model that has none, which costs no tokens. It fails if that is
// impossible for the main model, and only logs it for a fallback.
func (c *Client) Check(ctx context.Context) error {
	for i, e := range c.endpoints {
		_, f := e.model(ctx)
		switch {
		case f == nil:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case i == 0:
			return e.explain(f)
		default:
			c.log.Warn("a fallback model cannot be used now", "error", e.explain(f))
		}
	}
	return nil
}

// Complete asks for the next step of a conversation. It fails with an *Error, or with the cause of
// ctx's end. A model may reply with calls even when it was offered no tools.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	j := &job{Client: c, req: req, tools: c.toolset(req.Tools), draft: draft{show: req.Draft}}
	var failed *Error
	order := c.order()
	for i, e := range order {
		reply, f := j.ask(ctx, e, i < len(order)-1)
		if f == nil {
			reply.Usage = j.usage
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{Usage: j.usage}, context.Cause(ctx)
		}
		err := e.explain(f)
		if failed == nil {
			failed = err
		} else {
			failed.Err = errors.Join(failed.Err, err.Err)
		}
		if f.cause == Filtered { // asking another model would be a way round the filter
			failed.Cause = Filtered
			break
		}
		if !f.ofRequest {
			e.down.Close("", min(max(f.wait, shortestRest), longestRest))
		}
		if i < len(order)-1 {
			c.log.Warn("asking the next model", "error", err)
		}
	}
	return Reply{Usage: j.usage}, failed
}

// order returns the models as configured, but those that are down last.
func (c *Client) order() []*endpoint {
	var up, down []*endpoint
	for _, e := range c.endpoints {
		if e.down.Closed("") > 0 {
			down = append(down, e)
		} else {
			up = append(up, e)
		}
	}
	return slices.Concat(up, down)
}
