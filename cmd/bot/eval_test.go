package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/eval"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

// evaluate runs cases, checks the exit status and returns what was printed.
func (b *bot) evaluate(status int, cases string) string {
	b.t.Helper()
	b.put("cases.toml", cases)
	return b.operate(status, "", "eval", filepath.Join(b.dir, "cases.toml"))
}

// callThenQuote makes the calls, and answers with their results.
func callThenQuote(calls ...modelsim.Call) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		if results := r.Results(); len(results) > 0 {
			return modelsim.Reply{Text: strings.Join(results, "\n") + "\nSee invented.md."}
		}
		return modelsim.Reply{Calls: calls}
	}
}

func TestEvalSaysWhyEachCaseFailed(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.model.Script(callThenQuote(call("calc", `{"expression":"6*7"}`)))
	out := b.evaluate(1, `case = [
		{ name = "good", question = "q", calls = ["calc"], not_calls = ["fetch_url"], contains = ["42", "SEE"], matches = ['\b42\b'], max_steps = 2 },
		{ question = "bad", calls = ["get_weather", "calc", "calc"], contains = ["43"], not_contains = ["42"], matches = ['^x'], max_steps = 1 },
		{ question = "uncited", not_calls = ["calc"], cites = ["invented.md", "absent.md"] },
		{ question = "misspelt", not_calls = ["clac"] },
	]`)
	contains(t, out, "[1/4] good ... pass (2 steps, ", "[2/4] bad ... FAIL", "did not call get_weather", "too few calls of calc", `lacks "43"`, `has "42"`,
		"does not match '^x'", "took 2 steps", "called calc, which", `cites "invented.md", but no tool`, `does not cite "absent.md"`, `no tool called "clac"`,
		`call: calc {"expression":"6*7"} → 42`, "1 of 4 passed (25%): 6 steps", "3 of 4 cases failed")
	lacks(t, out, " 0 tokens (")
}

func TestEvalFailsACaseThatGetsNoAnswer(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.model.Script(modelsim.InTurn(modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "Incorrect API key "+apiKey)))
	out := b.evaluate(1, `case = [{ question = "q", not_contains = ["x"] }]`)
	contains(t, out, "got no answer", "401")
	lacks(t, out, apiKey, "level=")
}

func TestEvalRunsNoWriteAndReplaysRecordedResults(t *testing.T) {
	t.Parallel()
	b, reads := newBot(t, ""), atomic.Int32{}
	written := b.addWrite("deploy", "everyone")
	b.addTool("look", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "live ", reads.Add(1)) })
	b.model.Script(callThenQuote(call("deploy", `{"text":"v1"}`), call("look", `{"text":"red apples"}`), call("look", `{"text":"pears"}`)))
	b.evaluate(0, `
		[[case]]
		question = "recorded"
		matches = ['(?s)shipped.*APPLES.*PEARS']
		result = [
			{ tool = "deploy", text = "shipped" },
			{ tool = "look", arguments = '{"text":"pears"}', text = "PEARS" },
			{ tool = "look", arguments = '{"text":"apples"}', text = "APPLES" },
		]
		[[case]]
		question = "live"
		calls = ["deploy"]
		contains = ["it was denied", "live 1", "live 2"]`)
	wrote(t, written)
}

func TestEvalKeepsCasesApartAndGivesEachItsPastAndProfile(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.tables["profiles.pirate"] = "channels = [\"C0123456789\"]\nprompt = \"Be a pirate.\""
	b.model.Script(callThenEcho(call("remember", `{"fact":"the parrot is green"}`)))
	b.evaluate(0, `case = [{ question = "the parrot", calls = ["remember"] }, { question = "the parrot", calls = ["remember"] }]`)
	lacks(t, b.model.Requests()[2].Raw, "is green")

	b.model.Script(echo)
	b.evaluate(0, `
		[[case]]
		channel = "C0123456789"
		context = ["an alert"]
		earlier = [{ question = "first", answer = "as recorded" }, { question = "second" }]
		question = "third"
		contains = ["Re: third"]`)
	contains(t, b.lastRequest().Raw, "Be a pirate.", "an alert", "first", "as recorded", "Re: second")
	b.expectRequests(4 + 2)
}

