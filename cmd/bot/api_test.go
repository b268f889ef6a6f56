package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

const callerToken = "token-of-the-api-0123456789"

// caller is a program that uses a bot's API.
type caller struct {
	*bot
	base string
}

type apiReply struct {
	Status                     int
	Kind, Text, Error, Message string
	Buttons                    []chat.Button
	Steps                      []chat.Step
}

func newCaller(t *testing.T) *caller {
	t.Parallel()
	c := &caller{bot: newBot(t, "")}
	c.tables["console"] = fmt.Sprintf("listen = \"127.0.0.1:0\"\napi_token = %q", callerToken)
	return c
}

// start stops any bot that is running first.
func (c *caller) start() {
	c.stop()
	p, seen := c.process(), len(c.log.String())
	c.stop = sim.Go(c.t, func(ctx context.Context) { p.main(ctx) })
	c.await("the console's address", func() bool {
		found := regexp.MustCompile(`serving the console.*(http://127\.0\.0\.1:\d+)`).FindStringSubmatch(c.log.String()[seen:])
		if found != nil {
			c.base = found[1] + "/api/threads/"
		}
		return found != nil
	})
}

// open returns the response as it arrives, and a function that waits for its end and gives its status.
func (c *caller) open(method, path, body, accept string) (*output, func() int) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body))
	sim.Must(c.t, err)
	request.Close, request.Header = true, http.Header{"Authorization": {"Bearer " + callerToken}, "Accept": {accept}}
	out, status := &output{}, 0
	var reading sync.WaitGroup
	reading.Go(func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			defer response.Body.Close()
			status = response.StatusCode
			_, _ = io.Copy(out, response.Body)
		}
	})
	return out, func() int {
		reading.Wait()
		return status
	}
}

func (c *caller) send(path, body string) func() apiReply {
	out, end := c.open("POST", path, body, "*/*")
	return func() (r apiReply) {
		c.t.Helper()
		r.Status = end()
		sim.Must(c.t, json.Unmarshal([]byte(out.String()), &r))
		return r
	}
}

func (c *caller) want(r apiReply, status int, kind, text string) apiReply {
	c.t.Helper()
	if r.Status != status || r.Kind != kind || !strings.Contains(r.Text+r.Error, text) {
		c.t.Fatalf("got %+v, want %d, %q and %q", r, status, kind, text)
	}
	return r
}

func (c *caller) press(thread string, b chat.Button) apiReply {
	return c.send(thread+"/press", fmt.Sprintf(`{"action":%q,"value":%q}`, b.Action, b.Value))()
}

func (c *caller) awaitText(out *output, text string) {
	c.t.Helper()
	c.await(text, func() bool { return strings.Contains(out.String(), text) })
}

func TestTheAPIAnswersARetryFromTheStoreEvenAfterARestart(t *testing.T) {
	c := newCaller(t)
	c.model.Script(callThenEcho(call("calc", `{"expression":"6*7"}`)))
	c.start()
	const question = `{"text":"**six** sevens?","id":"q1"}`
	first := c.want(c.send("a/messages", question)(), 200, "answer", "Re: **six** sevens?")
	contains(t, fmt.Sprint(first.Steps), "Let me check.", "calc 6*7 done")
	c.want(c.send("a/messages", question)(), 200, "answer", first.Text)
	c.start()
	contains(t, fmt.Sprint(c.want(c.send("a/messages", question)(), 200, "answer", first.Text).Steps), "calc")
	c.want(c.send("b/messages", `{"text":"another thread","id":"q1"}`)(), 200, "answer", "Re: another thread")
	lacks(t, c.lastRequest().Raw, "sevens")
	c.expectRequests(4)
}

func TestTheAPIStreamsStepsTheDraftAndTheReply(t *testing.T) {
	c, release := newCaller(t), make(chan struct{})
	c.model.Script(modelsim.InTurn(
		modelsim.Reply{Text: "Sum first.", Calls: []modelsim.Call{call("calc", `{"expression":"6*7"}`)}},
		modelsim.Reply{Text: "Begin " + strings.Repeat("and go on ", 20) + "end", Stall: true, Until: release}))
	c.start()
	out, end := c.open("POST", "a/messages", `{"text":"go"}`, "text/event-stream")
	c.awaitText(out, "Begin")
	late, _ := c.open("GET", "a/events", "", "*/*")
	c.awaitText(late, "Begin")
	close(release)
	end()
	contains(t, out.String(), `"thought":"Sum first."`, `"status":"running"`, `"status":"done"`, "event: reply\ndata: {\"kind\":\"answer\"")
	c.awaitText(late, `"kind":"answer"`)
	contains(t, late.String(), `"status":"done"`)
}

func TestAMessageThatJoinsATurnGetsItsAnswer(t *testing.T) {
	c, release := newCaller(t), make(chan struct{})
	c.addTool("slow", func(http.ResponseWriter, *http.Request) { <-release })
	c.model.Script(modelsim.InTurn(modelsim.Reply{Calls: []modelsim.Call{call("slow", `{}`)}}, modelsim.Reply{Text: "Both."}))
	c.start()
	first := c.send("a/messages", `{"text":"one"}`)
	c.awaitRequests(1)
	second, end := c.open("POST", "a/messages", `{"text":"two"}`, "text/event-stream")
	c.awaitText(second, ":") // a stream begins once its message is stored
	close(release)
	c.want(first(), 200, "answer", "Both.")
	end()
	contains(t, second.String(), `"text":"Both."`)
	c.expectRequests(2)
}

