package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/weathersim"
)

func TestComparesTwoCities(t *testing.T) {
	for _, protocol := range []string{"native", "text"} {
		t.Run(protocol, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				b.tables["tools.weather"] = weathersim.New(t).Config()
				b.tables["model"] += fmt.Sprintf("protocol = %q\n", protocol)
				seen := make(chan struct{})
				b.model.Script(func(r modelsim.Request) modelsim.Reply {
					reply := modelsim.Reply{Text: "需要两座城市的气温。", Calls: []modelsim.Call{
						call("get_weather", `{"city":"北京"}`), call("get_weather", `{"city":"上海"}`),
					}}
					if got := r.Results(); len(got) == 2 && strings.Contains(got[0], "21") && strings.Contains(got[1], "25") {
						reply = modelsim.Reply{Text: "北京 21 °C，其实比上海低 4 度。", Until: seen}
					}
					if protocol == "text" {
						return reply.InTextProtocol()
					}
					return reply
				})
				b.start()
				q := b.ask(0, "北京现在多少度？比上海热多少？")
				card := b.awaitShown("💭 需要两座城市的气温。\n✓ get_weather  北京\n✓ get_weather  上海")
				lacks(t, card.Text, "21", "Action")
				close(seen)
				b.expect(q, "2 steps · get_weather ×2 · ", "北京 21 °C，其实比上海低 4 度。")
				if answer := b.replies(q)[1].Text; strings.Count(answer, "by Open-Meteo") != 1 {
					t.Errorf("the answer does not credit its source once: %q", answer)
				}
			})
		})
	}
}

func TestAThreadRemembersAndKeepsToItself(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.start()
		first := b.ask(1, "persimmon")
		b.expect(first, "Re: persimmon")
		b.restart()
		b.expect(b.ask(1, "loquat"), "Re: loquat")
		lacks(t, b.lastRequest().Raw, "persimmon")
		b.sayIn(first, 1, "and then?")
		b.expect(first, "Re: persimmon", "Re: and then?")
		contains(t, b.lastRequest().Raw, "Re: persimmon", "[person1, ")
		lacks(t, b.lastRequest().Raw, "loquat")
		if requests := b.model.Requests(); requests[0].System() != requests[2].System() {
			t.Error("the system prompt changed between calls")
		}
	})
}

func TestEachPersonsDirectMessagesAreOneConversation(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.start()
		for _, p := range []sim.Post{{Person: 1, Text: "persimmon"}, {Person: 2, Text: "loquat"}, {Person: 1, Text: "again"}} {
			p.Direct = true
			q := b.Say(p)
			if answer := b.awaitShown("Re: " + p.Text); answer.Channel != q.Channel {
				t.Errorf("%q was answered in %s", p.Text, answer.Channel)
			}
		}
		contains(t, b.lastRequest().Raw, "persimmon")
		lacks(t, b.lastRequest().Raw, "loquat")
	})
}

func TestSpeaksOnlyWhenSpokenTo(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.start()
		b.sayIn(b.Say(sim.Post{Text: "chatter"}), 1, "more chatter")
		b.Say(sim.Post{Text: "from a bot", Mention: true, Bot: true, Person: 9})
		q := b.ask(1, "one")
		b.expect(q, "Re: one")
		b.Say(sim.Post{In: &q, Person: 1, Text: "what do you think?", Aside: true})
		b.Say(sim.Post{In: &q, Person: 9, Text: "disk is full", Mention: true, Bot: true})
		b.sayIn(q, 1, "two")
		b.expect(q, "Re: one", "Re: two")
		b.sayIn(q, 2, "I disagree")
		b.sayIn(q, 1, "why?")
		b.askIn(q, 1, "three")
		b.expect(q, "Re: one", "Re: two", "Re: three")
		contains(t, b.lastRequest().Raw, "what do you think?", "(a bot)", "disk is full", "message from person2", "I disagree", "why?")
		b.expectRequests(3)
		lacks(t, b.storeFile(), "chatter", "from a bot")
	})
}

func TestReadsTheThreadThatItIsCalledInto(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		root := b.Say(sim.Post{Text: "Checkout fails."})
		for i := range 250 {
			b.sayIn(root, i%3, fmt.Sprintf("Note %d.", i))
		}
		b.start()
		b.askIn(root, 4, "sum up")
		b.expect(root, "Re: sum up")
		contains(t, b.lastRequest().Raw, "Checkout fails.", "Note 249.", "person2")
		if n := strings.Count(b.lastRequest().Raw, "sum up"); n != 1 {
			t.Errorf("the question is in the request %d times", n)
		}
	})
}

