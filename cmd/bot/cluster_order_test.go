package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
	"bobbin/internal/sim/pgsim"
	"bobbin/internal/sim/slacksim"
)

// stallSweeps keeps catch-up from getting anywhere, as hundreds of channels would.
func (b *bot) stallSweeps() {
	stall := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	switch server := b.Platform.(type) {
	case *slacksim.Server:
		server.Handle("users.conversations", stall)
	case *discordsim.Server:
		server.Set(func(s *discordsim.Settings) {
			s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
				listing := strings.HasSuffix(r.URL.Path, "/channels")
				if listing {
					stall(w, r)
				}
				return listing
			}
		})
	}
}

func TestNothingOvertakesWhatWasWrittenDuringDowntime(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bot) {
		b.start()
		known := b.ask(1, "question")
		b.expect(known, "Re: question")
		b.stop()
		b.askIn(known, 2, "first")
		unknown := b.ask(4, "root")
		for _, text := range []string{"plum", "pear"} {
			b.Say(sim.Post{Person: 6, Text: text, Direct: true})
		}
		b.stallSweeps()
		b.start()

		b.askIn(known, 3, "second")
		b.expect(known, "Re: question", "Re: first", "Re: second")
		b.askIn(unknown, 5, "reply")
		b.expect(unknown, "Re: root", "Re: reply")
		b.Say(sim.Post{Person: 6, Text: "quince", Direct: true})
		b.awaitShown("Re: quince")
		if sent := b.lastRequest().Raw; !regexp.MustCompile(`plum.*pear.*quince`).MatchString(sent) {
			b.t.Errorf("the model was sent %s", sent)
		}
	})
}

func TestNothingOvertakesWhatWasWrittenWhileTheDatabaseWasAway(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		db := pgsim.Start(t)
		nodes := b.startNodes(db.URL())
		q := b.ask(1, "question")
		b.expect(q, "Re: question")
		b.settle()
		b.stallSweeps()
		slack, scatters := b.Platform.(*slacksim.Server)
		if db.Stop(); scatters {
			slack.Favour(0)
		}
		b.askIn(q, 2, "first")
		time.Sleep(1200 * time.Millisecond) // until each node has tried the database
		if db.Resume(); scatters {
			slack.Favour(1) // which has failed to store nothing
		}
		b.await("the nodes to reach the database", func() bool {
			return strings.Count(nodes[0].log.String()+nodes[1].log.String(), "the database is back") == len(nodes)
		})
		b.askIn(q, 3, "second")
		b.expect(q, "Re: question", "Re: first", "Re: second")
	})
}

func TestAmongNodesAFollowUpWithoutAMentionOvertakesNothingAndTalkCostsNoReading(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.startNodes(pgsim.Database(t))
	slack := b.Platform.(*slacksim.Server)
	q := b.ask(1, "question")
	b.expect(q, "Re: question")
	b.settle()
	b.stallSweeps()
	before, elsewhere := slack.Calls("conversations.replies"), b.Say(sim.Post{Person: 2, Text: "root"})
	b.Say(sim.Post{In: &elsewhere, Person: 2, Text: "talk"})
	b.Say(sim.Post{In: &q, Person: 1, Text: "plum", Unheard: true})
	b.Say(sim.Post{In: &q, Person: 1, Text: "quince"})
	b.awaitShown("Re: quince")
	if sent := b.lastRequest().Raw; !regexp.MustCompile(`plum.*quince`).MatchString(sent) {
		t.Errorf("the model was sent %s", sent)
	}
	if reads := slack.Calls("conversations.replies") - before; reads != 1 {
		t.Errorf("threads were read %d times", reads)
	}
}

func TestAnOutsiderIsOneOnEveryNode(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.startNodes(pgsim.Database(t))
	slack := b.Platform.(*slacksim.Server)
	slack.Favour(0)
	for i := range 12 {
		slack.SayWith(sim.Post{Person: 10 + i, Channel: i, Mention: true, Text: "hello"}, slacksim.Object{"user_team": "T2"})
		time.Sleep(20 * time.Millisecond) // so that the nodes race for each
	}
	b.expect(b.ask(1, "question"), "Re: question")
	if b.settle(); len(b.model.Requests()) != 1 {
		t.Errorf("the model was asked %d times", len(b.model.Requests()))
	}
}

func TestAMissedQuestionThatWasEditedIsNotOvertaken(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.start()
	q := b.ask(1, "question")
	b.expect(q, "Re: question")
	b.stop()
	b.Platform.(*slacksim.Server).Rewrite(b.askIn(q, 2, "typo"), "<@"+slacksim.BotUser+"> first")
	b.stallSweeps()
	b.start()
	b.askIn(q, 3, "second")
	b.expect(q, "Re: question", "Re: first", "Re: second")
}
