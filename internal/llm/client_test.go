package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func TestFailuresAreRetriedOnlyIfThatMayHelp(t *testing.T) {
	t.Parallel()
	fail := modelsim.Failure
	for _, c := range []struct {
		reply    modelsim.Reply
		cause    Cause
		requests int
		mention  string
	}{
		{fail(401, "x", "The key "+testKey+" is wrong."), Misconfigured, 1, "model.api_key"},
		{modelsim.Reply{Status: 400, Body: `[{"error":{"code":400,"message":"API key not valid."}}]`}, Misconfigured, 1, "model.api_key"},
		{fail(404, "model_not_found", "No such model"), Misconfigured, 1, "model.name"},
		{modelsim.Reply{Status: 200, Header: http.Header{"Content-Type": {"text/html"}}, Body: "<html>"}, Misconfigured, 1, "model.base_url"},
		{modelsim.Reply{Status: 308, Header: http.Header{"Location": {"/v2"}}}, Misconfigured, 1, "/v2"},
		{fail(400, "x", "gemma does not support tools"), Misconfigured, 1, `protocol = "text"`},
		{fail(400, "x", "Function tools with reasoning_effort are not supported"), Misconfigured, 2, `"responses"`},
		{modelsim.Reply{Status: 422, Body: `{"object":"error","message":{"detail":[{"msg":"Extra inputs","loc":["body","x"],"input":"private"}]}}`}, Misconfigured, 1, "Extra inputs [body x];"},
		{fail(429, "insufficient_quota", "You exceeded your current quota"), NoCredit, 1, "credit"},
		{fail(429, "enforced_spend_limit_reached", ""), NoCredit, 1, "credit"},
		{fail(402, "x", "No credit"), NoCredit, 1, "credit"},
		{fail(400, "content_filter", "Filtered"), Filtered, 1, "Filtered"},
		{modelsim.Reply{SSE: sse(delta(`"content":"Wel"`), finish("content_filter"))}, Filtered, 1, "content_filter"},
		{fail(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota"), Unavailable, 5, "429"},
		{fail(529, "overloaded", strings.Repeat("很忙", 9000)), Unavailable, 5, "很忙"},
		{fail(400, "tool_use_failed", "Bad call"), Unavailable, 3, "Bad call"},
		{modelsim.Reply{Text: strings.Repeat("word ", 20), Cut: true}, Unavailable, 5, "broke off"},
		{modelsim.Reply{SSE: sse(delta(`"content":"Hal"`), delta(``), "[DONE]")}, Unavailable, 5, "ended before"},
		{modelsim.Reply{SSE: ": ping\n\n" + sse(`{"error":"Out of memory"}`)}, Unavailable, 5, "Out of memory"},
		{modelsim.Reply{SSE: sse(`{"id":"g","error":{"code":502,"message":"Upstream"},"choices":[{"finish_reason":"error"}]}`)}, Unavailable, 5, "Upstream"},
		{modelsim.Reply{SSE: sse(`{"error":{"code":"402","message":"Pay"}}`)}, NoCredit, 1, "Pay"},
		{modelsim.Reply{SSE: `error: {"code":500,"message":"Slot"}`}, Unavailable, 5, "Slot"},
		{modelsim.Reply{SSE: sse(`{"x":` + strings.Repeat("[", 100_000))}, Unavailable, 5, "not a chunk"},
		{modelsim.Reply{Text: "<think>\nhmm</think> "}, Empty, 3, "empty"},
		{modelsim.Reply{Text: "<think>\nhmm", Truncated: true}, Empty, 1, "max_output_tokens"},
		{fail(400, "context_length_exceeded", "Too long"), TooLong, 4, "context_tokens"},
	} {
		client, server := simulate(t, anyModel())
		server.Script(modelsim.InTurn(c.reply))
		_, err := client.Complete(t.Context(), question())
		wantCause(t, err, c.cause, c.mention)
		if n := len(server.Requests()); n > c.requests || n < c.requests && c.cause != TooLong || len(err.Error()) > 800 {
			t.Errorf("%d requests, want %d, for: %v", n, c.requests, err)
		}
	}
}

func TestARetryStartsTheDraftAgainAndIsPaidFor(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	server.Script(modelsim.InTurn(modelsim.Reply{Text: strings.Repeat("old ", 20), Cut: true}, modelsim.Reply{Text: "A new answer."}))
	var drafts []string
	req := question()
	req.Draft = func(text string) { drafts = append(drafts, text) }
	reply := complete(t, c, req)
	if want := []string{"", "A new an", "A new answer."}; !slices.Equal(drafts[len(drafts)-3:], want) {
		t.Errorf("drafts %q", drafts)
	}
	if once := len(lastBody(server)) / 4; reply.Usage.Input < 2*once {
		t.Errorf("%d input tokens for two requests of %d", reply.Usage.Input, once)
	}
}

func TestWaitsAsToldAndGivesUpInTime(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status      int
		header      http.Header
		body        string
		failures    int
		least, most time.Duration
		fails       bool
	}{
		"outage":       {status: 503, failures: 99, least: 5 * time.Second, most: 10 * time.Second, fails: true},
		"seconds":      {status: 429, header: http.Header{"Retry-After": {"60"}}, failures: 1, least: time.Minute, most: time.Minute},
		"milliseconds": {status: 429, header: http.Header{"Retry-After-Ms": {"1500"}}, failures: 1, least: 1500 * time.Millisecond, most: 1500 * time.Millisecond},
		"date":         {status: 503, header: http.Header{"Retry-After": {"Sat, 01 Jan 2000 00:00:20 GMT"}}, failures: 1, least: 20 * time.Second, most: 20 * time.Second},
		"in the body":  {status: 429, body: `[{"error":{"details":[{"retryDelay": "51s"}]}}]`, failures: 1, least: 51 * time.Second, most: 51 * time.Second},
		"passing 402":  {status: 402, header: http.Header{"Retry-After": {"3"}}, failures: 1, least: 3 * time.Second, most: 3 * time.Second},
		"an hour":      {status: 429, header: http.Header{"Retry-After": {"3600"}}, failures: 1, fails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := newClient(roundTripper(func(*http.Request) (*http.Response, error) {
				if c.failures--; c.failures >= 0 {
					return respond(c.status, c.header, c.body), nil
				}
				return respond(200, nil, fine), nil
			}), anyModel())
			start := time.Now()
			_, err := client.Complete(t.Context(), question())
			if took := time.Since(start); took < c.least || took > c.most || (err != nil) != c.fails {
				t.Errorf("%s: %v after %s", name, err, took)
			}
		})
	}
}

