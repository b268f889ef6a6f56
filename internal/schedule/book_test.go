package schedule

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

func (w *world) cancel(id string, thread chat.Thread, by string, want error) {
	w.t.Helper()
	job, err := w.book.Cancel(w.t.Context(), id, thread, w.as(by).Asker)
	if !errors.Is(err, want) || (job.ID == id) != (want == nil) {
		w.t.Fatalf("got %+v and %v, want %v", job, err, want)
	}
}

// report gives outcomes: + went well, - failed, and ! failed and must pause the job.
func (w *world) report(id, outcomes string) {
	w.t.Helper()
	for _, outcome := range outcomes {
		paused, err := w.book.Report(w.t.Context(), id, outcome == '+')
		equal(w.t, err, nil)
		equal(w.t, paused, outcome == '!')
	}
}

func TestARepeatedCallSetsOneReminderWheneverItComes(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.as("ann")
		first := ann.remind("tea", "1h")
		w.restartAfter(time.Minute)
		equal(t, ann.remind("tea", "1h"), first)
		w.fires(day, "Jan 1 01:00")
		w.says(ann.remind("tea", "1h").Text, "already set")
		w.fires(day)
		ann.Turn = "2"
		ann.remind("tea", "1h")
		w.fires(day, "Jan 3 01:01")
	})
}

func TestALocalTimeIsReadInTheAskersZoneOrTheConfiguredOne(t *testing.T) {
	simulate(t, func(w *world) {
		w.book.zone = "Europe/Berlin"
		for _, c := range []struct{ zone, at, want string }{
			{"Asia/Shanghai", "2000-01-03 09:00", "Monday 2000-01-03 09:00 (Asia/Shanghai)"},
			{"", "2000-01-03T09:00:00", "Monday 2000-01-03 09:00 (Europe/Berlin)"},
			{"Mars/Olympus", "2000-01-04 9:00", "Tuesday 2000-01-04 09:00 (Europe/Berlin)"},
			{"America/New_York", "2000-04-02 02:30", "03:30 (America/New_York)"},
			{"", "2000-03-26 02:30", "03:30 (Europe/Berlin)"},
		} {
			w.says(w.as("ann").in(c.zone).use("remind", remindArguments{Text: "tea", At: c.at}).Credit, c.want)
		}
	})
}

func TestWhatCannotBeSetIsRefusedWithTheReason(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.as("ann")
		for args, why := range map[remindArguments]string{
			{"tea", "", ""}:                      "either in or at",
			{"tea", "1h", "2000-01-02 09:00"}:    "either in or at",
			{"tea", "2 days", ""}:                "such as 90m",
			{"tea", "-1h", ""}:                   "has passed",
			{"tea", "9000h", ""}:                 "366 days",
			{"tea", "", "1999-12-31 09:00"}:      "has passed; it is now 2000-01-01 00:00 in UTC",
			{"tea", "", "2000-01-02T09:00:00Z"}:  "with no zone",
			{" ", "1h", ""}:                      "this has 0",
			{strings.Repeat("茶", 501), "1h", ""}: "this has 501",
		} {
			w.refused(ann.use("remind", args), why)
		}
		w.refused(ann.schedule("daily"), "such as 0 9 * * 1-5")
		w.refused(ann.schedule("0 9 30 2 *"), "no date matches")
		w.refused(ann.schedule("0,5 9 1 6 *"), "at least 15 min apart, and some of these are 5 min")
		ann.Approved = false
		w.refused(ann.schedule("0 9 * * *"), "nobody approved")
		ann.Approved, ann.Asker.Scheduled = true, true
		w.refused(ann.schedule("0 9 * * *"), "No tool called")
		w.refused(ann.remind("tea", "1h"), "No tool called")
		equal(t, len(w.list(general, chat.Standing{})), 0)
		w.book.cfg.PerPerson = 0
		equal(t, len(w.book.Tools()), 0)
	})
}

