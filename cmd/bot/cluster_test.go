package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"bobbin/internal/reply"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/pgsim"
	"bobbin/internal/sim/slacksim"
)

const balancer = "http://console.example"

// node is one of several bots in this process, which share a config, a folder and a database.
type node struct {
	*visitor
	api  *caller
	log  *output
	stop func()
}

// startNodes starts two nodes together, whose visitors share their cookies.
func (b *bot) startNodes(database string) (nodes [2]*node) {
	b.t.Helper()
	b.tables["store"] = fmt.Sprintf("url = %q", database)
	jar, _ := cookiejar.New(nil)
	for i := range nodes {
		address := freeAddress(b.t)
		b.tables["console"] = fmt.Sprintf("listen = %q\nurl = %q\napi_token = %q", address, balancer, callerToken)
		n := &node{
			visitor: &visitor{b, http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, "http://" + address},
			api:     &caller{b, "http://" + address + "/api/threads/"}, log: &output{},
		}
		nodes[i], n.stop = n, b.startNode(n.log)
	}
	b.await("the nodes to be ready", func() bool { return nodes[0].ready() && nodes[1].ready() })
	time.Sleep(1500 * time.Millisecond) // until each has counted the other
	return nodes
}

func (b *bot) startNode(log *output) (stop func()) {
	p := b.process()
	p.stderr = log
	stop = sim.Go(b.t, func(ctx context.Context) { p.main(ctx) })
	b.t.Cleanup(func() {
		if stop(); b.t.Failed() {
			b.t.Log("a node's log:\n" + log.String())
		}
	})
	b.await("a node to start", func() bool { return strings.Contains(log.String(), "serving the console") })
	return stop
}

func freeAddress(t testing.TB) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	sim.Must(t, err)
	sim.Must(t, listener.Close())
	return listener.Addr().String()
}

func (n *node) ready() bool {
	status, _ := n.send("GET", "/readyz", "")
	return status == http.StatusOK
}

func TestNodesShareApprovalsStopsAndFactsQuietly(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.addDocs("handbook", "everyone", "# VPN\n\nRotate keys with loquat.")
		b.model.Script(callThenEcho(call("deploy", `{"text":"v1"}`), call("remember", `{"fact":"The train leaves on persimmon day."}`)))
		nodes := b.startNodes(pgsim.Database(t))
		b.ask(1, "ship")
		b.Press(1, b.awaitButton("Approve"), "Approve")
		b.awaitShown("Re: ship")
		wrote(t, written, `{"text":"v1"}`)

		b.model.Script(hang)
		for person := 2; person < 8; person++ { // so that some stop reaches the node that does not run its turn
			asked := len(b.model.Requests())
			q := b.Say(sim.Post{Person: person, Channel: person, Mention: true, Text: "wait"})
			b.awaitRequests(asked + 1)
			b.askIn(q, person, "stop")
			b.expect(q, "Stopped")
		}

		b.model.Script(callThenEcho(call("search_docs", `{"query":"rotate keys"}`)))
		for i := range 6 {
			b.expectAfterCalls(b.ask(i, "When does the train leave?"), "2 steps · search_docs · ", "Re: When")
			contains(t, b.lastRequest().Raw, "persimmon", "loquat")
		}
		lacks(t, nodes[0].log.String()+nodes[1].log.String(), "level=WARN", "level=ERROR")
	})
}

func TestNodesShareABudget(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["limits"] = "user_daily_tokens = 10"
	b.startNodes(pgsim.Database(t))
	for range 8 {
		b.ask(1, "question")
	}
	b.awaitShown("You've reached your daily")
	b.awaitShown("Re: question")
	if b.settle(); len(b.visible()) != 2 || len(b.model.Requests()) != 1 {
		t.Errorf("want an answer and a notice, got:\n%s", b.everShown())
	}
}

// Slack takes 50 edits a minute. Each node has 40 turns, whose thinking messages would all need one at the end.
func TestNodesShareTheBudgetForEdits(t *testing.T) {
	t.Parallel()
	b, release := newBot(t, "slack"), make(chan struct{})
	b.tables["limits"] = "parallel_turns = 40"
	b.model.Script(func(r modelsim.Request) modelsim.Reply {
		if len(r.Results()) == 0 {
			return modelsim.Reply{Calls: []modelsim.Call{call("calc", `{"expression":"1"}`)}}
		}
		return modelsim.Reply{Text: "Done.", Until: release}
	})
	b.Platform.(*slacksim.Server).Enlarge(80) // so that no channel's limit holds a thinking message back
	b.startNodes(pgsim.Database(t))
	b.Record().EnforceLimits()
	for i := range 80 {
		b.Say(sim.Post{Person: i % 20, Channel: i, Mention: true, Text: "go"})
	}
	b.awaitRequests(2 * 80)
	b.await("most of the budget to be claimed", func() bool { return len(b.visible()) >= 30 })
	time.Sleep(2 * reply.CardDelay) // for any thinking messages beyond it
	close(release)
	b.await("the answers and the tidying, or a refusal", func() bool {
		_, untidy := b.withButton("Stop")
		return !untidy && strings.Count(b.everShown(), "Done.") >= 80 || b.Record().Refused("chat.update") > 0
	})
	if refused := b.Record().Refused("chat.update"); refused > 0 {
		t.Errorf("%d edits were refused", refused)
	}
}