// dripping sends the events a minute apart, and then the last one for ever.
func dripping(events ...string) roundTripper {
	return func(req *http.Request) (*http.Response, error) {
		r, w := io.Pipe()
		go func() {
			for i := 0; req.Context().Err() == nil; i++ {
				fmt.Fprint(w, events[min(i, len(events)-1)])
				select {
				case <-time.After(time.Minute):
				case <-req.Context().Done():
				}
			}
			w.CloseWithError(req.Context().Err())
		}()
		return &http.Response{StatusCode: 200, Body: r}, nil
	}
}

func TestDeadlines(t *testing.T) {
	t.Parallel()
	const alive = ": keep-alive\n\n"
	word, role := sse(delta(`"content":"x"`)), sse(delta(`"role":"assistant","content":""`))
	for name, c := range map[string]struct {
		events []string
		about  time.Duration
		fails  string
	}{
		"keep-alives are not tokens": {[]string{role, alive}, 10 * time.Minute, "first_token_timeout"},
		"nor are empty chunks":       {[]string{word, role}, 4 * time.Minute, "silence_timeout"},
		"an endless drip":            {[]string{word}, 2 * time.Hour, "silence_timeout"},
		"slow but alive":             {[]string{role, alive, alive, alive, sse(delta(`"reasoning":"x"`)), word, word, word, fine}, 8 * time.Minute, ""},
		"left open after the end":    {[]string{word + sse(finish("stop")), alive}, time.Second, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			reply, err := newClient(dripping(c.events...), anyModel()).Complete(t.Context(), question())
			if took := time.Since(start); (took-c.about).Abs() > time.Second || (err == nil) != (c.fails == "") || reply.Usage.Input == 0 {
				t.Errorf("%s: %v after %s, with usage %v", name, err, took, reply.Usage)
			}
			if c.fails != "" {
				wantCause(t, err, Unavailable, c.fails)
			}
		})
	}
}

func TestCancellingEndsTheRequestWithItsCause(t *testing.T) {
	t.Parallel()
	stopped := errors.New("stopped")
	for _, script := range []modelsim.Reply{{Hang: true}, {Text: strings.Repeat("word ", 20), Stall: true}} {
		c, server := simulate(t, anyModel(), anyModel())
		ctx, cancel := context.WithCancelCause(t.Context())
		req := question()
		req.Draft = func(string) { cancel(stopped) }
		server.Script(func(modelsim.Request) modelsim.Reply {
			if script.Hang {
				cancel(stopped)
			}
			return script
		})
		reply, err := c.Complete(ctx, req)
		if !errors.Is(err, stopped) || reply.Usage.Input == 0 || len(server.Requests()) != 1 {
			t.Errorf("%v, with usage %v, after %d requests", err, reply.Usage, len(server.Requests()))
		}
	}
}

