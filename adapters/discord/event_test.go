package discord

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

type object = discordsim.Object

var componentsV2 = object{"flags": 1 << 15, "components": []object{
	{"type": 17, "id": 1, "components": []object{{"type": 10, "content": "Disk is full"}, {"type": 20, "content": object{}}}},
}}

func TestReadsMessages(t *testing.T) {
	w := newWorld(t)
	w.listen()
	const bot, role = "<@" + discordsim.BotID + ">", "<@&" + discordsim.RoleID + ">"
	for _, c := range []struct {
		post                   sim.Post
		fields                 object
		text                   string
		addressed, aside, bots bool
	}{
		{post: sim.Post{Text: "chatter"}, text: "chatter"},
		{post: sim.Post{Text: bot + ", hello"}, text: "hello", addressed: true},
		{post: sim.Post{Text: "hello <@!" + discordsim.BotID + ">"}, text: "hello", addressed: true},
		{post: sim.Post{Text: role + " by role"}, text: "by role", addressed: true},
		{post: sim.Post{Text: bot}, addressed: true},
		{post: sim.Post{Text: "can " + bot + " count?"}, text: "can @bobbin count?", addressed: true},
		{post: sim.Post{Text: "hi", Direct: true}, text: "hi", addressed: true},
		{post: sim.Post{Text: "see <#" + discordsim.ChannelID(3) + ">", Aside: true}, text: "@person99 see #channel3", aside: true},
		{post: sim.Post{Text: "<@&1> <#2>"}, text: "<@&1> <#2>", aside: true},
		{post: sim.Post{Text: "link"}, fields: object{"embeds": []object{{"title": "a preview"}}}, text: "link"},
		{post: sim.Post{Bot: true}, fields: componentsV2, text: "Disk is full", bots: true},
		{
			fields: object{"webhook_id": "7", "embeds": []object{{"title": "Alert", "fields": []object{{"name": "host", "value": "db1"}}}}},
			text:   "Alert\nhost: db1", bots: true,
		},
		{
			post:   sim.Post{Direct: true},
			fields: object{"message_reference": object{"type": 1}, "message_snapshots": []object{{"message": object{"content": "forwarded"}}}},
			text:   "forwarded", addressed: true,
		},
	} {
		m := w.SayWith(c.post, c.fields)
		e := w.heard(m)
		if e.Text != c.text || e.Addressed != c.addressed || e.Aside != c.aside || e.Author.Bot != c.bots || e.Author.ID != m.Author {
			t.Errorf("got %+v, want %+v", e, c)
		}
		if e.Time.Sub(m.Created).Abs() > 5*time.Second {
			t.Errorf("a message of %s has the time %s", m.Created, e.Time)
		}
	}
}

func TestRepliesCarryAQuoteUnlessTheyAreCommands(t *testing.T) {
	w := newWorld(t)
	w.listen()
	claim := w.Say(sim.Post{Text: "2+2\nis 5", Person: 2})
	equal(t, w.heard(w.Reply(claim, true, sim.Post{Text: "is this right?", Mention: true})).Text, "is this right?\n\n(In reply to person2: “2+2 is 5”)")
	alert := w.SayWith(sim.Post{Bot: true}, componentsV2)
	equal(t, w.heard(w.Reply(alert, false, sim.Post{Mention: true})).Text, "(In reply to otherbot: “Disk is full”)")

	q := w.ask(0)
	stop := w.heard(w.Reply(w.post(q.thread, q.thinking("hm")), false, sim.Post{Text: "stop", In: &q.Message}))
	equal(t, stop.Text, "stop")
	equal(t, stop.Addressed && !stop.Aside, true)
	followUp := w.Say(sim.Post{Text: "and more", In: &q.Message})
	equal(t, w.heard(w.Reply(followUp, false, sim.Post{Text: "stop", In: &q.Message})).Text, "stop")

	w.Deny(1, discordsim.CreateThreads)
	q = w.ask(1)
	inChannel := w.post(q.thread, q.answer("42"))
	equal(t, w.heard(w.Reply(inChannel, true, sim.Post{Text: "stop", Channel: 1})).Text, "stop")
}

func TestAReplyToAnAnswerInTheChannelIsAnsweredThere(t *testing.T) {
	w := newWorld(t)
	w.Deny(0, discordsim.CreateThreads)
	w.listen()
	q := w.ask(0)
	reply := w.Reply(w.post(q.thread, q.answer("42. Shall I go on?")), false, sim.Post{Text: "yes"})
	e := w.heard(reply)
	equal(t, e.Text, "yes\n\n(In reply to bobbin: “42. Shall I go on?”)")
	equal(t, e.Addressed, true)
	next := question{reply, e.Thread}
	posted := w.post(next.thread, next.answer("43"))
	equal(t, posted.Channel, q.Channel)
	equal(t, w.find(next, next.answer("43")), posted.ID)
}

func TestIgnoresItselfAndWhatNobodyWrote(t *testing.T) {
	w := newWorld(t)
	w.listen()
	q := w.ask(0)
	equal(t, w.bot.Delete(t.Context(), q.thread, chat.MessageID(w.post(q.thread, q.answer("mine")).ID)), nil)
	w.SayWith(sim.Post{Text: "renamed", In: &q.Message}, object{"type": 4})
	w.Dispatch("SOMETHING_NEW", object{"id": 1})
	w.Dispatch("MESSAGE_CREATE", object{"id": 7, "author": nil})
	w.Dispatch("INTERACTION_CREATE", object{"id": "7", "type": 2, "data": object{"name": "ask"}})
	for _, frame := range []string{"null", "{}", "not JSON", `{"op":99}`} {
		w.SendFrame(frame)
	}
	w.flush()
	equal(t, len(w.in.Events()), 2)
	equal(t, w.Stats().Connections, 1)
}

