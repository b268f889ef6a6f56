package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

func isSummary(r modelsim.Request) bool { return strings.Contains(r.System(), "You keep notes") }

// summarising is echo, with another script for summaries.
func summarising(summary func(modelsim.Request) modelsim.Reply) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		if isSummary(r) {
			return summary(r)
		}
		return echo(r)
	}
}

// keeping writes summaries that hold those of the words which it was shown.
func keeping(words ...string) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		seen := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(r.Raw, word) })
		return modelsim.Reply{Text: "NOTES: " + strings.Join(seen, " ")}
	}
}

// longThread begins a thread that outgrows its window in a few turns.
func longThread(b *bot) sim.Message {
	b.tables["model"] += "context_tokens = 6000\n"
	b.tables["limits"] = "user_turns_per_minute = 10000\nuser_daily_tokens = 1000000000\ndaily_tokens = 1000000000"
	b.start()
	q := b.ask(1, "Our goal is persimmon.")
	b.awaitShown("Re: Our goal")
	return q
}

// grow adds turns of about 300 tokens to a thread, and returns the last request for an answer.
func (b *bot) grow(q sim.Message, turns int) (last modelsim.Request) {
	for range turns {
		detail := fmt.Sprintf("detail %d.", len(b.model.Requests()))
		b.askIn(q, 1, strings.Repeat("More words. ", 100)+"\n"+detail)
		b.awaitShown("Re: " + detail)
	}
	for _, last = range slices.Backward(b.model.Requests()) {
		if !isSummary(last) {
			break
		}
	}
	return last
}

func (b *bot) summaries() []modelsim.Request {
	return slices.DeleteFunc(b.model.Requests(), func(r modelsim.Request) bool { return !isSummary(r) })
}

func TestAThreadOfAThousandMessagesKnowsItsGoalAndItsPast(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["memory"] = `model.name = "cheap"`
	b.model.Script(summarising(keeping("loquat")))
	q := longThread(b)
	b.sayIn(q, 2, "The budget is loquat.")
	var last modelsim.Request
	for round := range 25 {
		for i := range 38 {
			b.sayIn(q, 2, fmt.Sprintf("Remark %d of round %d.", i, round))
		}
		last = b.grow(q, 2)
	}
	contains(t, last.Raw, "Our goal is persimmon.", "NOTES: loquat", "of round 24.")
	lacks(t, last.Raw, "The budget is", "of round 5.")
	if summaries := b.summaries(); summaries[0].Model != "cheap" || len(summaries) > 30 {
		t.Errorf("%d summaries by %s", len(summaries), summaries[0].Model)
	}
	b.stop()
	contains(t, b.storeFile(), "The budget is loquat.")
}

func TestWithoutASummaryTheWindowSlides(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]modelsim.Reply{
		"it hangs": {Hang: true}, "it fails": modelsim.Failure(http.StatusBadRequest, "invalid_request_error", "No."), "it is empty": {Text: " "}, "it is off": {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBot(t, "discord")
			if name == "it is off" {
				b.tables["memory"] = "summaries = false"
			}
			b.model.Script(summarising(modelsim.InTurn(reply)))
			last := b.grow(longThread(b), 30)
			contains(t, last.Raw, "persimmon", "Re: detail")
			lacks(t, last.Raw, "summary of the thread")
			if n := len(b.summaries()); (n == 0) != (name == "it is off") || n > 6 {
				t.Errorf("%d summaries were asked for", n)
			}
		})
	}
}

func TestADeletedMessageLeavesTheSummary(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(summarising(keeping("loquat", "quince")))
		q := longThread(b)
		regretted := b.sayIn(q, 2, "loquat")
		b.sayIn(q, 2, "quince")
		b.await("a summary", func() bool { return strings.Contains(b.grow(q, 1).Raw, "NOTES: loquat quince") })
		b.Delete(regretted)
		b.Delete(b.awaitShown("Re: Our goal"))
		lacks(t, b.grow(q, 1).Raw, "loquat", "Re: Our goal")
		b.await("a new summary", func() bool { return strings.Contains(b.grow(q, 1).Raw, "NOTES: quince") })
	})
}

