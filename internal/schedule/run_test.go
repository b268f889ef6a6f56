package schedule

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/memory/bolt"
)

func TestAReminderFiresOnceInItsThread(t *testing.T) {
	simulate(t, func(w *world) {
		equal(t, w.as("ann").in("Asia/Shanghai").remind("tea", "2h").Credit, "⏰ Saturday 2000-01-01 10:00 (Asia/Shanghai): `tea`")
		id := w.list(general, chat.Standing{})[0].ID
		w.fires(2*time.Hour - time.Second)
		equal(t, w.pass(time.Second), []chat.Event{{
			Kind: chat.Said, Addressed: true, Thread: general, ID: chat.MessageID("job-" + id + "-946692000"),
			Author: chat.Person{ID: "ann", Name: "ann", Zone: "Asia/Shanghai"}, Time: w.book.now(), Job: chat.Job{ID: id},
			Text: "[A reminder that I set earlier is due now. Remind me of it, or do it if it is a task for you, " +
				"in the language of its text. There is nothing to schedule.]\ntea",
		}})
		w.restartAfter(30 * day)
		w.fires(day)
		equal(t, len(w.list(general, chat.Standing{})), 0)
	})
}

func TestJobsKeepLocalTimeAcrossDaylightSaving(t *testing.T) {
	for name, c := range map[string]struct {
		from, cron string
		want       []string
	}{
		"spring":   {"2000-04-01", "0 9 * * *", []string{"Apr 1 14:00", "Apr 2 13:00", "Apr 3 13:00"}},
		"autumn":   {"2000-10-28", "0 9 * * *", []string{"Oct 28 13:00", "Oct 29 14:00", "Oct 30 14:00"}},
		"skipped":  {"2000-04-01", "30 2 * * *", []string{"Apr 1 07:30", "Apr 2 07:30", "Apr 3 06:30"}},
		"repeated": {"2000-10-28", "30 1 * * *", []string{"Oct 28 05:30", "Oct 29 05:30", "Oct 30 06:30"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				from, _ := time.Parse(time.DateOnly, c.from)
				w.restartAfter(time.Until(from))
				w.as("ann").in("America/New_York").schedule(c.cron)
				time.Sleep(day + 6*time.Hour + 10*time.Minute) // into the hour that repeats
				w.restartAfter(30 * time.Minute)
				w.fires(time.Until(from.Add(3*day)), c.want...)
			})
		})
	}
}

func TestACrashAtAnyPointFiresEachOccurrenceOnce(t *testing.T) {
	for point, at := range map[string]string{"before the inbox": "Jan 1 09:01", "after the inbox": "Jan 1 09:00", "after both": "Jan 1 09:00"} {
		t.Run(point, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.as("ann").schedule("0 9 * * *")
				w.as("ann").remind("tea", "9h")
				w.beforeSubmit.Store(point == "before the inbox")
				w.afterSubmit.Store(point == "after the inbox")
				time.Sleep(9*time.Hour + time.Second)
				w.restartAfter(time.Minute)
				w.fires(day, at, at, "Jan 2 09:00")
			})
		})
	}
}

func TestAnInboxThatFailsIsTriedAgain(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").remind("tea", "1m")
		w.beforeSubmit.Store(true)
		w.fires(3*time.Minute + time.Second)
		w.beforeSubmit.Store(false)
		w.fires(day, "Jan 1 00:03")
	})
}

func TestASurveyThatFailsHoldsUpNoJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").remind("tea", "2m")
		w.blind.Store(true)
		w.fires(time.Hour, "Jan 1 00:02")
	})
}

func TestAfterDowntimeOnlyTheLatestFiresAndSaysItIsLate(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").schedule("0 9 * * *")
		w.restartAfter(400*day + 10*time.Hour)
		events := w.pass(0)
		equal(t, len(events), 1)
		equal(t, events[0].Job.Recurring, true)
		w.says(events[0].Text, "late: it was due on Sunday 2001-02-04 09:00 (UTC)")
		w.fires(day, "Feb 5 09:00")
	})
}

