package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/slacksim"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

// setJobs stops the bot, and sets a field of every stored job.
func (b *bot) setJobs(field, value string) {
	b.stop()
	store, err := bolt.Open(b.storePath())
	sim.Must(b.t, err)
	jobs, err := store.Scan(b.t.Context(), memory.Span{Prefix: "jobs/"})
	sim.Must(b.t, err)
	for _, job := range jobs {
		text := regexp.MustCompile(`"`+field+`":"[^"]*"`).ReplaceAllLiteralString(job.Text, fmt.Sprintf("%q:%q", field, value))
		sim.Must(b.t, store.Set(b.t.Context(), job.Key, text))
	}
	sim.Must(b.t, store.Close())
}

// restartWithJobsDue restarts the bot as if every job had been due since some minutes ago.
func (b *bot) restartWithJobsDue(minutes int) {
	b.setJobs("next", time.Now().Add(-time.Duration(minutes)*time.Minute).Truncate(time.Minute).Format(time.RFC3339))
	b.start()
}

// fireAsOf restarts the bot with every job due, as an occurrence of less than an hour ago.
func (b *bot) fireAsOf(minutes int) {
	b.setJobs("cron", minutesAgo(minutes))
	b.setJobs("zone", "UTC")
	b.restartWithJobsDue(60)
}

// minutesAgo returns a daily cron whose latest occurrence was that long ago, in UTC.
func minutesAgo(minutes int) string {
	at := time.Now().UTC().Add(-time.Duration(minutes) * time.Minute)
	return fmt.Sprintf("%d %d * * *", at.Minute(), at.Hour())
}

// scheduleDaily has person 1 set up a recurring job, and confirm it.
func (b *bot) scheduleDaily() {
	b.model.Script(callThenEcho(call("schedule", `{"text":"post the weather","cron":"0 9 * * *"}`)))
	b.start()
	b.ask(1, "every day")
	b.Press(1, b.awaitButton("Approve"), "Approve")
	b.awaitShown("Re: every day")
}

func TestAReminderIsConfirmedInItsZoneAndPingsItsOwnerOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["agent"] = `time_zone = "Europe/Berlin"`
		b.model.Script(callThenEcho(call("remind", `{"text":"stretch","in":"2h"}`)))
		b.start()
		q := b.ask(1, "remind me")
		zone := regexp.MustCompile(`\w+/\w+`).FindString(b.awaitShown("Re: remind me").Text)
		if contains(t, b.lastRequest().LastUserText(), zone); zone == "" || (zone == "Europe/Berlin") != (b.Name() == "discord") {
			t.Errorf("it was confirmed in the zone %q", zone)
		}
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Time to move."}))
		b.restartWithJobsDue(1)
		if reminder := b.awaitShown("Time to move."); !reminder.Pinged || reminder.Root != q.Root {
			t.Errorf("the reminder is %+v", reminder)
		}
		if r := b.lastRequest(); !strings.Contains(r.LastUserText(), "stretch") || slices.Contains(r.Tools, "remind") || slices.Contains(r.Tools, "schedule") {
			t.Errorf("the job was sent %q and offered %v", r.LastUserText(), r.Tools)
		}
		b.restart()
		b.expect(b.ask(2, "schedules"), "Nothing is scheduled")
		b.expectRequests(3)
	})
}

func TestARecurringJobNeedsItsCreatorsConfirmation(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.model.Script(callThenEcho(call("schedule", `{"text":"planted","cron":"0 9 * * 1-5"}`)))
		b.start()
		b.ask(1, "read this page")
		request := b.awaitButton("Approve")
		b.Press(2, request, "Approve")
		b.Press(1, request, "Deny")
		b.awaitShown("Re: read this page")
		b.expect(b.ask(1, "schedules"), "Nothing is scheduled")
	})
}

func TestARecurringJobPostsInItsChannelAndIsCancelledByItsCreator(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.scheduleDaily()
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Sunny."}))
		b.restartWithJobsDue(5 * 24 * 60)
		if post := b.awaitShown("Sunny."); post.Root != post.ID || post.Channel != b.ChannelID(0) || post.Pinged {
			t.Errorf("the post is %+v", post)
		}
		b.expect(b.Say(sim.Post{Channel: 1, Mention: true, Text: "schedules"}), "Nothing is scheduled")
		b.ask(2, "schedules")
		listed := b.awaitButton("Cancel")
		contains(t, listed.Text, "person1", "post the weather")
		b.Press(2, listed, "Cancel")
		b.awaitShown("Only its creator")
		b.Press(1, listed, "Cancel")
		b.awaitShown("That job is cancelled.")
		b.restartWithJobsDue(24 * 60)
		b.settle()
		b.expectRequests(3) // of five missed days, only the latest
	})
}

func TestAJobRunsWithItsCreatorsPresentRights(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.scheduleDaily()
		b.tables["access"] = fmt.Sprintf("deny = [%q]", b.UserID(1))
		b.restartWithJobsDue(25 * 60)
		b.awaitShown("not set up to answer you")
		b.expectRequests(2)
	})
}