func TestASummaryHoldsNoRestrictedResultAndIsPaidFor(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.addPayroll(b.UserID(1))
	b.model.Script(callThenEcho(call("payroll", `{}`)))
	q := longThread(b)
	b.model.Script(summarising(func(modelsim.Request) modelsim.Reply {
		return modelsim.Reply{SSE: `data: {"choices":[{"delta":{"content":"NOTES"},"finish_reason":"stop"}],` +
			`"usage":{"prompt_tokens":10,"completion_tokens":2000000000}}` + "\n\ndata: [DONE]\n\n"}
	}))
	for len(b.summaries()) == 0 {
		b.grow(q, 1)
		b.settle()
	}
	lacks(t, b.summaries()[0].Raw, "98765")
	b.settle()
	b.askIn(q, 1, "more")
	b.awaitShown("daily usage limit")
}

func TestAFactComesWithLaterQuestionsInItsPlaceOnly(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(callThenEcho(call("remember", `{"fact":"The release train leaves on persimmon day."}`)))
		b.start()
		b.ask(1, "note this")
		b.awaitShown("Re: note this")
		b.restart()
		b.model.Script(echo)
		for i, p := range []sim.Post{{Mention: true}, {Mention: true, Channel: 1}, {Direct: true, Person: 1}} {
			p.Text = fmt.Sprint("When does the release train leave? ", i)
			b.Say(p)
			b.awaitShown("Re: " + p.Text)
			if raw := b.lastRequest().Raw; strings.Contains(raw, "persimmon") != (i == 0) || i == 0 && !strings.Contains(raw, "person1") {
				t.Errorf("%+v was sent with %s", p, b.lastRequest().LastUserText())
			}
		}
		b.expect(b.ask(2, "memory"), "• The release train leaves on persimmon day. — person1, ")
		b.expect(b.Say(sim.Post{Channel: 1, Mention: true, Text: "记忆"}), "还没有记住")
	})
}

func TestForgetMe(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(callThenEcho(call("remember", `{"fact":"The locker code is persimmon."}`)))
		b.start()
		shared := b.ask(1, "My locker code is persimmon.")
		b.awaitShown("Re: My locker")
		b.model.Script(echo)
		b.askIn(shared, 2, "loquat")
		b.awaitShown("Re: loquat")
		unread := b.Say(sim.Post{Person: 1, Text: "persimmon, in a thread that the bot has not read"})

		b.askIn(shared, 1, "forget me")
		offer := b.awaitButton("Forget me")
		b.Press(2, offer, "Forget me")
		b.askIn(shared, 2, "still there?")
		b.awaitShown("Re: still there?")
		contains(t, b.lastRequest().Raw, "persimmon")

		b.Press(1, offer, "Forget me")
		b.awaitShown("I have forgotten")
		lacks(t, b.storeFile(), "persimmon")
		b.askIn(shared, 2, "What is the locker code?")
		b.awaitShown("Re: What is the locker")
		contains(t, b.lastRequest().Raw, "Re: loquat")
		lacks(t, b.lastRequest().Raw, "persimmon")
		b.sayIn(unread, 1, "quince, since")
		b.askIn(unread, 2, "sum up")
		b.awaitShown("Re: sum up")
		contains(t, b.lastRequest().Raw, "quince")
		lacks(t, b.lastRequest().Raw, "persimmon")
	})
}

// addDocs declares a folder of documents with one page.
func (b *bot) addDocs(name, allow, page string) {
	dir := filepath.Join(b.dir, name)
	sim.Must(b.t, os.Mkdir(dir, 0o700))
	sim.Must(b.t, os.WriteFile(filepath.Join(dir, "page.md"), []byte(page), 0o600))
	b.tables["docs."+filepath.Base(name)] = fmt.Sprintf("path = %q\nurl = \"https://docs.example/%s\"\nallow = [%q]", name, name, allow)
}

