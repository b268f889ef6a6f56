package llm

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/internal/sim/modelsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testKey = "sk-test-secret"

var testTools = []Tool{
	{"get_weather", "The weather now.", json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`)},
	{"calc", "Arithmetic.", json.RawMessage(`{"type":"object","properties":{"expression":{"type":"string"}},"required":["expression"]}`)},
	{"now", "The time.", json.RawMessage(`{"type":"object"}`)},
}

// model returns the settings for a name at a host, which no test dials.
func model(host, name string) config.Model {
	return config.Model{
		BaseURL: "https://" + host + "/v1", APIKey: testKey, Name: name, Protocol: config.Native, API: config.AutoAPI,
		ContextTokens: 32000, MaxOutputTokens: 8192, Vision: true,
		FirstTokenTimeout: config.Duration{Duration: 5 * time.Minute}, SilenceTimeout: config.Duration{Duration: 2 * time.Minute},
	}
}

func anyModel() config.Model { return model("llm.test", "m") }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newClient(transport http.RoundTripper, models ...config.Model) *Client {
	return New(config.Models{Model: models[0], Fallbacks: models[1:]}, transport, slog.New(slog.DiscardHandler))
}

// loopback sends requests for every host to one local server.
func loopback(t testing.TB, address string) http.RoundTripper {
	to, _ := url.Parse(address)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Scheme, r.URL.Host = to.Scheme, to.Host
		return transport.RoundTrip(r)
	})
}

// simulate returns a client that does not wait between retries, and the server behind all its models.
func simulate(t testing.TB, models ...config.Model) (*Client, *modelsim.Server) {
	server := modelsim.New(t)
	c := newClient(loopback(t, server.URL()), models...)
	c.backoff = pace.Backoff{First: time.Microsecond, Max: time.Microsecond}
	return c, server
}

func respond(status int, header http.Header, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}
}

func user(text string) Message   { return Message{Role: User, Text: text} }
func answer(text string) Message { return Message{Role: Assistant, Text: text} }
func pinned(text string) Message { return Message{Role: User, Text: text, Pinned: true} }

func called(result string) Message {
	return Message{Role: Assistant, Calls: []Call{{ID: "call_1", Name: "calc", Arguments: "{}", Result: result}}}
}

func question(history ...Message) Request {
	return Request{System: "Be brief.", History: append([]Message{pinned("Why?")}, history...), Tools: testTools}
}

func complete(t testing.TB, c *Client, req Request) Reply {
	t.Helper()
	reply, err := c.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func wantCause(t testing.TB, err error, cause Cause, mentions ...string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Cause != cause {
		t.Fatalf("got the error %#v (%v), want cause %d", err, err, cause)
	}
	wantText(t, err.Error(), append(mentions, "!"+testKey)...)
}

// wantText checks that a text holds each part, or with a leading "!" does not.
func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == absent {
			t.Errorf("want %s in %.2000s", part, text)
		}
	}
}

func lastBody(server *modelsim.Server) string {
	requests := server.Requests()
	return requests[len(requests)-1].Raw
}

func sse(payloads ...string) string { return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n" }
func delta(fields string) string    { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }
func calls(deltas string) string    { return delta(`"tool_calls":[` + deltas + `]`) }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

var fine = sse(delta(`"content":"Fine."`), finish("stop"), "[DONE]")

// brief writes a message as "text|name arguments|…".
func brief(m Message) string {
	parts := []string{m.Text}
	for _, call := range m.Calls {
		parts = append(parts, call.Name+" "+call.Arguments)
	}
	return strings.Join(parts, "|")
}
