package llm

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"bobbin/internal/config"
)

// trialOutput bounds what a trial can cost, and leaves room for a model that reasons first.
const trialOutput = 2048

// Trial is what a model showed of itself in one short conversation.
type Trial struct {
	Name    string
	Streams bool
	// Tools is why it did not call a tool and take the result, or nil if it did.
	Tools error
	// Window is the size of its context as its server states it, output included, or else 0.
	Window int
	// Truncates is set for a server that drops what does not fit without saying so.
	Truncates bool
	Usage     Usage
}

// ErrNoCall is a Trial's Tools if the model answered without the tool that it was told to call.
var ErrNoCall = errors.New("it answered without calling the tool that it was told to")

// Try has one model call a tool and answer. It fails if the model gives no reply of any kind.
func Try(ctx context.Context, model config.Model, transport http.RoundTripper) (Trial, error) {
	model.MaxOutputTokens = min(model.MaxOutputTokens, trialOutput)
	watch := &streamWatch{RoundTripper: transport}
	c := New(config.Models{Model: model}, watch, slog.New(slog.DiscardHandler))
	if err := c.Reach(ctx); err != nil {
		return Trial{}, err
	}
	var t Trial
	req := Request{
		System:  "You are being tested. Be brief.",
		History: []Message{{Role: User, Text: "Call the calc tool to work out 1234*5678, then say the result.", Pinned: true}},
		Tools: []Tool{{"calc", "Evaluate an arithmetic expression.",
			json.RawMessage(`{"type":"object","properties":{"expression":{"type":"string"}},"required":["expression"]}`)}},
	}
	reply, err := t.ask(ctx, c, req)
	switch refused, _ := errors.AsType[*Error](err); {
	case refused != nil && (refused.Cause == Misconfigured || refused.Cause == Empty): // perhaps only for the tools
		t.Tools, req.Tools = err, nil
		_, err = t.ask(ctx, c, req)
	case err != nil:
	case !slices.ContainsFunc(reply.Calls, func(c Call) bool { return c.Name == "calc" && json.Valid([]byte(c.Arguments)) }):
		t.Tools = ErrNoCall
	default:
		for i := range reply.Calls {
			reply.Calls[i].Result = "7006652"
		}
		req.History = append(req.History, reply)
		_, t.Tools = t.ask(ctx, c, req)
	}
	if err != nil {
		return t, err
	}
	e := c.endpoints[0]
	t.Streams = watch.streamed
	t.Name, _ = e.model(ctx) // it has just been asked by that name
	t.Window, t.Truncates = e.statedWindow(ctx, t.Name)
	return t, nil
}

// ask is Complete with as little patience as for a model that has a fallback.
func (t *Trial) ask(ctx context.Context, c *Client, req Request) (Message, error) {
	j, e := &job{Client: c, req: req, tools: c.toolset(req.Tools)}, c.endpoints[0]
	reply, f := j.ask(ctx, e, true)
	switch t.Usage.Add(j.usage); {
	case f == nil:
		return reply.Message, nil
	case ctx.Err() != nil:
		return Message{}, context.Cause(ctx)
	}
	return Message{}, e.explain(f)
}

// streamWatch notes whether the last reply was a stream, since the client reads a whole one just as well.
type streamWatch struct {
	http.RoundTripper
	streamed bool
}

func (w *streamWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.RoundTripper.RoundTrip(req)
	if err != nil || req.Method != http.MethodPost || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	body := bufio.NewReader(resp.Body)
	start, _ := body.Peek(1) // an error recurs in the next read
	w.streamed = !isJSON(start) && !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json")
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	return resp, nil
}
