package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// failOnce makes the first creation of a message that holds a text meet a fault.
func (b *bot) failOnce(text string, fault sim.Fault) {
	var done atomic.Bool
	b.Record().Inject(func(w sim.Write) sim.Fault {
		if w.Verb == sim.Create && strings.Contains(w.Text, text) && !done.Swap(true) {
			return fault
		}
		return sim.None
	})
}

func TestAQuestionThatComesAgainIsAnsweredOnce(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.start()
		q := b.ask(0, "once")
		b.Redeliver(q)
		b.expect(q, "Re: once")
		b.restart()
		b.Redeliver(q)
		b.expect(b.ask(1, "later"), "Re: later")
		b.expectRequests(2)
	})
}

func TestCatchesUpOnWhatItMissedButNothingOlder(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.ask(5, "before the first start")
		time.Sleep(5 * time.Millisecond) // Discord's clock counts milliseconds
		b.start()
		first := b.ask(0, "first")
		b.Say(sim.Post{Person: 1, Direct: true, Text: "direct"})
		b.expect(first, "Re: first")
		b.awaitShown("Re: direct")
		b.stop()

		b.sayIn(first, 0, "follow-up")
		b.Say(sim.Post{Person: 1, Direct: true, Text: "missed direct"})
		mention := b.Say(sim.Post{Person: 2, Channel: 7, Mention: true, Text: "mention"})
		others := b.Say(sim.Post{Person: 3, Channel: 8, Text: "someone's thread"})
		b.askIn(others, 4, "called in")
		b.start()
		b.expect(first, "Re: first", "Re: follow-up")
		b.expect(mention, "Re: mention")
		b.expect(others, "Re: called in")
		b.awaitShown("Re: missed direct")

		unheard := b.Say(sim.Post{Person: 2, Mention: true, Unheard: true, Text: "unheard"})
		b.Drop()
		b.expect(unheard, "Re: unheard")
		b.expectRequests(7)
	})
}

func TestAFailedPartIsSentOnceAndInOrder(t *testing.T) {
	for name, fault := range map[string]sim.Fault{"429": sim.RateLimited, "503": sim.Unavailable, "reply lost": sim.ReplyLost} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(_ *testing.T, b *bot) {
				filler := strings.Repeat("word ", map[string]int{"slack": 1500, "discord": 300}[b.Name()])
				parts := []string{"One", "Two", "Two", "Four"} // two alike, which must not pass for each other
				b.model.Script(modelsim.InTurn(modelsim.Reply{Text: strings.Join(parts, " "+filler+"\n\n") + " " + filler}))
				var twos atomic.Int32
				b.Record().Inject(func(w sim.Write) sim.Fault {
					if strings.HasPrefix(w.Text, "Two") && twos.Add(1) == 2 {
						return fault
					}
					return sim.None
				})
				b.start()
				b.expect(b.ask(0, "go"), parts...)
				b.expectRequests(1)
			})
		})
	}
}

func TestARefusedAnswerIsReshaped(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.start()
		b.failOnce("Re: ", sim.Rejected)
		b.expect(b.ask(0, "plainer"), "Re: plainer")
		b.Record().Inject(func(w sim.Write) sim.Fault {
			if strings.Contains(w.Text, "forbidden") {
				return sim.Rejected
			}
			return sim.None
		})
		b.expect(b.ask(0, "forbidden"), "refused to show part of my answer")
	})
}

func TestCarriesOnWhenTheThinkingMessageIsDeleted(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		release := make(chan struct{})
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Calls: []modelsim.Call{call("calc", `{"expression":"1"}`)}, Until: release},
			modelsim.Reply{Text: "Done.", Delay: 3500 * time.Millisecond}))
		b.start()
		q := b.ask(0, "go")
		b.Delete(b.awaitShown("Thinking…"))
		close(release)
		b.expect(q, "Done.")
	})
}

func TestAThinkingMessageInDoubtIsNeitherDoubledNorOrphaned(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.failOnce("Thinking", sim.ReplyLost)
		b.start()
		q := b.ask(0, "go")
		b.awaitShown("Thinking…")
		close(release)
		b.expect(q, "Re: go")
	})
}

func TestASlowEditDelaysNoAnswerAndDoesNotOutliveTheTurn(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		shown, editing, edited := make(chan struct{}), make(chan struct{}), make(chan struct{})
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Calls: []modelsim.Call{call("calc", `{"expression":"1"}`)}, Until: shown},
			modelsim.Reply{Text: "First.", Until: editing}, modelsim.Reply{Text: "Second."}))
		hold := sync.OnceFunc(func() {
			close(editing)
			<-edited
		})
		b.Record().Inject(func(w sim.Write) sim.Fault {
			if w.Verb == sim.Update {
				hold()
			}
			return sim.None
		})
		b.start()
		q := b.ask(0, "go")
		b.awaitShown("Thinking…")
		close(shown)
		b.awaitShown("First.")
		b.sayIn(q, 0, "next")
		b.awaitShown("Second.")
		close(edited)
		b.expect(q, "2 steps · calc", "First.", "Second.")
	})
}

