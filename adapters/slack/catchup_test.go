package slack

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

// downtime returns a workspace in which the bot has run and is now stopped.
func downtime(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.start()()
	return w
}

func TestTheFirstStartReadsNothingOld(t *testing.T) {
	w := newWorkspace(t)
	old := w.Say(sim.Post{Text: "old", Mention: true})
	w.start()()
	missed := w.Say(sim.Post{Text: "missed", Mention: true})
	w.start()
	if w.await(missed); w.position(old) >= 0 {
		t.Error("a message from before the first start was submitted")
	}
}

func TestCatchUpFindsEverythingInOrder(t *testing.T) {
	w := newWorkspace(t)
	ancient := w.SayWith(sim.Post{Channel: 9}, object{"ts": ago(2 * lookBack)})
	for range pageSize { // which bury it
		w.SayWith(sim.Post{Channel: 9}, object{"ts": ago(lookBack / 2)})
	}
	strange := w.SayWith(sim.Post{Channel: 4}, object{"ts": ago(24 * time.Hour)})
	stop := w.start()
	w.await(w.Say(sim.Post{Mention: true, In: &ancient}))
	w.await(w.Say(sim.Post{Mention: true, Channel: 9})) // a known thread with no news
	stop()

	root := w.Say(sim.Post{Text: "root", Mention: true, Channel: 2})
	reply := w.Say(sim.Post{Text: "reply", In: &root})
	broadcast := w.SayWith(sim.Post{Text: "broadcast", In: &root}, object{"subtype": "thread_broadcast"})
	own := w.shown(w.post(threadOf(root), answerTo(root)))
	direct := w.Say(sim.Post{Text: "direct", Direct: true})
	want := []sim.Message{direct, w.Say(sim.Post{Text: "active channel", Channel: 9}), root}
	for range 60 {
		want = append(want, w.SayWith(sim.Post{Text: "chatter", Channel: 2}, object{"blocks": brokenBlocks()}))
	}
	want = append(want, w.Say(sim.Post{Text: "in a direct thread", In: &direct}), reply, broadcast)
	want = slices.Insert(want, len(want)-3, w.Say(sim.Post{Text: "in a strange thread", Mention: true, In: &strange}))
	want = append(want, w.Say(sim.Post{Text: "under an ancient root", In: &ancient}))
	w.start()

	for i, m := range want {
		if e := w.await(m); e.Thread != threadOf(m) || e.Text != m.Text || i > 0 && w.position(m) < w.position(want[i-1]) {
			t.Errorf("%q came as %+v, or out of order", m.Text, e)
		}
	}
	if n := w.Calls("conversations.replies"); n != 4 || w.position(own) >= 0 || w.position(strange) >= 0 {
		t.Errorf("%d threads were read, or an old or own message was submitted", n)
	}
}

func TestCatchUpReportsATombstone(t *testing.T) {
	w := downtime(t)
	root := w.Say(sim.Post{Mention: true})
	w.Say(sim.Post{In: &root})
	w.Delete(root)
	w.start()
	if e := w.await(root); e.Kind != chat.Deleted {
		t.Errorf("got %+v", e)
	}
}

func TestCatchUpGoesPastWhatItCannotRead(t *testing.T) {
	w := downtime(t)
	w.Withhold("groups:read")
	w.Shut(w.ChannelID(0), "not_in_channel")
	w.Shut(w.ChannelID(1), "internal_error")
	delayed, missed := w.Say(sim.Post{Channel: 1}), w.Say(sim.Post{Channel: 2})
	w.start()
	w.await(missed)
	w.Shut(w.ChannelID(1), "")
	if w.await(delayed); w.logs.Count("not_in_channel")+w.logs.Count("missing_scope") > 0 {
		t.Error("a closed channel failed the reading")
	}
}

func TestCatchUpSpendsAWaitOnThreadsAndHoldsUpNothing(t *testing.T) {
	w := downtime(t)
	w.Record().EnforceLimits()
	for range 49 {
		w.Record().Spend("conversations.history", pace.Rate{N: 50, Per: time.Minute})
	}
	root := w.Say(sim.Post{})
	reply := w.Say(sim.Post{In: &root})
	w.start()
	w.await(reply)
	if w.await(w.Say(sim.Post{Text: "live", Channel: 7})); w.Record().Refused() != 1 {
		t.Errorf("%d calls were refused", w.Record().Refused())
	}
}

func TestCatchUpGoesOnAfterAWait(t *testing.T) {
	w := downtime(t)
	for _, method := range []string{"users.conversations", "conversations.history", "conversations.replies"} {
		w.Handle(method, func(rw http.ResponseWriter, r *http.Request) {
			w.Handle(method, nil)
			slacksim.Limit(time.Second)(rw, r)
		})
	}
	root := w.Say(sim.Post{})
	reply := w.Say(sim.Post{In: &root})
	w.start()
	if w.await(reply); w.logs.Count("could not catch up") > 0 {
		t.Error("a rate limit failed the reading")
	}
}

