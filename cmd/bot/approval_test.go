package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

var deployV1 = callThenEcho(call("deploy", `{"text":"v1"}`))

func wrote(t *testing.T, written *output, want ...string) {
	t.Helper()
	if got := strings.Fields(written.String()); !slices.Equal(got, want) {
		t.Errorf("the tool was sent %q, want %q", got, want)
	}
}

func TestAWriteWaitsForItsApproverThroughARestartAndRunsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.tables["limits"] = "parallel_turns = 1"
		b.model.Script(callThenEcho(call("deploy", `{"text":"safe","text":"v1\u202e"}`)))
		b.start()
		q := b.ask(1, "go")
		request := b.awaitButton("Approve")
		contains(t, request.Text, "deploy for person1", `"text": "v1\u202e"`)
		lacks(t, request.Text, "safe")
		b.Press(2, request, "Approve")
		b.await("the press to be ignored", func() bool { return b.logged("no approver") })

		b.model.Script(echo)
		b.expect(b.ask(3, "the only worker is free"), "Re: the only worker")
		b.restart()
		wrote(t, written)
		b.Press(1, request, "Approve")
		b.Press(1, request, "Approve")
		b.Press(1, request, "Deny")
		b.awaitShown("Re: go")
		b.awaitShown("✅ Approved by person1.")
		b.stop()
		wrote(t, written, "{\"text\":\"v1\u202e\"}")
		if contains(t, b.storeFile(), `"by":{"id":"`+b.UserID(1)); slices.ContainsFunc(b.replies(q), func(m sim.Message) bool { return m.Pinged || m.Buttons != nil }) {
			t.Error("the asker was pinged, or a button is left")
		}
	})
}

func TestADeniedWriteIsNotAskedForAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.model.Script(func(r modelsim.Request) modelsim.Reply {
			if r.MayCallTools() {
				return modelsim.Reply{Calls: []modelsim.Call{call("deploy", `{"text":"v1"}`)}}
			}
			return modelsim.Reply{Text: "Not done."}
		})
		b.start()
		b.ask(1, "go")
		b.Press(1, b.awaitButton("Deny"), "Deny")
		b.awaitShown("Not done.")
		b.awaitShown("🚫 Denied by person1.")
		contains(t, b.lastRequest().Raw, "it was denied")
		wrote(t, written)
	})
}

func TestARequestThatTheAskerMayNotDecideGoesToTheApprovers(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "group:on-call")
		b.tables[b.Name()] += fmt.Sprintf("approvals_channel = %q\n", b.ChannelID(9))
		b.SetGroup("on-call", 7)
		long := strings.Repeat("x", 5000) + "END"
		b.model.Script(callThenEcho(call("deploy", `{"text":"`+long+`"}`)))
		b.start()
		q := b.Say(sim.Post{Person: 1, Direct: true, Text: "go"})
		request := b.awaitButton("Approve")
		file := b.Record().Select(func(m sim.Message) bool { return len(m.Files) > 0 })[0]
		if request.Channel != b.ChannelID(9) || file.Channel != request.Channel || !request.Pinged || b.awaitShown("I've asked for approval").Channel != q.Channel {
			t.Errorf("the request is %+v", request)
		}
		contains(t, string(file.Files[0].Data), long)
		b.Press(1, request, "Approve")
		b.await("the asker's press to be ignored", func() bool { return b.logged("no approver") })
		b.Press(7, request, "Approve")
		if b.awaitShown("Re: go").Channel != q.Channel || b.awaitShown("Approved by person7").ID != request.ID {
			t.Error("the answer or the outcome is in the wrong place")
		}
		wrote(t, written, `{"text":"`+long+`"}`)
	})
}

func TestAWriteThatNoApproverCouldSeeDoesNotWait(t *testing.T) {
	for _, channel := range []bool{false, true} {
		t.Run(fmt.Sprint("a channel that refuses: ", channel), func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				written := b.addWrite("deploy", b.UserID(7))
				if channel {
					b.tables[b.Name()] += fmt.Sprintf("approvals_channel = %q\n", b.ChannelID(9))
					b.Record().Inject(func(w sim.Write) sim.Fault {
						return map[bool]sim.Fault{true: sim.Rejected}[strings.Contains(w.Text, "May I")]
					})
				}
				b.model.Script(deployV1)
				b.start()
				b.Say(sim.Post{Person: 1, Direct: true, Text: "go"})
				b.awaitShown("Re: go")
				contains(t, b.lastRequest().Raw, "cannot be reached")
				wrote(t, written)
			})
		})
	}
}