func TestAFailedTurnSaysWhyAndTheThreadGoesOn(t *testing.T) {
	t.Parallel()
	for notice, reply := range map[string]modelsim.Reply{
		"rejected my request":    modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "raw provider words"),
		"out of credit":          modelsim.Failure(http.StatusTooManyRequests, "insufficient_quota", "raw provider words"),
		"couldn't get an answer": {Hang: true},
	} {
		t.Run(notice, func(t *testing.T) {
			t.Parallel()
			b := newBot(t, "slack")
			b.tables["model"] += "first_token_timeout = \"1s\"\n"
			b.model.Script(modelsim.InTurn(reply))
			b.start()
			q := b.ask(0, "doomed")
			b.expect(q, notice)
			lacks(t, b.everShown(), "raw provider words")
			b.model.Script(echo)
			b.sayIn(q, 0, "again")
			b.expect(q, notice, "Re: again")
		})
	}
}

func TestShutdownFinishesQuickTurnsAndResumesTheRestInTheSameMessage(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(hang)
		b.start()
		slow := b.ask(0, "slow")
		card := b.awaitShown("Thinking…")
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "In time.", Delay: 500 * time.Millisecond}))
		quick := b.ask(1, "quick")
		b.awaitRequests(2)
		b.stop()
		b.expect(quick, "In time.")

		b.model.Script(callThenEcho(call("calc", `{"expression":"1"}`)))
		b.start()
		b.expect(slow, "2 steps · calc", "Re: slow")
		if b.replies(slow)[0].ID != card.ID {
			t.Error("the turn went on in another thinking message")
		}
	})
}

func TestRushHourDrawsAlmostNoRefusals(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.Record().EnforceLimits()
		script := callThenEcho(call("calc", `{"expression":"6*7"}`))
		b.model.Script(func(r modelsim.Request) modelsim.Reply {
			reply := script(r)
			reply.Delay = 2 * time.Second
			return reply
		})
		b.start()
		for i := range 100 {
			b.Say(sim.Post{Person: i, Channel: i % sim.Channels, Mention: true, Text: fmt.Sprint(i)})
			time.Sleep(100 * time.Millisecond)
		}
		b.await("100 answers", func() bool {
			return len(slices.DeleteFunc(b.visible(), func(m sim.Message) bool { return !strings.HasPrefix(m.Text, "Re: ") })) == 100
		})
		if refused := b.Record().Refused(); refused > 10 || !strings.Contains(b.everShown(), "💭") {
			t.Errorf("%d calls were refused, or no thinking message was shown at all", refused)
		}
	})
}

func TestNoMessageBreaksAThread(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.model.Script(func(r modelsim.Request) modelsim.Reply {
			if strings.Contains(r.Raw, "poison") {
				return modelsim.Failure(http.StatusBadRequest, "content_filter", "Refused by the content filter.")
			}
			return echo(r)
		})
		b.start()
		q := b.ask(0, "poison")
		b.expect(q, "content filter")
		b.sayIn(q, 0, "harmless")
		b.expect(q, "content filter", "Re: harmless")
		b.sayIn(q, 1, "a bystander's poison")
		b.askIn(q, 0, "after")
		b.expect(q, "content filter", "Re: harmless", "Re: after\n\n(The model refused this thread's earlier messages")
		b.sayIn(q, 0, "last")
		b.awaitShown("Re: last")
		b.expectRequests(5)
	})
}

func TestChoresAreDoneWhileTheNextTurnRuns(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.model.Script(hang)
		b.start()
		root := b.Say(sim.Post{Text: "a thread"})
		deleted := b.askIn(root, 1, "deleted")
		card := b.awaitShown("Thinking…")
		b.askIn(root, 2, "next")
		var removals, helps atomic.Int32
		b.Record().Inject(func(w sim.Write) sim.Fault {
			if w.Verb == sim.Remove && removals.Add(1) == 1 || strings.Contains(w.Text, "Follow-ups") && helps.Add(1) == 1 {
				return sim.RateLimited
			}
			return sim.None
		})
		b.Delete(deleted)
		b.awaitRequests(2)
		b.askIn(root, 3, "help")
		b.awaitShown("Follow-ups need no mention")
		b.await("the first card to go", func() bool {
			now, _ := b.Record().Get(card.ID)
			return now.Deleted
		})
		b.askIn(root, 2, "stop")
		b.awaitShown("Stopped.")
	})
}