func TestAJobOfTheConfigPostsInItsChannel(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["schedules.jobs.report"] = fmt.Sprintf("channel = %q\ncron = %q\nprompt = \"Write the report.\"", b.ChannelID(3), minutesAgo(10))
		b.start()
		b.expect(b.Say(sim.Post{Channel: 3, Mention: true, Text: "schedules"}), "Write the report.")
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "The report."}))
		b.restartWithJobsDue(15)
		if post := b.awaitShown("The report."); post.Channel != b.ChannelID(3) {
			t.Errorf("the post is %+v", post)
		}
	})
}

func TestAJobThatKeepsFailingIsPausedWithANotice(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.scheduleDaily()
		b.model.Script(modelsim.InTurn(modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "No.")))
		for i := range 3 {
			b.fireAsOf(30 - i)
			b.await("the failure", func() bool { return strings.Count(b.everShown(), "rejected my request") == i+1 })
		}
		b.awaitShown("I've paused a scheduled job")
	})
}

func TestAReminderArrivesEvenWithoutTheModel(t *testing.T) {
	for name, spoil := range map[string]func(*bot){
		"it fails": func(b *bot) {
			b.model.Script(modelsim.InTurn(modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "No.")))
		},
		"the creator's budget is spent": func(b *bot) { b.tables["limits"] = "user_daily_tokens = 10" },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *bot) {
				b.model.Script(callThenEcho(call("remind", `{"text":"stretch @everyone","in":"2h"}`)))
				b.start()
				b.ask(1, "remind me")
				contains(t, b.awaitShown("Re: remind me").Text, "`stretch @everyone`")
				b.model.Script(echo)
				spoil(b)
				b.restartWithJobsDue(1)
				if b.awaitShown("⏰ stretch @everyone"); len(b.pings()) != 1 || strings.Count(b.everShown(), "Re: ") != 1 {
					t.Errorf("the chat has shown:\n%s", b.everShown())
				}
			})
		})
	}
}

func TestNobodyIsAskedToApproveAJobThatCannotBeSet(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["schedules"] = "per_person = 1"
	b.scheduleDaily()
	for cron, why := range map[string]string{"daily": "not 5", "*/5 * * * *": "at least 15 min apart", "0 8 * * *": "may have 1"} {
		b.model.Script(callThenEcho(call("schedule", fmt.Sprintf(`{"text":"post the news","cron":%q}`, cron))))
		b.ask(1, why)
		b.awaitShown("Re: " + why) // with no press
		contains(t, b.lastRequest().Results()[0], "Not set", why)
	}
}

func TestAJobEndsWhenItsCreatorLeavesTheServer(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord")
	b.scheduleDaily()
	b.SetGuest(1)
	b.fireAsOf(30)
	b.await("the job's end", func() bool { return b.logged("creator has left") })
	b.expect(b.ask(2, "schedules"), "Nothing is scheduled")
	b.expectRequests(2)
}

func TestAJobEndsWhenItsCreatorLeavesItsPrivateChannel(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	slack := b.Platform.(*slacksim.Server)
	slack.Handle("conversations.info", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"ok": true, "channel": {"id": %q, "is_private": true}}`, r.Form.Get("channel"))
	})
	members := func(onSecondPage int) {
		slack.Handle("conversations.members", func(w http.ResponseWriter, r *http.Request) {
			if r.Form.Get("cursor") == "" {
				fmt.Fprintf(w, `{"ok": true, "members": [%q], "response_metadata": {"next_cursor": "2"}}`, slacksim.BotUser)
			} else {
				fmt.Fprintf(w, `{"ok": true, "members": [%q]}`, b.UserID(onSecondPage))
			}
		})
	}
	b.scheduleDaily()
	b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Sunny."}))
	members(1)
	b.fireAsOf(30)
	b.awaitShown("Sunny.")

	slack.Handle("conversations.members", slacksim.Limit(time.Second)) // the job waits until Slack can say
	b.fireAsOf(20)
	b.await("a refused lookup", func() bool { return slack.Calls("conversations.members") > 2 })
	members(2)
	b.await("the job's end", func() bool { return b.logged("creator has left") })
	b.expect(b.ask(2, "schedules"), "Nothing is scheduled")
	b.expectRequests(3)
}

func TestThePersonsCapOnJobsHoldsWithinAStep(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["schedules"] = "per_person = 1"
		b.start()
		b.model.Script(callThenEcho(call("remind", `{"text":"one","in":"2h"}`), call("remind", `{"text":"two","in":"2h"}`)))
		b.ask(1, "twice")
		b.awaitShown("Re: twice")
		if results := strings.Join(b.lastRequest().Results(), ""); strings.Count(results, "Not set") != 1 {
			t.Errorf("of two reminders: %s", results)
		}
	})
}

func TestAnOccurrenceIsPostedOnceThroughACrashAndAnOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.scheduleDaily()
		b.model.Script(modelsim.InTurn(modelsim.Reply{Text: "Sunny."}))
		b.Record().Inject(func(sim.Write) sim.Fault { return sim.Unavailable })
		for i := range 3 { // the first is answered, and the other two wait behind its post
			b.fireAsOf(30 - i)
			b.awaitRequests(3)
			b.settle()
		}
		b.stop()
		b.failOnce("Sunny.", sim.ReplyLost)
		b.start()
		b.awaitRequests(4)
		b.await("two posts", func() bool { return strings.Count(b.everShown(), "Sunny.") >= 2 })
		if b.expectRequests(4); strings.Count(b.everShown(), "Sunny.") != 2 {
			t.Errorf("the chat has shown:\n%s", b.everShown())
		}
	})
}
