package discord

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestTheFirstStartReadsNothingOld(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *discordsim.Settings) { s.Backdate = time.Second })
	w.ask(0)
	w.Set(func(s *discordsim.Settings) { s.Backdate = 0 })
	w.listen()
	w.flush()
	equal(t, len(w.in.Events()), 1)
	equal(t, w.calls("/messages"), 0)
}

func TestCatchesUpAfterDowntime(t *testing.T) {
	w := newWorld(t)
	w.listen()
	known := w.ask(0)
	w.post(known.thread, known.answer("42"))
	w.heard(w.Say(sim.Post{Text: "psst", Direct: true}))
	w.shutDown()

	fresh := w.ask(1)
	missed := []sim.Message{fresh.Message}
	for i := range 2*pageSize + 10 {
		missed = append(missed, w.Say(sim.Post{Text: fmt.Sprint(i), In: &fresh.Message}))
	}
	archived := w.Say(sim.Post{Text: "and then?", In: &known.Message})
	w.Archive(known.ID, false)
	direct := w.Say(sim.Post{Text: "again", Direct: true})
	w.start()
	w.heard(archived)
	w.heard(direct)
	w.heard(missed[len(missed)-1])
	for i := 1; i < len(missed); i++ {
		equal(t, w.index(chat.Said, missed[i-1]) < w.index(chat.Said, missed[i]), true)
	}
	equal(t, w.calls("GET /channels/"+discordsim.ChannelID(2)+"/messages"), 0)
}

func TestCatchesUpOnHoursButNotOnDays(t *testing.T) {
	w := newWorld(t)
	equal(t, w.in.Set(t.Context(), "first_start", time.Now().Add(-100*time.Hour).Format(time.RFC3339)), nil)
	w.Set(func(s *discordsim.Settings) { s.Backdate = 7 * time.Hour })
	stale := w.ask(0)
	w.Set(func(s *discordsim.Settings) { s.Backdate = 5 * time.Hour })
	inside := w.Say(sim.Post{Text: "help", Mention: true, In: &stale.Message})
	w.Archive(stale.ID, false)
	w.start()
	equal(t, w.heard(inside).Thread, stale.thread)
	equal(t, w.index(chat.Said, stale.Message), -1)
}

func TestCatchUpPassesOverAClosedChannelUntilItOpens(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.Deny(0, discordsim.View)
	other := w.Say(sim.Post{Text: "missed", Channel: 1, Unheard: true})
	hidden := w.Say(sim.Post{Text: "hidden", Unheard: true}) // the later, and so read first
	w.CloseWith(4009)
	w.heard(other)
	equal(t, w.index(chat.Said, hidden), -1)
	equal(t, w.calls("/messages 403"), 1) // Discord bans an address that is refused too often
	equal(t, w.logs.Count("could not catch up"), 0)
	w.Deny(0, 0)
	w.CloseWith(4009)
	w.heard(hidden)
}

func TestCatchUpWaitsAsToldAndHoldsUpNothingLive(t *testing.T) {
	w := newWorld(t)
	w.listen()
	missed := w.Say(sim.Post{Text: "missed", Unheard: true})
	var tries atomic.Int32
	w.intercept("/messages", func(rw http.ResponseWriter, r *http.Request) bool {
		return tries.Add(1) == 1 && respond(http.StatusTooManyRequests, `{"retry_after":2}`)(rw, r)
	})
	w.CloseWith(4009)
	w.await("the refusal", func() bool { return tries.Load() == 1 })
	w.flush()
	equal(t, w.index(chat.Said, missed), -1)
	w.heard(missed)
	equal(t, tries.Load(), 2)
}

func TestCatchUpStaysWithinTheLimits(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.shutDown()
	w.bot.timing.catchUp = defaultTiming.catchUp
	for i := range sim.Channels {
		w.ask(i)
	}
	start := time.Now()
	w.start()
	w.await("every channel", func() bool { return len(w.in.Events()) == sim.Channels })
	equal(t, time.Since(start) >= 2*time.Second, true)
}

func TestOneBrokenChannelKeepsNoOtherUnread(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.shutDown()
	sound, broken := w.ask(0), w.ask(1)
	w.intercept(broken.Channel+"/messages", respond(http.StatusInternalServerError, ""))
	w.start()
	w.heard(sound.Message)
	w.Set(func(s *discordsim.Settings) { s.Intercept = nil })
	w.heard(broken.Message)
}

func TestAnEventThatCouldNotBeStoredIsReadAgain(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.in.Fail(errors.New("disk full"))
	q := w.ask(0)
	w.await("the failure", func() bool { return w.logs.Count("disk full") > 0 })
	w.in.Fail(nil)
	w.heard(q.Message)
}

func TestCatchUpOnManyArchivedThreadsCostsPagesAndNotACallForEach(t *testing.T) {
	t.Parallel()
	w := newWide(t, 500, 1)
	equal(t, w.sweep(t.Context(), 10*time.Minute), nil)
	if w.ExpectStored(t, w.missed); len(w.Stats().Calls) > len(w.missed)+10 {
		t.Errorf("it took %d calls to find %d messages", len(w.Stats().Calls), len(w.missed))
	}
}

func TestCatchUpReadsPastAPageOfThreadsThatWereArchivedInTheGap(t *testing.T) {
	w := newWorld(t)
	equal(t, w.in.Set(t.Context(), "first_start", time.Now().Add(-100*time.Hour).Format(time.RFC3339)), nil)
	missed := make([]sim.Message, pageSize+1)
	for i := range missed {
		root := w.Say(sim.Post{Text: "not for the bot"})
		missed[i] = w.Say(sim.Post{Text: "help", Mention: true, In: &root})
		w.Archive(root.ID, false)
	}
	w.start()
	w.heard(missed[0])
}

func TestAFirstDirectMessageThatCouldNotBeStoredIsReadAgain(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.in.Fail(errors.New("disk full"))
	direct := w.Say(sim.Post{Text: "psst", Direct: true})
	w.ask(0)
	w.await("the failure", func() bool { return w.logs.Count("disk full") > 0 })
	w.in.Fail(nil)
	w.heard(direct)
}