func TestSubmitsInOrder(t *testing.T) {
	w := newWorld(t)
	w.listen()
	for i := range 3 * queueSize {
		w.Say(sim.Post{Text: fmt.Sprint(i), Channel: i % 3})
	}
	w.flush()
	equal(t, len(w.in.Events()), 3*queueSize+1)
	equal(t, slices.IsSortedFunc(w.in.Events(), func(a, b chat.Event) int { return compareIDs(a.ID, b.ID) }), true)
}

func includes(events []chat.Event, e chat.Event) bool {
	return slices.ContainsFunc(events, func(other chat.Event) bool { return reflect.DeepEqual(other, e) })
}

func TestEveryPathGivesTheSameEvent(t *testing.T) {
	w := newWorld(t)
	w.listen()
	top, post := w.ask(0), w.ask(discordsim.Forum)
	direct := w.Say(sim.Post{Text: "psst", Direct: true})
	want := map[string]chat.Thread{
		top.ID: top.thread, post.ID: post.thread,
		w.Say(sim.Post{Files: notes, In: &top.Message}).ID:           top.thread,
		w.Say(sim.Post{Text: "in a post", In: &post.Message}).ID:     post.thread,
		w.Say(sim.Post{Text: "aloud", Channel: discordsim.Voice}).ID: threadOf(discordsim.Voice, ""),
		direct.ID: {Platform: "discord", Channel: direct.Channel, Direct: true},
	}
	for id := range want {
		w.heard(sim.Message{ID: id})
	}
	w.shutDown()
	live := w.in.Events() // with any that the first catch-up has brought again
	for _, e := range live {
		equal(t, e.Thread, want[string(e.ID)])
		history, err := w.bot.History(t.Context(), e.Thread, "", 10)
		equal(t, err, nil)
		equal(t, includes(history, e), true)
	}
	w.start()
	for _, e := range live {
		w.await("the same event from catch-up", func() bool { return includes(w.in.Events()[len(live):], e) })
	}
}

func TestLooksUpAThreadThatWasNotAnnounced(t *testing.T) {
	w := newWorld(t)
	root := w.Say(sim.Post{Text: "old"})
	inside := w.Say(sim.Post{Text: "older", In: &root})
	w.Archive(root.ID, false)
	w.listen()
	w.Redeliver(inside)
	equal(t, w.heard(inside).Thread, threadOf(0, root.ID))
}

func TestReportsDeletions(t *testing.T) {
	w := newWorld(t)
	w.listen()
	q, a, b := w.ask(0), w.ask(1), w.ask(1)
	inside := w.Say(sim.Post{Text: "oops", In: &q.Message})
	w.Delete(inside)
	w.Delete(q.Message)
	w.Dispatch("MESSAGE_DELETE_BULK", object{"ids": []string{a.ID, b.ID}, "channel_id": a.Channel, "guild_id": discordsim.GuildID})
	equal(t, w.event(chat.Deleted, inside).Thread, q.thread)
	for _, gone := range []question{q, a, b} {
		equal(t, w.event(chat.Deleted, gone.Message).Thread, gone.thread)
	}
}

func TestAcknowledgesPressesOnceStored(t *testing.T) {
	w := newWorld(t)
	w.Deny(1, discordsim.CreateThreads)
	w.listen()
	direct := w.Say(sim.Post{Text: "psst", Direct: true})
	questions := []question{w.ask(0), w.ask(1), {direct, w.heard(direct).Thread}}
	var on sim.Message
	for i, q := range questions {
		on = w.post(q.thread, q.thinking("hm"))
		w.Press(4, on, "Stop")
		w.await("the acknowledgement", func() bool { return w.Stats().Acknowledged == i+1 })
		e := w.in.Events()[len(w.in.Events())-1]
		equal(t, e, chat.Event{
			Kind: chat.Pressed, Thread: q.thread, ID: e.ID, Time: e.Time,
			Author: chat.Person{ID: w.UserID(4), Name: "person4"}, Button: chat.Button{Action: "stop", Value: "turn:" + q.ID},
		})
	}
	w.in.Fail(errors.New("disk full"))
	w.Press(4, on, "Stop")
	w.await("the catch-up that a failure sets off", func() bool { return w.calls("threads/active") > 1 })
	equal(t, w.calls("/callback"), len(questions))
}

func TestWorksWithoutTheContentIntent(t *testing.T) {
	for name, c := range map[string]struct {
		flag       bool
		identifies int
	}{"known beforehand": {false, 1}, "refused with 4014": {true, 2}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Set(func(s *discordsim.Settings) { s.ContentFlag, s.ContentIntent = c.flag, false })
			w.listen()
			q := w.ask(0)
			w.Say(sim.Post{Text: "unreadable", In: &q.Message})
			equal(t, w.heard(q.Message).Text, q.Text)
			equal(t, w.heard(w.Say(sim.Post{Text: "psst", Direct: true})).Text, "psst")
			equal(t, len(w.in.Events()), 2)
			equal(t, w.Stats().Intents, 13825)
			equal(t, w.Stats().Identifies, c.identifies)
			equal(t, w.logs.Count("level=WARN"), 1)
			equal(t, w.logs.Count("Privileged Gateway Intents"), 1)
		})
	}
}

func TestAFailedLookupLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.flush()
	w.bot.dir.roles.Forget(discordsim.GuildID)
	w.intercept("/roles", respond(http.StatusInternalServerError, ""))
	m := w.Say(sim.Post{Text: "<@&" + discordsim.RoleID + "> hello"})
	w.await("the failure", func() bool { return w.logs.Count("could not read an event") > 0 })
	w.Set(func(s *discordsim.Settings) { s.Intercept = nil })
	equal(t, w.heard(m).Addressed, true)
}
