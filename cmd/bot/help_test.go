package main

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/pgsim"
)

const moderator = 7

// helpChannel makes a channel a help channel, with a model that repeats what a search for the question finds.
func (b *bot) helpChannel(channel int) {
	b.addDocs("manual", "everyone", "# Printing\n\nClear a paper jam with the green lever.")
	b.tables["profiles.support"] = fmt.Sprintf("channels = [%q]\nhelp = true\nmoderators = [\"group:mods\"]", b.ChannelID(channel))
	b.SetGroup("mods", moderator)
	b.model.Script(searching)
}

func searching(r modelsim.Request) modelsim.Reply {
	if results := r.Results(); len(results) > 0 {
		return modelsim.Reply{Text: "Found: " + strings.Join(strings.Fields(results[0]), " ")}
	}
	return modelsim.Reply{Calls: []modelsim.Call{call("search_docs", fmt.Sprintf(`{"query":%q}`, strings.TrimPrefix(echo(r).Text, "Re: ")))}}
}

func (b *bot) pings() []sim.Message {
	return b.Record().Select(func(m sim.Message) bool { return m.Mine && m.Pinged })
}

func TestAHelpChannelAnswersUnaskedOnceTheQuestionIsWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.helpChannel(0)
		b.start()
		b.sayIn(b.Say(sim.Post{Person: moderator, Text: "an announcement"}), moderator, "with details")
		b.Delete(b.Say(sim.Post{Person: 1, Text: "a typo"}))
		b.Say(sim.Post{Person: 3, Channel: 1, Text: "not a help channel"})
		b.Say(sim.Post{Person: 4, Text: "for someone else", Aside: true})
		q := b.Say(sim.Post{Person: 1, Text: "hello all"})
		b.Say(sim.Post{Person: 1, Text: "my printer"})
		b.Delete(b.Say(sim.Post{Person: 1, Text: "my password is hunter2"}))
		b.sayIn(q, 1, "has a paper jam")
		answer := b.awaitButton("Solved")
		contains(t, answer.Text, "green lever", "https://docs.example/manual/page.md")
		contains(t, b.lastRequest().Raw, "This is a help channel", "hello all", "my printer")
		lacks(t, b.lastRequest().Raw, "a typo", "hunter2")

		b.Press(2, answer, "Get a human")
		b.Press(1, answer, "Solved")
		b.awaitShown("Marked as solved")
		if answer.Root != q.Root || len(b.pings()) > 0 {
			t.Error("the answer is in another thread, or a bystander called the moderators")
		}
		b.Press(1, answer, "Get a human")
		b.Press(1, answer, "Get a human")
		b.awaitShown("Could a moderator")
		b.settle()
		if b.expectRequests(2); len(b.pings()) != 1 {
			t.Errorf("%d pings", len(b.pings()))
		}
	})
}

func TestAForumPostIsReadWithItsTitleAndTags(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	b.helpChannel(discordsim.Forum)
	b.start()
	b.Say(sim.Post{Person: 1, Channel: discordsim.Forum, Title: "Printer trouble", Tags: []string{"hardware"}, Text: "paper jam"})
	b.awaitButton("Solved")
	contains(t, b.lastRequest().Raw, "Printer trouble [hardware]")
}

func TestModeratorsAreCalledOnceAndThenTheBotKeepsQuiet(t *testing.T) {
	for name, script := range map[string]func(modelsim.Request) modelsim.Reply{
		"nothing is found":  searching,
		"the model says so": callThenEcho(call("call_moderators", `{}`)),
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				b.helpChannel(0)
				b.model.Script(script)
				b.start()
				q := b.Say(sim.Post{Person: 1, Text: "quantum @everyone"})
				b.awaitShown("Could a moderator")
				b.sayIn(q, 1, "zebra")
				b.awaitRequests(4)

				b.model.Script(echo)
				b.sayIn(q, moderator, "I'll take this")
				b.askIn(q, 1, "mentioned")
				b.awaitShown("Re: mentioned")
				b.sayIn(q, 1, "not mentioned")
				b.askIn(q, 2, "last")
				b.awaitShown("Re: last")
				lacks(t, b.everShown(), "Re: not mentioned")
				if pings := b.pings(); len(pings) != 1 || strings.Contains(pings[0].Text, "quantum") {
					t.Errorf("the pings are %+v", pings)
				}
			})
		})
	}
}

func TestCatchUpSkipsAQuestionThatAPersonHasAnswered(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.helpChannel(0)
		b.start()
		b.stop()
		answered, open := b.Say(sim.Post{Person: 1, Text: "paper jam"}), b.Say(sim.Post{Person: 2, Text: "another paper jam"})
		b.sayIn(answered, 1, "model X200")
		b.sayIn(answered, 3, "Use the lever.")
		b.sayIn(open, 2, "still jammed")
		time.Sleep(5 * time.Second) // longer than the bot waits for the rest of a question
		b.start()
		b.await("the open one's answer", func() bool {
			return slices.ContainsFunc(b.replies(open), func(m sim.Message) bool { return len(m.Buttons) == 2 })
		})
		b.settle()
		b.expect(answered)
	})
}

