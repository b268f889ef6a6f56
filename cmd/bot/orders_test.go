package main

import (
	"fmt"
	"net/http"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

func hang(modelsim.Request) modelsim.Reply { return modelsim.Reply{Hang: true} }

func TestStopEndsOnesOwnTurnAndQuestions(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(hang)
		b.start()
		q := b.ask(1, "slow")
		card := b.awaitShown("Thinking…")
		b.model.Script(echo)
		b.sayIn(q, 1, "queued")
		b.askIn(q, 2, "someone else's")
		b.Press(3, card, "Stop")
		b.askIn(q, 3, "stop")
		b.awaitShown("not working on anything of yours")
		b.askIn(q, 1, "Stop!")
		b.expect(q, "not working on anything", "Stopped.", "Re: someone else's")
		lacks(t, b.lastRequest().Raw, "queued")
		b.expectRequests(2)
	})
}

func TestTheStopButtonCancelsARunningTool(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		cancelled := make(chan struct{})
		b.addTool("slow", func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			close(cancelled)
		})
		b.tables["tools"] = `timeout = "5m"`
		b.model.Script(callThenEcho(call("slow", `{}`)))
		b.start()
		q := b.ask(1, "慢一点")
		card := b.awaitShown("⏳ slow")
		b.Press(1, card, "Stop")
		<-cancelled
		b.expect(q, "slow", "已停止")

		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.sayIn(q, 1, "next")
		contains(t, b.awaitRequests(2).Raw, "Cancelled")
		b.Press(1, card, "Stop") // the old turn's button
		b.settle()
		close(release)
		b.expect(q, "slow", "已停止", "Re: next")
	})
}

func TestAnAdminStopsAndResetsForAnyone(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["access"] = fmt.Sprintf("admins = [%q]", b.UserID(7))
		b.model.Script(hang)
		b.start()
		q := b.ask(1, "persimmon")
		b.awaitRequests(1)
		b.model.Script(echo)
		b.askIn(q, 2, "waiting")
		b.askIn(q, 7, "stop")
		b.askIn(q, 7, "reset")
		b.askIn(q, 2, "fresh")
		b.expect(q, "Stopped.", "afresh", "Re: fresh")
		lacks(t, b.lastRequest().Raw, "persimmon", "waiting")
	})
}

func TestResetIsForWhoeverBeganTheThread(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.start()
		q := b.ask(1, "persimmon")
		b.askIn(q, 2, "reset")
		b.askIn(q, 2, "kept?")
		b.expect(q, "Re: persimmon", "Only the person who began", "Re: kept?")
		contains(t, b.lastRequest().Raw, "persimmon")
		b.askIn(q, 1, "reset")
		b.askIn(q, 2, "gone?")
		b.askIn(q, 2, "reset")
		b.expect(q, "Re: persimmon", "Only the person", "Re: kept?", "afresh", "Re: gone?", "Only the person")
		lacks(t, b.lastRequest().Raw, "persimmon", "kept?")
		b.expectRequests(3)
	})
}

func TestADeletedQuestionIsNeverAnswered(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.model.Script(hang)
		b.start()
		root := b.ask(1, "regretted")
		b.awaitShown("Thinking…")
		b.Delete(root)
		b.await("the thinking message to go", func() bool { return len(b.visible()) == 0 })

		b.model.Script(echo)
		q := b.ask(2, "kept")
		b.expect(q, "Re: kept")
		b.model.Script(hang)
		running := b.sayIn(q, 2, "running")
		b.awaitRequests(3)
		b.model.Script(echo)
		b.Delete(b.askIn(q, 3, "waiting"))
		b.Delete(running)
		b.askIn(q, 2, "last")
		b.expect(q, "Re: kept", "Re: last")
		lacks(t, b.lastRequest().Raw, "running", "waiting")
	})
}

func TestAQuestionDeletedDuringDowntimeIsNeverAnswered(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.Record().Inject(func(sim.Write) sim.Fault { return sim.Unavailable })
		b.start()
		q := b.ask(1, "answered but not delivered")
		b.await("a failed post", func() bool { return b.logged("could not post") })
		b.model.Script(hang)
		running := b.ask(2, "still running")
		b.awaitRequests(2)
		b.stop()
		b.Delete(q)
		b.Delete(running)
		b.Record().Inject(nil)
		b.model.Script(echo)
		b.start()
		b.await("both to be given up", func() bool { return b.logged("gave up on a reply") && b.logged("outcome=withdrawn") })
		b.expectRequests(2)
		lacks(t, b.everShown(), "Re: ")
	})
}

func TestAMissedStopSparesLaterQuestions(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.tables["agent"] = `catch_up = "0"` // which would bring the two in time
		b.start()
		q := b.ask(1, "first")
		b.expect(q, "Re: first")
		late := []sim.Message{b.Say(sim.Post{In: &q, Person: 1, Text: "stop", Unheard: true}), b.Say(sim.Post{In: &q, Person: 1, Text: "reset", Unheard: true})}
		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.sayIn(q, 1, "second")
		b.awaitRequests(2)
		b.Redeliver(late[0])
		b.Redeliver(late[1])
		b.settle()
		close(release)
		b.expect(q, "Re: first", "Re: second")
	})
}

func TestDeletingOneOfATurnsQuestionsKeepsTheAnswerToTheOther(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		joined := make(chan struct{})
		b.model.Script(modelsim.InTurn(
			modelsim.Reply{Calls: []modelsim.Call{call("calc", `{"expression":"1"}`)}, Until: joined}, modelsim.Reply{Text: "For both."}))
		b.Record().Inject(func(sim.Write) sim.Fault { return sim.Unavailable })
		b.start()
		root := b.Say(sim.Post{Text: "a thread"})
		first := b.askIn(root, 1, "first")
		b.awaitRequests(1)
		b.sayIn(root, 1, "second")
		b.settle()
		close(joined)
		b.await("a failed post", func() bool { return b.logged("could not post") })
		b.Delete(first)
		b.settle()
		b.Record().Inject(nil)
		b.awaitShown("For both.")
	})
}

func TestResetWorksBeforeTheBotHasReadTheThread(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["limits"] = "user_turns_per_minute = 1"
		b.start()
		root := b.Say(sim.Post{Person: 1, Text: "persimmon"})
		b.askIn(root, 2, "reset")
		b.askIn(root, 1, "reset")
		b.askIn(root, 1, "fresh")
		b.expect(root, "Only the person", "afresh", "Re: fresh")
		lacks(t, b.lastRequest().Raw, "persimmon")
	})
}