func TestOthersAreAnsweredDuringTheWaitWithoutTheAskersQuestion(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.model.Script(deployV1)
		b.start()
		q := b.ask(1, "please deploy")
		request := b.awaitButton("Approve")
		b.model.Script(echo)
		b.askIn(q, 2, "meanwhile")
		b.awaitShown("Re: meanwhile")
		lacks(t, b.lastRequest().Raw, "please deploy")
		b.Press(1, request, "Approve")
		b.awaitShown("Re: please deploy")
		contains(t, b.lastRequest().Raw, "Re: meanwhile", "written")
		wrote(t, written, `{"text":"v1"}`)
	})
}

func TestTheWaitEnds(t *testing.T) {
	for ending, end := range map[string]func(*bot, sim.Message){
		"Re: something else": func(b *bot, q sim.Message) { b.sayIn(q, 1, "something else") },
		"Stopped.":           func(b *bot, q sim.Message) { b.sayIn(q, 1, "stop") },
		"afresh":             func(b *bot, q sim.Message) { b.sayIn(q, 1, "reset") },
		"within a day":       func(b *bot, _ sim.Message) { b.ageApprovals(24 * time.Hour) },
	} {
		t.Run(ending, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				written := b.addWrite("deploy", "asker")
				b.model.Script(deployV1)
				b.start()
				q := b.ask(1, "go")
				request := b.awaitButton("Approve")
				b.model.Script(echo)
				end(b, q)
				b.awaitShown(ending)
				b.awaitShown("ended without a decision")
				b.Press(1, request, "Approve")
				b.settle()
				b.stop()
				wrote(t, written)
			})
		})
	}
}

// ageApprovals restarts the bot as if its one waiting request were almost that much older.
func (b *bot) ageApprovals(age time.Duration) {
	b.stop()
	store, err := bolt.Open(b.storePath())
	sim.Must(b.t, err)
	ctx := b.t.Context()
	lease, _, err := store.Claim(ctx, memory.Arrivals)
	sim.Must(b.t, err)
	state, err := store.Load(ctx, lease.Thread)
	sim.Must(b.t, err)
	approval := &state.Parked[0].Step.Calls[0].Approval
	approval.Until = approval.Until.Add(3*time.Second - age)
	_, err = store.Commit(ctx, lease, memory.Change{State: state})
	sim.Must(b.t, err)
	sim.Must(b.t, store.Close())
	b.start()
}

func TestARightThatIsGoneByTheApprovalStopsTheWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", "asker")
		b.model.Script(deployV1)
		b.start()
		b.ask(1, "go")
		request := b.awaitButton("Approve")
		b.tables["tools.http.deploy"] = strings.Replace(b.tables["tools.http.deploy"], "everyone", b.UserID(2), 1)
		b.restart()
		b.Press(1, request, "Approve")
		b.awaitShown("Re: go")
		wrote(t, written)
	})
}

func TestAnApprovalAfterTheAskerHasMovedOnRunsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		written := b.addWrite("deploy", b.UserID(7))
		b.model.Script(deployV1)
		b.start()
		q := b.ask(1, "go")
		request := b.awaitButton("Approve")
		release := make(chan struct{})
		b.model.Script(echoWhen(release))
		b.askIn(q, 2, "holding the thread")
		b.awaitRequests(2)
		b.askIn(q, 1, "no, do not")
		b.Press(7, request, "Approve")
		b.awaitShown("ended without a decision")
		close(release)
		b.awaitShown("Re: no, do not")
		wrote(t, written)
	})
}

func TestSomeoneWhoLosesAccessLosesTheirWrite(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	written := b.addWrite("deploy", b.UserID(7))
	b.model.Script(deployV1)
	b.start()
	b.ask(1, "go")
	request := b.awaitButton("Approve")
	b.tables["access"] = fmt.Sprintf("deny = [%q]", b.UserID(1))
	b.restart()
	b.Press(7, request, "Approve")
	b.awaitShown("not set up to answer you")
	wrote(t, written)
}

func TestAWriteIsAskedForOnceInATurnAndAReadMayFollowIt(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	written := b.addWrite("deploy", "asker")
	deploy, read := call("deploy", `{"text":"v1"}`), call("calc", `{"expression":"6*7"}`)
	b.model.Script(modelsim.InTurn(modelsim.Reply{Calls: []modelsim.Call{read, deploy, deploy}},
		modelsim.Reply{Calls: []modelsim.Call{read, deploy}}, modelsim.Failure(402, "insufficient_quota", "No credit.")))
	b.start()
	b.ask(1, "go")
	b.Press(1, b.awaitButton("Approve"), "Approve")
	b.awaitShown("An approved action had already started")
	b.awaitShown("Approved by")
	results := b.lastRequest().Results()
	contains(t, results[2]+results[4], "Not run again")
	contains(t, results[3], "42")
	if wrote(t, written, `{"text":"v1"}`); strings.Count(b.everShown(), "May I run") != 2 { // before and after its edit
		t.Errorf("the chat has shown:\n%s", b.everShown())
	}
}