func TestAPromotedAnswerIsCitedInTheNextThreadUntilItIsWithdrawn(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.helpChannel(0)
		promote := callThenEcho(call("promote_answer", `{"title":"Scanner streaks","text":"Wipe the scanner glass with persimmon."}`))
		b.model.Script(promote)
		b.start()
		q := b.ask(1, "promote this")
		b.awaitShown("Re: promote this")
		contains(t, b.lastRequest().Results()[0], "No tool called")

		b.askIn(q, moderator, "promote the solution")
		request := b.awaitButton("Approve")
		contains(t, request.Text, "Wipe the scanner glass with persimmon.")
		b.Press(1, request, "Approve")
		b.Press(moderator, request, "Approve")
		b.awaitShown("Approved by person7")
		b.awaitShown("Re: promote the solution")

		b.model.Script(searching)
		b.Say(sim.Post{Person: 2, Text: "my scanner leaves streaks"})
		contains(t, b.awaitShown("Found: ").Text, "Scanner streaks", "persimmon", strings.ReplaceAll(q.ID, ".", ""))

		b.model.Script(callThenEcho(call("withdraw_answer", `{}`)))
		b.askIn(q, 1, "take it back")
		b.awaitShown("Re: take it back")
		contains(t, b.lastRequest().Results()[0], "No tool called")
		b.askIn(q, moderator, "withdraw it")
		b.Press(moderator, b.awaitButton("Approve"), "Approve")
		b.awaitShown("Re: withdraw it")
		b.model.Script(searching)
		b.ask(3, "scanner streaks again")
		b.awaitShown("Could a moderator")
		lacks(t, b.lastRequest().Raw, "persimmon")
	})
}

func TestTheBotDoesNotTalkOverAModerator(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.helpChannel(0)
		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.start()
		q := b.Say(sim.Post{Person: 1, Text: "paper jam"})
		b.awaitRequests(1)
		b.sayIn(q, moderator, "Use the lever.")
		b.settle()
		close(release)
		b.await("the turn to end", func() bool { return b.logged("outcome=withdrawn") })
		b.model.Script(searching)
		b.askIn(q, 1, "zebra")
		b.awaitShown("Found: ")
		if b.settle(); len(b.pings()) > 0 || strings.Contains(b.everShown(), "Re: paper jam") {
			t.Errorf("the chat has shown:\n%s", b.everShown())
		}
	})
}

func TestOnePersonCannotFloodTheModerators(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.helpChannel(0)
		b.start()
		for range 6 {
			b.ask(1, "zebra")
		}
		b.await("six calls", func() bool { return strings.Count(b.everShown(), "Could a moderator") == 6 })
		if n := len(b.pings()); n != 3 {
			t.Errorf("%d pings", n)
		}
	})
}

func TestAFailureInAHelpChannelOffersAHuman(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.helpChannel(0)
		b.model.Script(modelsim.InTurn(modelsim.Failure(401, "invalid_api_key", "No.")))
		b.start()
		b.ask(1, "paper jam")
		b.Press(1, b.awaitButton("Get a human"), "Get a human")
		b.awaitShown("Could a moderator")
	})
}

func TestTheConsoleShowsWhatWasSolvedAndWhatWasNotCovered(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	b.helpChannel(0)
	v := b.startConsole().logIn()
	contains(t, v.page("/help"), "No questions yet")
	q := b.ask(1, "paper jam")
	b.Press(1, b.awaitButton("Solved"), "Solved")
	b.ask(2, "<b>zebra</b>")
	v.awaitPage("/help", "zebra")
	page := v.awaitPage("/help", "<b>50%</b>")
	lacks(t, page, "paper jam")
	contains(t, v.page(firstMatch(t, `class="title" href="(.*?)"`, page)), "search_docs")

	b.model.Script(callThenEcho(call("promote_answer", `{"title":"Jams","text":"Pull the persimmon lever."}`)))
	b.askIn(q, moderator, "promote")
	b.Press(moderator, b.awaitButton("Approve"), "Approve")
	page = v.awaitPage("/help", "Pull the persimmon lever.")
	form := url.Values{"key": {firstMatch(t, `name="key" value="(.*?)"`, page)}}
	defer func() { lacks(t, v.expectStatus(http.StatusOK, "POST", "/help/withdraw", form.Encode()), "persimmon") }()
	tab, look := v.browse() // which skips the rest without a browser
	tab.Open(v.url + "/help")
	tab.See("ol.rows", "<b>zebra</b>")
	look("help")
}

func TestAQuestionInPartsIsOneQuestionAmongNodes(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.helpChannel(0)
	b.model.Script(echo)
	b.startNodes(pgsim.Database(t))
	for _, part := range []string{"hello", "my printer", "has a", "paper jam"} {
		b.Say(sim.Post{Person: 1, Text: part})
		time.Sleep(50 * time.Millisecond)
	}
	b.awaitButton("Solved")
	b.settle()
	if contains(t, b.lastRequest().Raw, "hello", "my printer", "has a", "paper jam"); len(b.model.Requests()) != 1 {
		t.Errorf("%d requests", len(b.model.Requests()))
	}
}