func TestEveryAPIRequestOverALimitGets429(t *testing.T) {
	c := newCaller(t)
	c.tables["limits"] = "user_turns_per_minute = 1"
	c.start()
	c.want(c.send("a/messages", `{"text":"one"}`)(), 200, "answer", "Re: one")
	c.want(c.send("a/messages", `{"text":"told"}`)(), 429, "", "")
	c.want(c.send("b/messages", `{"text":"dropped in silence"}`)(), 429, "", "[limits]")
	c.expectRequests(1)
}

func TestTheAPIIsHeldToTheRulesOfAccess(t *testing.T) {
	c := newCaller(t)
	c.tables["access"] = `allow = ["group:staff"]`
	c.start()
	for range 2 {
		c.want(c.send("a/messages", `{"text":"one"}`)(), 403, "", "[access]")
	}
}

func TestAPIRequestsEndOnAStopAndOnShutdown(t *testing.T) {
	c, release := newCaller(t), make(chan struct{})
	c.model.Script(echoWhen(release))
	c.start()
	c.want(c.send("a/stop", "")(), 200, "notice", "")
	c.want(c.send("a/messages", `{"text":"help"}`)(), 200, "notice", "calc")
	stopped := c.send("a/messages", `{"text":"one"}`)
	c.awaitRequests(1)
	c.want(c.send("a/stop", "")(), 200, "none", "")
	c.want(stopped(), 200, "notice", "Stopped")

	const question = `{"text":"two","id":"2"}`
	cut := c.send("a/messages", question)
	c.awaitRequests(2)
	var stopping sync.WaitGroup
	stopping.Go(c.stop)
	c.want(cut(), 503, "", "same id")
	close(release)
	stopping.Wait()
	c.start()
	c.want(c.send("a/messages", question)(), 200, "answer", "Re: two")
	c.expectRequests(2)
}

func TestWritesAreDecidedOverTheAPIThroughARestart(t *testing.T) {
	c := newCaller(t)
	written := c.addWrite("deploy", "asker")
	c.model.Script(callThenEcho(call("deploy", `{"text":"v1"}`), call("deploy", `{"text":"v2"}`)))
	c.start()
	const question = `{"text":"go","id":"1"}`
	first := c.want(c.send("a/messages", question)(), 200, "approval", "v1")
	c.start()
	events, _ := c.open("GET", "a/events", "", "*/*")
	c.awaitText(events, "v2")
	c.want(c.send("a/messages", question)(), 200, "approval", first.Text)
	c.want(c.press("b", first.Buttons[0]), 409, "", "no longer open")
	c.want(c.press("a", chat.Button{Action: "aprove", Value: first.Buttons[0].Value}), 400, "", "approve")
	wrote(t, written)

	second := c.want(c.press("a", first.Buttons[0]), 200, "approval", "v2")
	c.want(c.press("a", first.Buttons[0]), 409, "", "no longer open")
	c.want(c.press("a", second.Buttons[1]), 200, "answer", "Re: go")
	c.awaitText(events, "event: closed\ndata: {\"message\":\""+second.Message)
	wrote(t, written, `{"text":"v1"}`)
}

func TestAWriteThatTheAPIMayNotApproveIsRefusedAtOnce(t *testing.T) {
	c := newCaller(t)
	written := c.addWrite("deploy", "group:on-call")
	c.model.Script(deployV1)
	c.start()
	c.want(c.send("a/messages", `{"text":"go"}`)(), 200, "answer", "Re: go")
	contains(t, c.lastRequest().Raw, "cannot be reached")
	wrote(t, written)
}

func TestTheAPICanHaveItselfForgotten(t *testing.T) {
	c := newCaller(t)
	c.start()
	c.want(c.send("a/messages", `{"text":"a private word"}`)(), 200, "answer", "")
	offer := c.want(c.send("a/messages", `{"text":"forget me"}`)(), 200, "notice", "")
	if r := c.press("a", offer.Buttons[0]); r.Status != 200 {
		t.Fatalf("got %+v", r)
	}
	c.want(c.send("a/messages", `{"text":"again"}`)(), 200, "answer", "")
	lacks(t, c.lastRequest().Raw, "private word")
}

func TestARetryOfAWithdrawnQuestionIsToldSo(t *testing.T) {
	c := newCaller(t)
	written := c.addWrite("deploy", "asker")
	c.model.Script(modelsim.InTurn(modelsim.Reply{Calls: []modelsim.Call{call("deploy", `{"text":"v1"}`)}}, modelsim.Reply{Text: "Fine."}))
	c.start()
	const question = `{"text":"go","id":"1"}`
	c.want(c.send("a/messages", question)(), 200, "approval", "v1")
	c.want(c.send("a/messages", `{"text":"never mind"}`)(), 200, "answer", "Fine.")
	c.want(c.send("a/messages", question)(), 200, "notice", "withdrawn")
	wrote(t, written)
}