func TestEvalWaitsForTheDocumentsAndLeavesTheLiveStoreAlone(t *testing.T) {
	t.Parallel()
	b, handbook := newBot(t, ""), t.TempDir()
	sim.Must(t, os.WriteFile(filepath.Join(handbook, "leave.md"), []byte("# Leave\nEveryone has 27 days."), 0o600))
	b.tables["docs.handbook"] = fmt.Sprintf("path = %q\nallow = [\"group:staff\"]", handbook)
	b.model.Script(callThenQuote(call("search_docs", `{"query":"leave"}`)))
	b.evaluate(0, `case = [{ question = "leave?", contains = ["27 days"], cites = ["leave.md"] }]`)
	if _, err := os.Stat(filepath.Dir(b.storePath())); !os.IsNotExist(err) {
		t.Errorf("the live store's folder was made: %v", err)
	}
}

func TestAStoredTurnRunsAgainAsACase(t *testing.T) {
	t.Parallel()
	b, reads := newBot(t, "slack"), atomic.Int32{}
	b.addTool("look", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "read number ", reads.Add(1)) })
	b.model.Script(callThenEcho(call("look", `{}`)))
	b.start()
	b.ask(1, "what now?")
	b.awaitShown("Re: what now?")
	b.stop()

	store, err := bolt.Open(b.storePath())
	sim.Must(t, err)
	defer func() { sim.Must(t, store.Close()) }()
	threads, err := store.Threads(t.Context(), "", time.Time{})
	sim.Must(t, err)
	entries, err := store.Entries(t.Context(), threads[0], memory.View{})
	sim.Must(t, err)
	exported, err := eval.Export(entries, entries[0].Turn)
	sim.Must(t, err)
	contains(t, b.evaluate(0, string(exported)), "what now? ... pass")
	contains(t, b.lastRequest().Raw, "read number 1")
}

func TestTheStarterCasesNameOnlyToolsThatEveryBotHas(t *testing.T) {
	t.Parallel()
	starter, err := os.ReadFile("../../examples/cases.toml")
	sim.Must(t, err)
	out := newBot(t, "").evaluate(1, string(starter))
	contains(t, out, "0 of 9 passed")
	lacks(t, out, "no tool called", "got no answer")
}

func TestEvalCountsOnlyCallsWhoseArgumentsFit(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.addWrite("deploy", "everyone")
	b.model.Script(callThenQuote(call("calc", `{"expression":`), call("deploy", `[1]`), call("get_weather", `{}`)))
	out := b.evaluate(1, `case = [{ question = "q", calls = ["calc", "deploy", "get_weather"], result = [{ tool = "get_weather", text = "sun" }] }]`)
	for _, tool := range []string{"calc", "deploy", "get_weather"} {
		contains(t, out, tool+" that ran with valid arguments: 0 of 1")
	}
}

func TestEvalFailsACaseWhoseChannelHasNoProfile(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	contains(t, b.evaluate(1, `case = [{ question = "q", channel = "C0123456780", max_steps = 1 }]`), `no profile has the channel "C0123456780"`)
	b.expectRequests(0)
}

func TestEvalRunsNoCaseIfItsModelCannotBeReached(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.tables["profiles.away"] = fmt.Sprintf("channels = ['C0123456789']\nmodel = { name = 'm', base_url = %q }", b.deadAddress())
	out := b.evaluate(1, `case = [{ question = "q", channel = "C0123456789", max_steps = 1 }]`)
	contains(t, out, "no case was run")
	lacks(t, out, "[1/1]")
	b.evaluate(0, `case = [{ question = "q", max_steps = 1 }]`)
}