func TestTheAskerJoinsATurnAndOthersWait(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		release := make(chan struct{})
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Calls: []modelsim.Call{call("calc", `{"expression":"1+1"}`)}, Until: release},
			modelsim.Reply{Text: "For Ann."}, modelsim.Reply{Text: "For Bob."}))
		b.start()
		q := b.ask(1, "first")
		b.awaitShown("Thinking…")
		b.askIn(q, 2, "mine too")
		b.askIn(q, 1, "in metric")
		b.askIn(q, 1, "help") // shows that the others have been stored, and needs no model
		b.awaitShown("Follow-ups need no mention")
		close(release)
		b.expect(q, "2 steps · calc", "get_weather", "For Ann.", "For Bob.")
		contains(t, b.model.Requests()[1].Raw, "in metric")
		lacks(t, b.model.Requests()[1].Raw, "mine too")
	})
}

func TestAnswersThatFinishInReverseFindTheirThreads(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.start()
		var questions []sim.Message
		var releases []chan struct{}
		for i := range 5 {
			releases = append(releases, make(chan struct{}))
			b.model.Script(echoWhen(releases[i]))
			questions = append(questions, b.ask(i, fmt.Sprint("number ", i)))
			b.awaitRequests(i + 1)
		}
		for i, q := range slices.Backward(questions) {
			close(releases[i])
			b.expect(q, fmt.Sprint("Re: number ", i))
		}
	})
}

func TestShowsTheAnswerAsItIsWrittenButNoReasoningOrLinks(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		release := make(chan struct{})
		text := "<think>hidden plan</think>See https://docs.example/?q=private first. " + strings.Repeat("More words. ", 12) + "The end."
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: text, Stall: true, Until: release}))
		b.start()
		q := b.ask(0, "write")
		card := b.awaitShown("See docs.example first.")
		if len(b.Record().Typing(q.Root)) == 0 || len(card.Buttons) != 1 || card.Buttons[0].Label != "Stop" {
			t.Errorf("no sign of life came first, or the buttons are %v", card.Buttons)
		}
		close(release)
		b.expect(q, "The end.")
		lacks(t, b.everShown(), "hidden plan")
	})
}

func TestLongAnswersArriveWhole(t *testing.T) {
	for _, lines := range []int{400, 4000} {
		t.Run(fmt.Sprint(lines), func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				code := numberedLines(lines)
				b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "```go\n" + strings.Join(code, "\n") + "\n```\nDone."}))
				b.start()
				q := b.ask(0, "write")
				b.await("the last part", func() bool {
					return slices.ContainsFunc(b.replies(q), func(m sim.Message) bool { return strings.Contains(m.Text, "Done.") && m.Buttons == nil })
				})
				var all strings.Builder
				files := 0
				for _, m := range b.replies(q) {
					if all.WriteString(m.Text); strings.Count(m.Text, "```")%2 != 0 {
						t.Error("a part leaves a fence open")
					}
					for _, f := range m.Files {
						all.Write(f.Data)
						files++
					}
				}
				contains(t, all.String(), code...)
				if want := lines / 4000; files != want {
					t.Errorf("%d files, want %d", files, want)
				}
			})
		})
	}
}

func numberedLines(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("x_%04d = a ** b < c // 第%d行", i, i))
	}
	return lines
}

func TestAnAnswerThatIsCutShortSaysSo(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "```\nhalf of", Truncated: true}))
		b.start()
		b.expect(b.ask(0, "write"), "half of\n```\n\n(The answer reached its length limit")
	})
}

func TestBothPlatformsInOneProcess(t *testing.T) {
	t.Parallel()
	slack := newBot(t, "slack")
	discord := *slack
	discord.Platform = platforms["discord"](t)
	slack.tables["discord"] = discord.Config()
	slack.start()
	defer slack.stop()
	discord.await("Discord to connect", discord.Connected)

	discord.Record().Inject(func(sim.Write) sim.Fault { return sim.Unavailable })
	waiting := discord.ask(0, "on Discord")
	slack.expect(slack.ask(0, "on Slack"), "Re: on Slack")
	discord.Record().Inject(nil)
	discord.expect(waiting, "Re: on Discord")
}