func TestTheCapHoldsAcrossPlacesAndConcurrentCalls(t *testing.T) {
	simulate(t, func(w *world) {
		var calls sync.WaitGroup
		for i := range 30 {
			calls.Go(func() { w.as("ann").remind(strconv.Itoa(i), "1h") })
		}
		calls.Wait()
		ann := w.as("ann")
		ann.Thread = random
		w.refused(ann.schedule("0 9 * * *"), "may have 10")
		w.as("bob").remind("tea", "1h")
		equal(t, len(w.pass(time.Hour)), 11)
		w.says(ann.schedule("0 9 * * *").Text, "Set.")
	})
}

func TestARecurringJobLeavesItsThreadOnlyForAChannelThatMayHaveIt(t *testing.T) {
	simulate(t, func(w *world) {
		for name, c := range map[string]struct {
			standing chat.Standing
			want     chat.MessageID
		}{"ann": {}, "bob": {chat.Standing{Private: true}, "1"}, "cy": {chat.Standing{ThreadsOnly: true}, "1"}} {
			s := w.as(name)
			s.Asker.Standing = c.standing
			s.schedule("0 9 * * *")
			equal(t, w.pass(day)[0].Thread.ID, c.want)
			equal(t, len(w.list(general, chat.Standing{Private: !c.standing.Private})), 0)
			removed, err := Erase(t.Context(), w.store, general.Who(name))
			equal(t, err, nil)
			equal(t, removed, 1)
		}
		w.fires(day)
		left, err := w.store.Scan(t.Context(), memory.Span{Prefix: keyPrefix})
		equal(t, err, nil)
		equal(t, len(left), 0)
	})
}

func TestOnlyItsCreatorOrAnAdminCancelsAJobAndOnlyInItsPlace(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").schedule("0 9 * * 1-5")
		w.as("ann").remind("green\ntea", "1h")
		jobs := w.list(general, chat.Standing{})
		equal(t, jobs[0].Describe(), "green tea · once, on Saturday 2000-01-01 01:00 (UTC)")
		equal(t, jobs[1].Describe(), "post the weather · cron 0 9 * * 1-5 · next on Monday 2000-01-03 09:00 (UTC)")
		w.cancel(jobs[0].ID, general, "bob", ErrNotYours)
		w.cancel(jobs[0].ID, random, "admin", ErrNoJob)
		w.cancel("../x", general, "admin", ErrNoJob)
		w.cancel(jobs[0].ID, general, "ann", nil)
		w.cancel(jobs[0].ID, general, "ann", ErrNoJob)
		w.cancel(jobs[1].ID, general, "admin", nil)
		w.report(jobs[1].ID, "---")
		w.fires(3 * day)
	})
}

func TestThreeFailuresInARowPauseAJobUntilItIsAskedForAgain(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").schedule("0 9 * * *")
		w.report(w.list(general, chat.Standing{})[0].ID, "--+--!-+")
		w.restartAfter(0)
		w.fires(2 * day)
		w.says(w.list(general, chat.Standing{})[0].Describe(), "paused after 3 failures")
		w.as("ann").schedule("0 9 * * *")
		w.as("ann").schedule("0  9 * * *")
		w.fires(day, "Jan 3 09:00")
	})
}

func TestTheStoredFormat(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.as("ann").in("Asia/Shanghai")
		ann.remind("tea", "1m")
		ann.schedule("0 9 * * *")
		w.pass(time.Minute)
		w.report(w.list(general, chat.Standing{})[0].ID, "--!")
		stored, err := w.store.Scan(t.Context(), memory.Span{Prefix: keyPrefix})
		equal(t, err, nil)
		equal(t, stored, []memory.Value{{Key: "jobs/05023419fdf97f54", Text: `{"jobs":[{"id":"05023419fdf97f54-461e15d279c35956",` +
			`"thread":{"platform":"slack","workspace":"T1","channel":"C1"},"place":"slack/T1/C1","creator":{"id":"ann","name":"ann"},` +
			`"text":"post the weather","cron":"0 9 * * *","zone":"Asia/Shanghai","next":"2000-01-01T01:00:00Z","failures":3,"paused":true}],` +
			`"spent":["05023419fdf97f54-001495c14b77b284"]}`}})
	})
}