func TestCatchUpLeavesRoomToReadThreads(t *testing.T) {
	w := downtime(t)
	w.Record().EnforceLimits()
	var reply sim.Message
	for range 60 {
		root := w.Say(sim.Post{})
		reply = w.Say(sim.Post{In: &root})
	}
	w.start()
	sim.Await(t, "catch-up to spend its share", func() bool { return w.bot.sweepReads.Room() == 0 })
	for range 20 {
		w.find(threadOf(reply), answerTo(reply))
	}
	if w.position(reply) < 0 || w.Record().Refused() > 0 {
		t.Errorf("the latest thread was not read first, or %d calls were refused", w.Record().Refused())
	}
}

func TestCatchUpOnManyThreadsCostsPagesAndNotACallForEach(t *testing.T) {
	t.Parallel()
	w := newWide(t, 300, 1)
	sim.Must(t, w.sweep(t.Context()))
	if w.ExpectStored(t, w.missed); w.Calls("conversations.replies") > 10 || w.Calls("conversations.history") > 510 {
		t.Errorf("it read %d threads and %d pages of channels", w.Calls("conversations.replies"), w.Calls("conversations.history"))
	}
}

func TestALiveMessageHasItsThreadReadWhileCatchUpHasSpentItsShare(t *testing.T) {
	w := downtime(t)
	w.Record().EnforceLimits()
	missed := make([]sim.Message, 60)
	for i := range missed {
		root := w.Say(sim.Post{})
		missed[i] = w.Say(sim.Post{In: &root})
	}
	w.start()
	sim.Await(t, "catch-up to spend its share", func() bool { return w.bot.sweepReads.Room() == 0 })
	for i, earlier := range missed[:20] {
		live := w.Say(sim.Post{In: &earlier, Mention: true})
		w.await(live)
		w.settle()
		if read := w.position(earlier) >= 0 && w.position(earlier) < w.position(live); read != (i < 10) {
			t.Errorf("thread %d was read first: %v", i, read)
		}
	}
	if n := w.Calls("conversations.replies"); n != 40 {
		t.Errorf("threads were read %d times", n)
	}
}

func TestLiveMessagesLeaveRoomForCatchUp(t *testing.T) {
	w := newWide(t, 1, 1)
	w.archive.Adapter = New(w.archive.cfg, time.Hour, w.archive.http.Transport, w.archive.log) // with its limits
	for i := range 40 {
		if _, err := w.archive.Thread(t.Context(), w.Known[0], time.Now()); (err == nil) != (i < 20) {
			t.Fatalf("reading %d: %v", i, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // less than a wait for room
	defer cancel()
	sim.Must(t, w.sweep(ctx))
	w.ExpectStored(t, w.missed)
}

func TestALiveReadingYieldsToHistoryButNotToDirectMessagesAndSkipsEdits(t *testing.T) {
	w := newWide(t, 1, 1)
	w.archive.Adapter = New(w.archive.cfg, time.Hour, w.archive.http.Transport, w.archive.log) // with its limits
	read := func(m sim.Message) ([]chat.Event, error) {
		return w.archive.Thread(t.Context(), threadOf(m), time.Now().Add(-time.Minute))
	}
	for direct := w.Say(sim.Post{Direct: true}); w.archive.directReads.Room() > 0; {
		_, err := read(direct)
		sim.Must(t, err)
	}
	root := w.Say(sim.Post{})
	reply := w.Say(sim.Post{In: &root})
	w.Rewrite(root, "<@"+slacksim.BotUser+"> edited")
	if events, err := read(root); err != nil || len(events) != 1 || string(events[0].ID) != reply.ID {
		t.Errorf("read %+v, %v", events, err)
	}
	for range 39 {
		_, err := w.archive.History(t.Context(), threadOf(root), "", 10)
		sim.Must(t, err)
	}
	if _, err := read(root); !errors.Is(err, errHeldBack) {
		t.Errorf("with the limit nearly spent: %v", err)
	}
}

func TestASweepGoesOnWhileOtherReadingsFillTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := reading{archive: &archive{Adapter: New(config.Slack{}, time.Hour, nil, nil)}}
		for r.threadReads.Room() > 0 {
			r.threadReads.Add()
		}
		began := time.Now()
		if err := r.awaitRoom(t.Context()); err != nil || time.Since(began) != longestYield {
			t.Errorf("it waited %s: %v", time.Since(began), err)
		}
	})
}