func TestAReminderFiresOnceAmongNodes(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	b.model.Script(callThenEcho(call("remind", `{"text":"stretch","in":"5s"}`)))
	b.startNodes(pgsim.Database(t))
	q := b.ask(1, "remind me")
	b.awaitShown("Re: remind me")
	b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Time to stretch."}))
	b.tables["console"] = `listen = "127.0.0.1:0"`
	b.startNode(&output{}) // which finds the job in the store, and fires it too
	b.expectAfterCalls(q, "2 steps · remind · ", "Re: remind me", "stretch")
	time.Sleep(time.Second)
	b.expectAfterCalls(q, "2 steps · remind · ", "Re: remind me", "stretch")
}

func TestNodesWaitOutTheDatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		db := pgsim.Start(t)
		nodes := b.startNodes(db.URL())
		db.Stop()
		q := b.ask(1, "anyone?")
		b.await("a refusal", func() bool { return strings.Contains(nodes[0].log.String()+nodes[1].log.String(), "not acknowledged") })
		for _, n := range nodes {
			contains(t, n.expectStatus(http.StatusServiceUnavailable, "GET", "/readyz", ""), "store")
			n.expectStatus(http.StatusOK, "GET", "/healthz", "")
		}
		if slack, ok := b.Platform.(interface{ Unacked() int }); ok && slack.Unacked() == 0 {
			t.Error("the question was acknowledged")
		}
		db.Resume()
		b.expect(q, "Re: anyone?")
		b.await("the nodes to be ready", func() bool { return nodes[0].ready() && nodes[1].ready() })
	})
}

func TestTheConsoleIsOneAcrossNodes(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	written, release := b.addWrite("deploy", "asker"), make(chan struct{})
	b.model.Script(func(r modelsim.Request) modelsim.Reply {
		if len(r.Results()) == 0 {
			return modelsim.Reply{Calls: []modelsim.Call{call("deploy", `{"text":"v1"}`)}}
		}
		return modelsim.Reply{Text: "Shipped " + strings.Repeat("well ", 3000) + "today.", Stall: true, Until: release}
	})
	nodes := b.startNodes(pgsim.Database(t))
	logIn := func(n *node) {
		_, link, _ := b.command(t.Context(), "", "console")
		n.expectStatus(http.StatusOK, "POST", strings.TrimSpace(strings.TrimPrefix(link, balancer)), "")
	}
	logIn(nodes[1])

	var streams [2]*output
	for i, n := range nodes {
		streams[i], _ = n.api.open("GET", "t/events", "", "text/event-stream")
		n.api.awaitText(streams[i], ":")
	}
	request := nodes[0].api.want(nodes[0].api.send("t/messages", `{"text":"Ship it."}`)(), http.StatusOK, "approval", "deploy")
	for _, n := range nodes {
		contains(t, n.page("/threads/open"), "Ship it.")
	}
	answer := nodes[1].api.send("t/press", fmt.Sprintf(`{"action":"approve","value":%q}`, request.Buttons[0].Value))
	for _, stream := range streams {
		nodes[0].api.awaitText(stream, "event: draft")
	}
	close(release)
	nodes[1].api.want(answer(), http.StatusOK, "answer", "today.")
	for _, stream := range streams {
		nodes[0].api.awaitText(stream, "event: closed")
		nodes[0].api.awaitText(stream, `"kind":"answer"`)
	}
	wrote(t, written, `{"text":"v1"}`)

	nodes[1].stop() // and leaves the other's socket alone
	logIn(nodes[0])
}

func TestANodeWithoutAPlatformStrandsNoneOfItsQuestions(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.startNodes(pgsim.Database(t))
	delete(b.tables, "slack")
	b.tables["console"] = `listen = "127.0.0.1:0"`
	b.startNode(&output{})
	for i := range 12 {
		b.expect(b.ask(i, "anyone?"), "Re: anyone?")
	}
}