func TestDocumentsAreSearchedByThoseAllowedAndWithheldFromOthers(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.addDocs("handbook", "everyone", "# VPN\n\n## Rotating keys\n\nRun persimmon once a quarter.")
		b.addDocs("handbook/secret", b.UserID(1), "# Root keys\n\nRotate the root keys with loquat.")
		b.tables["profiles.lobby"] = fmt.Sprintf("channels = [%q]\ndocs = []", b.ChannelID(1))
		b.model.Script(callThenEcho(call("search_docs", `{"query":"rotate a key"}`)))
		b.start()
		q := b.ask(1, "how?")
		b.awaitShown("Re: how?")
		contains(t, b.lastRequest().Results()[0], "persimmon", "loquat", "https://docs.example/handbook/page.md")
		b.askIn(q, 2, "and me?")
		b.awaitShown("Re: and me?")
		contains(t, b.lastRequest().Results()[0], "persimmon")
		lacks(t, b.lastRequest().Raw, "loquat")
		b.Say(sim.Post{Person: 1, Channel: 1, Mention: true, Text: "here?"})
		b.awaitShown("Re: here?")
		lacks(t, b.lastRequest().Raw, "persimmon")
	})
}

func TestWithoutDocumentsThereIsNoIndex(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.start()
	b.expect(b.ask(0, "hello"), "Re: hello")
	if _, err := os.Stat(b.storePath() + ".index"); !os.IsNotExist(err) || slices.Contains(b.lastRequest().Tools, "search_docs") {
		t.Errorf("there is an index (%v), or search_docs is offered", err)
	}
}

func TestErasureTakesNothingOfOthersAndNothingComesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(callThenEcho(call("remember", `{"fact":"The release code is persimmon."}`)))
		b.start()
		own := b.ask(1, "note this")
		b.awaitShown("Re: note this")
		b.model.Script(echo)
		listing, others := b.ask(2, "memory"), b.ask(2, "Our release goal is loquat.")
		b.expect(listing, "persimmon")
		b.askIn(listing, 2, "thanks")
		b.awaitShown("Re: thanks")
		b.awaitShown("Re: Our release goal")
		b.stop()
		b.sayIn(own, 1, "persimmon, while the bot was down")
		if status, _, stderr := b.command(t.Context(), "", "erase", "--yes", b.UserID(1)); status != 0 {
			t.Fatal(stderr)
		}
		b.askIn(own, 2, "missed")
		b.start()
		b.awaitShown("Re: missed")
		b.askIn(others, 2, "again")
		b.awaitShown("Re: again")
		contains(t, b.lastRequest().Raw, "goal is loquat")
		b.stop()
		lacks(t, b.storeFile(), "persimmon")
	})
}

func TestASummaryKeepsFilesReachableAndSecretsWithheld(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.addPayroll(b.UserID(1))
	b.model.Script(callThenEcho(call("payroll", `{}`)))
	q := longThread(b)
	b.model.Script(summarising(keeping("quince")))
	b.Say(sim.Post{In: &q, Person: 1, Text: "a file", Files: []sim.File{{Name: "spec.txt", Data: []byte("quince")}}})
	b.await("a summary", func() bool { return strings.Contains(b.grow(q, 1).Raw, "NOTES: quince") })

	b.model.Script(callThenEcho(call("calc", `{"expression":"98765*2"}`), call("read_file", `{"name":"spec.txt"}`)))
	contains(t, b.grow(q, 1).Results()[1], "quince")
	b.model.Script(summarising(keeping()))
	b.askIn(q, 2, "and me?")
	b.awaitShown("Re: and me?")
	for _, r := range b.model.Requests() {
		if strings.Contains(r.Raw, "and me?") {
			lacks(t, r.Raw, "98765")
		}
	}
}

func TestADeletedGoalMakesWayForTheNext(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	b.tables["model"] += "context_tokens = 4000\n"
	b.tables["memory"], b.tables["limits"] = "summaries = false", "user_turns_per_minute = 100"
	b.start()
	direct := sim.Post{Person: 1, Direct: true, Text: "typo"}
	typo := b.Say(direct)
	b.awaitShown("Re: typo")
	b.Delete(typo)
	for i := range 15 {
		direct.Text = fmt.Sprintf("%s\nnumber %d.", strings.Repeat("More words. ", 100), i)
		b.Say(direct)
		b.awaitShown(fmt.Sprintf("Re: number %d.", i))
	}
	contains(t, b.lastRequest().Raw, "number 0.")
	lacks(t, b.lastRequest().Raw, "number 1.")
}
