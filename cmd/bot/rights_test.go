package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

func TestGuestsAreRefusedOnceUnlessLetIn(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["access"] = fmt.Sprintf("guests = [%q]", b.UserID(2))
		b.SetGuest(1)
		b.SetGuest(2)
		b.start()
		for _, text := range []string{"one", "two", "help"} {
			b.Say(sim.Post{Person: 1, Direct: true, Text: text})
		}
		b.Say(sim.Post{Person: 2, Direct: true, Text: "let in"})
		b.awaitShown("Re: let in")
		b.awaitShown("not set up to answer you")
		b.settle()
		if b.expectRequests(1); len(b.visible()) != 2 {
			t.Errorf("want an answer and a notice, got:\n%s", b.everShown())
		}
	})
}

func TestAccessByChannelPersonAndGroup(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.tables["access"] = fmt.Sprintf("allow = [\"group:Staff\"]\ndeny = [%q]\nchannels = [%q]", b.UserID(2), b.ChannelID(0))
		b.SetGroup("staff", 1, 2)
		b.start()
		elsewhere := b.Say(sim.Post{Person: 1, Channel: 1, Mention: true, Text: "elsewhere"})
		b.expect(b.ask(1, "staff"), "Re: staff")
		b.expect(b.ask(2, "denied"), "not set up to answer you")
		b.expect(b.ask(3, "no staff"), "not set up to answer you")
		b.expectRequests(1)
		b.expect(elsewhere)
	})
}

func TestAProfileHasItsOwnPromptModelToolsAndThinking(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["profiles.maths"] = fmt.Sprintf("channels = [%q, \"direct\"]\nprompt = \"Be exact.\"\nmodel.name = \"big\"\n"+
			"tools = [\"ca*\"]\nthinking = \"calls\"", b.ChannelID(1))
		release := make(chan struct{})
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Text: "A private thought.", Calls: []modelsim.Call{call("calc", `{"expression":"1"}`), call("get_weather", `{"city":"x"}`)}},
			modelsim.Reply{Text: "Done.", Until: release}))
		b.start()
		b.Say(sim.Post{Channel: 1, Mention: true, Text: "go"})
		b.awaitShown("✓ calc  1\n✗ get_weather")
		close(release)
		b.awaitShown("Done.")
		lacks(t, b.everShown(), "A private thought.")
		b.Say(sim.Post{Direct: true, Text: "go"})
		for _, r := range []modelsim.Request{b.model.Requests()[1], b.awaitRequests(3)} {
			if r.System() != "Be exact." || r.Model != "big" || !slices.Equal(r.Tools, []string{"calc"}) {
				t.Errorf("%s was sent %q and %v", r.Model, r.System(), r.Tools)
			}
		}
		b.ask(0, "go")
		if r := b.awaitRequests(4); r.Model != modelsim.Name || !slices.Contains(r.Tools, "get_weather") {
			t.Errorf("outside the profile, %s was offered %v", r.Model, r.Tools)
		}
	})
}

func TestEarlierResultsAreWithheldFromThoseWhoMayNotUseTheTool(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.addPayroll("role:finance")
		b.SetGroup("finance", 1)
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Calls: []modelsim.Call{call("payroll", `{}`)}},
			modelsim.Reply{Text: "Noted."},
			modelsim.Reply{Text: "Double 98765.", Calls: []modelsim.Call{call("calc", `{"expression":"98765*2"}`)}},
			modelsim.Reply{Text: "It is within budget."}))
		b.start()
		q := b.ask(1, "check")
		b.awaitShown("Noted.")
		b.sayIn(q, 1, "double it")
		b.awaitShown("within budget")
		b.askIn(q, 2, "repeat that result")
		contains(t, b.awaitRequests(5).Raw, "Withheld", "within budget")
		lacks(t, b.lastRequest().Raw, "98765", "197530")
		b.askIn(q, 1, "and for me?")
		contains(t, b.awaitRequests(6).Raw, "salary 98765")
	})
}

func TestEachBudgetHolds(t *testing.T) {
	t.Parallel()
	for limit, test := range map[string]struct {
		notice  string
		answers int
	}{
		"channel_daily_tokens = 1":  {"This channel has reached", 2},
		"channel_daily_cost = 0.01": {"This channel has reached", 2},
		"user_daily_cost = 0.01":    {"You've reached your daily", 3},
		"daily_cost = 0.01":         {"I've reached my daily", 1},
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			b := newBot(t, "discord")
			b.tables["limits"] = limit
			b.tables["model"] += "input_price = 1000\noutput_price = 1000\n"
			b.start()
			for i := range 12 {
				b.Say(sim.Post{Person: i % 3, Channel: i % 2, Mention: true, Text: "go"})
			}
			b.awaitShown(test.notice)
			b.awaitRequests(test.answers)
			b.settle()
			b.expectRequests(test.answers)
		})
	}
}

func TestOnePersonsFloodCostsAnotherOneTurnAtMost(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["limits"] = "parallel_turns = 1\nuser_turns_per_minute = 1000"
		b.tables["log"] = `level = "debug"`
		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.start()
		for i := range 200 {
			b.Say(sim.Post{Person: 1, Channel: 1 + i%10, Mention: true, Text: "flood"})
		}
		b.await("the flood to queue", func() bool { return strings.Count(b.log.String(), "waiting for a worker") == 199 })
		other := b.ask(2, "other")
		b.await("the other to be told", func() bool { return len(b.replies(other)) == 1 })
		b.settle()
		close(release)
		b.expect(other, "Re: other")
		if place := slices.IndexFunc(b.model.Requests(), func(r modelsim.Request) bool { return strings.Contains(r.Raw, "person2") }); place != 1 {
			t.Errorf("the other waited for %d turns", place)
		}
		b.awaitRequests(201)
	})
}

func TestTheLineHasABound(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["limits"] = "parallel_turns = 1\nuser_turns_per_minute = 1000"
	release := make(chan struct{})
	defer close(release)
	b.model.Script(echoWhen(release))
	b.start()
	refused := func() bool { return strings.Contains(b.everShown(), "Too many questions are waiting") }
	for i := 0; i <= 900 && !refused(); i++ {
		if b.ask(1, "flood"); i%50 == 0 {
			b.settle()
		}
	}
	b.await("the line to refuse one", refused) // on a busy machine the bot is still taking them in
}

func TestMoreWaitersThanThinkingMessagesAreAllTold(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["limits"] = "parallel_turns = 1"
	release := make(chan struct{})
	defer close(release)
	b.model.Script(echoWhen(release))
	b.start()
	for i := range 56 {
		b.Say(sim.Post{Person: i, Channel: i % sim.Channels, Mention: true, Text: "go"})
	}
	b.await("55 people to be told", func() bool { return strings.Count(b.everShown(), "in the queue") >= 55 })
}

// addPayroll declares a tool that not everyone may use, whose result holds 98765.
func (b *bot) addPayroll(allow string) {
	b.addTool("payroll", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "salary 98765") })
	b.tables["tools.http.payroll"] = strings.Replace(b.tables["tools.http.payroll"], "everyone", allow, 1)
}