func TestAModelThatIsDownIsSkippedForAWhile(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var asked string
		status := map[string]int{"a": 503, "b": 200}
		c := newClient(roundTripper(func(r *http.Request) (*http.Response, error) {
			asked += r.URL.Host
			return respond(status[r.URL.Host], nil, fine), nil
		}), model("a", "m"), model("b", "m"))
		expect := func(want string) {
			t.Helper()
			asked = ""
			if complete(t, c, question()); asked != want {
				t.Errorf("asked %q, want %q", asked, want)
			}
		}
		expect("aab")
		expect("b")
		status["a"], status["b"] = 200, 401
		expect("ba") // as a last resort
		time.Sleep(2 * time.Minute)
		status["a"], status["b"] = 400, 200
		expect("ab")
		expect("ab") // one refused request does not make it down
		status["b"] = 402
		_, err := c.Complete(t.Context(), question())
		wantCause(t, err, Misconfigured, "m at a: HTTP 400", "m at b: HTTP 402")
	})
}

func TestShrinksOnOverflowAndRemembers(t *testing.T) {
	t.Parallel()
	history := slices.Repeat([]Message{answer(strings.Repeat("word ", 100)), user("More?")}, 40)
	for _, body := range []string{
		recording(t, "overflow.json"), "Your input exceeds the context window", "prompt is too long: 6000 tokens > 2048 maximum",
		"The input token count (6000) exceeds the maximum", "Range of input length should be [1, 2048]", "exceeded model token limit: 2048",
		"Please reduce the length of the messages", "is greater than the context length", "Request too large for model: Limit 2048, Requested 9000",
		"maximum context length is 200000 tokens",
	} {
		c, server := simulate(t, anyModel())
		server.Script(func(r modelsim.Request) modelsim.Reply {
			if len(r.Raw)/4 > 2048 {
				return modelsim.Reply{Status: 400, Body: body}
			}
			return modelsim.Reply{Text: "Done."}
		})
		reply := complete(t, c, question(history...))
		before := len(server.Requests())
		complete(t, c, question(history...))
		if n := len(server.Requests()) - before; n != 1 || reply.Omitted != 0 {
			t.Errorf("%s: %d requests the second time, %d omitted", body, n, reply.Omitted)
		}
		wantText(t, lastBody(server), "Why?", "word")
	}
}

func TestTakesTheModelThatIsListed(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		recording(t, "models.json"): `"model":"local-model"`,
		`{"data":[{"id":"nomic-embed-text:latest"},{"id":"bge-m3"},{"id":"gemma4"}]}`: `"model":"gemma4"`,
		`{"data":[{"id":"a"},{"id":"b"}]}`:                                            "it lists a, b; set model.name",
		`{"data":null}`:                                                               "no chat model",
	} {
		var got string
		c := newClient(roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodGet {
				return respond(200, nil, list), nil
			}
			body, err := io.ReadAll(r.Body)
			got = string(body)
			return respond(200, nil, fine), err
		}), model("llm.test", ""))
		if _, err := c.Complete(t.Context(), question()); err != nil {
			got = c.Check(t.Context()).Error()
			wantCause(t, err, Misconfigured)
		}
		wantText(t, got, want)
	}
}

func TestCheckNeedsOnlyTheMainModelsName(t *testing.T) {
	t.Parallel()
	asked := 0
	down := roundTripper(func(*http.Request) (*http.Response, error) { asked++; return nil, errors.New("connection refused") })
	if err := newClient(down, anyModel(), model("b", "")).Check(t.Context()); err != nil || asked != 1 {
		t.Errorf("%v after %d requests", err, asked)
	}
	wantCause(t, newClient(down, model("a", "")).Check(t.Context()), Unavailable, "connection refused", "model.base_url")
}

func TestReusesItsConnection(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, fine)
		_ = http.NewResponseController(w).Flush()
		fmt.Fprint(w, strings.Repeat("\n", 10000)) // more than is read with the last event
	}))
	defer server.Close()
	c := newClient(loopback(t, server.URL), anyModel())
	reused := 0
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if info.Reused {
			reused++
		}
	}})
	for range 20 {
		if _, err := c.Complete(ctx, question()); err != nil {
			t.Fatal(err)
		}
	}
	if reused < 10 { // a busy machine may miss the grace
		t.Errorf("%d of 20 requests reused a connection", reused)
	}
}

func TestStopsReadingAtAMadeUpObservation(t *testing.T) {
	t.Parallel()
	m := anyModel()
	m.Protocol = config.Text
	c, server := simulate(t, m)
	server.Script(modelsim.InTurn(modelsim.Reply{Stall: true, Text: "Action: now\nAction Input: {}\nObservation: " + strings.Repeat("noon ", 50)}))
	if got := brief(complete(t, c, question()).Message); got != "|now {}" {
		t.Errorf("got %q", got)
	}
}