func TestAClockThatIsSetNeitherRepeatsNorLosesAJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").schedule("0 9 * * *")
		w.fires(10*time.Hour, "Jan 1 09:00")
		w.skew.Add(int64(-3 * time.Hour))
		w.fires(time.Hour)
		w.restartAfter(0)
		w.fires(25*time.Hour+time.Second, "Jan 2 09:00")
		w.skew.Add(int64(3*day + time.Hour))
		w.fires(time.Minute, "Jan 5 10:01")
		w.fires(day, "Jan 6 09:00")
	})
}

func TestProcessesThatShareAStoreFireOnceAndCoverForEachOther(t *testing.T) {
	simulate(t, func(w *world) {
		first := w.book
		second, stop := w.process()
		w.book = second
		w.as("ann").schedule("0 9 * * *")
		w.fires(day, "Jan 1 09:00")
		w.as("bob").remind("tea", "1h")
		stop()
		w.book = first
		w.fires(day, "Jan 2 01:00", "Jan 2 09:00")
	})
}

func TestTheConfigsJobsFollowTheConfig(t *testing.T) {
	simulate(t, func(w *world) {
		configure := func(cron string) {
			w.cfg.Jobs = map[string]config.Job{"news": {Platform: "slack", Channel: "C1", Cron: cron, TimeZone: "UTC", Prompt: "News."}}
		}
		configure("0 9 * * *")
		w.restartAfter(10 * time.Hour)
		w.fires(day, "Jan 2 09:00")
		w.restartAfter(2 * day)
		w.fires(0, "Jan 4 10:00")
		configure("0 8 * * *")
		w.restartAfter(2 * day)
		w.fires(day, "Jan 7 08:00")

		job := w.list(general, chat.Standing{})[0]
		equal(t, job.Creator.ID, Operator)
		equal(t, len(w.list(random, chat.Standing{}))+len(w.list(general, chat.Standing{Private: true})), 0)
		w.cancel(job.ID, general, "admin", ErrNotYours)
		w.report(job.ID, "--!")
		w.fires(day)
		w.restartAfter(0)
		w.fires(day, "Jan 9 08:00")

		w.cfg.Jobs = nil
		w.restartAfter(2 * day)
		w.says(w.log.String(), "job=news replaced=false")
		equal(t, strings.Count(w.log.String(), "removed a scheduled job"), 2)
		w.fires(day)
		equal(t, len(w.list(general, chat.Standing{})), 0)
	})
}

func TestManyJobsCostNoReadsUntilTheyAreDue(t *testing.T) {
	simulate(t, func(w *world) {
		const people = 200
		var asking sync.WaitGroup
		for i := range people {
			asking.Go(func() { w.as(strconv.Itoa(i)).schedule("0 9 * * *") })
		}
		asking.Wait()
		w.reads.Store(0)
		w.fires(time.Hour)
		equal(t, w.reads.Load(), int64(time.Hour/surveyEvery))
		equal(t, len(w.pass(day)), people)
	})
}

func TestADamagedRecordStopsNobodyElsesJobs(t *testing.T) {
	simulate(t, func(w *world) {
		w.as("ann").remind("tea", "1h")
		equal(t, w.store.Set(t.Context(), keyPrefix+"0", "{"), nil)
		w.restartAfter(0)
		w.fires(day, "Jan 1 01:00")
	})
}

func BenchmarkSurveyOf5000Jobs(b *testing.B) {
	store, err := bolt.Open(filepath.Join(b.TempDir(), "bot.db"))
	equal(b, err, nil)
	b.Cleanup(func() { equal(b, store.Close(), nil) })
	for person := range 500 {
		equal(b, update(b.Context(), store, ownerKey(fmt.Sprint(person)), func(r *record) error {
			for i := range 10 {
				r.Jobs = append(r.Jobs, Job{
					ID: newID(fmt.Sprint(person), fmt.Sprint(i)), Thread: general, Place: general.Place(),
					Text: "Post the weather in Shanghai.", Cron: "0 9 * * 1-5", Zone: "Asia/Shanghai", Next: time.Now(),
				})
			}
			return nil
		}), nil)
	}
	book := New(store, config.Schedules{}, "UTC", slog.New(slog.DiscardHandler))
	for b.Loop() {
		equal(b, book.survey(b.Context()), nil)
	}
}
