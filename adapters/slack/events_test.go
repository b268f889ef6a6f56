package slack

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/slack-go/slack/slackevents"
	"pgregory.net/rapid"

	"bobbin/internal/chat"
	"bobbin/internal/lenient"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

const botMention = "<@" + slacksim.BotUser + ">"

// brokenBlocks is something that slack-go cannot decode.
func brokenBlocks() []object {
	return []object{{"type": "section", "text": "a string, where an object belongs"}}
}

func TestAMentionIsTheSameEventBothTimes(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	q := w.SayWith(sim.Post{Text: "is 1 < 2 && 3 > 2?", Mention: true, Person: 7}, object{"client_msg_id": "abc"})
	want := chat.Event{
		Kind: chat.Said, Thread: threadOf(q), ID: chat.MessageID(q.ID), Alias: "abc",
		Author: chat.Person{ID: w.UserID(7)}, Time: timeOf(q.ID), Text: q.Text, Addressed: true,
	}
	if got := w.settle(); !reflect.DeepEqual(got, []chat.Event{want, want}) || q.Created.Sub(want.Time).Abs() > time.Minute {
		t.Errorf("got %+v, want twice %+v", got, want)
	}
}

func TestThreads(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	root, direct := w.Say(sim.Post{Text: "root"}), w.Say(sim.Post{Text: "direct", Direct: true})
	for _, m := range []sim.Message{root, direct, w.Say(sim.Post{Text: "a", In: &root}), w.Say(sim.Post{Text: "b", In: &direct})} {
		if e := w.await(m); e.Thread != threadOf(m) || e.Addressed != e.Thread.Direct {
			t.Errorf("%s: got %+v, want the thread %+v", m.Text, e, threadOf(m))
		}
	}
}

func TestText(t *testing.T) {
	cell := func(text string) object { return object{"type": "raw_text", "text": text} }
	table := []object{{"type": "table", "rows": [][]object{{cell("city"), cell("°C")}, {cell("<北京>"), cell("21")}}}}
	section := []object{{"type": "section", "text": object{"type": "mrkdwn", "text": "disk full"}, "fields": []object{{"type": "mrkdwn", "text": "db1"}}}}
	w := newWorkspace(t)
	w.start()
	for _, tc := range []struct {
		fields           object
		want             string
		addressed, aside bool
	}{
		{object{"text": botMention + ": stop"}, "stop", true, false},
		{object{"text": "help " + botMention}, "help", true, false},
		{object{"text": botMention + " :wave:"}, ":wave:", true, false},
		{object{"text": "ask " + botMention + " and <@U00000002>"}, "ask @U0000BOT and @U00000002", true, true},
		{object{"text": "&lt;@U0000BOT&gt; &amp;lt;"}, botMention + " &lt;", false, false},
		{object{"text": "<!here> <!subteam^S1|@ops> <#C1|general> <#C2|>"}, "@here @ops #general #C2", false, true},
		{object{"text": "<https://a.example/?b=1&amp;c=2|docs> <http://a.example|a.example>"}, "docs (https://a.example/?b=1&c=2) a.example", false, false},
		{object{"text": "<mailto:a@b.example|a@b.example> <!date^1^{date}|1 May>"}, "a@b.example 1 May", false, false},
		{object{"text": botMention + " why?", "blocks": brokenBlocks()}, "why?", true, false},
		{object{"text": "sum", "attachments": []object{{"blocks": table}}}, "sum\n| city | °C |\n| <北京> | 21 |", false, false},
		{object{"text": "sum", "blocks": table}, "sum\n| city | °C |\n| <北京> | 21 |", false, false},
		{object{"text": "see", "attachments": []object{{"from_url": "u", "text": "preview"}}}, "see", false, false},
		{object{"text": "see", "attachments": []object{{"from_url": "u", "is_share": true, "text": botMention}}}, "see\n@U0000BOT", false, false},
		{object{"text": "look", "subtype": "file_share", "files": []object{{"name": "a.png"}}}, "look", false, false},
		{object{"text": "all", "subtype": "thread_broadcast"}, "all", false, false},
		{object{"text": "Alert", "bot_id": "B1", "blocks": section}, "disk full\ndb1", false, false},
		{object{"subtype": "bot_message", "user": nil, "bot_id": "B1", "attachments": []object{
			{"title": "Down", "fields": []object{{"title": "Host", "value": "db1"}}}, {"fallback": "a graph"},
		}}, "Down\nHost: db1\na graph", false, false},
	} {
		e := w.await(w.SayWith(sim.Post{}, tc.fields))
		if e.Text != tc.want || e.Addressed != tc.addressed || e.Aside != tc.aside || e.Author.Bot != (tc.fields["bot_id"] != nil) {
			t.Errorf("%v: got %+v, want %q", tc.fields, e, tc.want)
		}
	}
}

func TestTypedTextSurvivesSlacksEscapes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typed := rapid.StringMatching(`(<|>|&|amp;|lt;|@U1|\||!here|北| )*`).Draw(t, "typed")
		if got := readable(escaper.Replace(typed)); got != typed {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAllElseIsAcknowledgedAndDropped(t *testing.T) {
	w := newWorkspace(t)
	old := w.Say(sim.Post{Text: "before the first start", Mention: true})
	w.start()
	w.Redeliver(old)
	w.Rewrite(old, botMention+" edited")
	id := w.post(threadOf(old), thinking())
	if err := errors.Join(w.bot.Edit(t.Context(), threadOf(old), id, thinking()), w.bot.Delete(t.Context(), threadOf(old), id)); err != nil {
		t.Fatal(err)
	}
	w.SayWith(sim.Post{Text: "joined"}, object{"subtype": "channel_join"})
	w.SayWith(sim.Post{Text: "a notice", Direct: true}, object{"user": "USLACKBOT"})
	w.Send(`not JSON`)
	w.Send(`{"type":"unheard_of"}`)
	w.Emit(object{"type": "unheard_of"})
	w.Emit(object{"type": "message", "channel": object{"id": 1}, "ts": 7})
	w.Emit(nil)
	if got := w.settle(); len(got) > 0 || w.Calls("apps.connections.open") != 1 {
		t.Errorf("got %+v on %d connections", got, w.Calls("apps.connections.open"))
	}
}

func TestDeletions(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{})
	gone := []sim.Message{root, w.Say(sim.Post{In: &root}), w.Say(sim.Post{}), w.Say(sim.Post{Direct: true})}
	w.start()
	for _, m := range gone {
		w.Delete(m)
		if e := w.await(m); e.Kind != chat.Deleted || e.Thread != threadOf(m) {
			t.Errorf("got %+v for %+v", e, m)
		}
	}
}

func TestPresses(t *testing.T) {
	w := newWorkspace(t)
	threads := []chat.Thread{threadOf(w.Say(sim.Post{})), threadOf(w.Say(sim.Post{Direct: true}))}
	w.start()
	for i, thread := range threads {
		w.Press(3, w.shown(w.post(thread, thinking())), "Stop")
		e := w.settle()[i]
		if e.Kind != chat.Pressed || e.Thread != thread || e.Author.ID != w.UserID(3) || e.Button != (chat.Button{Action: "stop", Value: "turn-1"}) {
			t.Errorf("got %+v in %+v", e, thread)
		}
	}
}

// slowInbox keeps each event's done for the test to call.
type slowInbox struct {
	*sim.Inbox
	pending chan func(error)
}

func (in slowInbox) Submit(e chat.Event, done func(error)) {
	in.Inbox.Submit(e, func(error) { in.pending <- done })
}

func TestSubmitsInOrderAndAcknowledgesOnlyWhatIsStored(t *testing.T) {
	const n = 200 // more than slack-go's queues hold
	w := newWorkspace(t)
	in := slowInbox{w.inbox, make(chan func(error), n)}
	w.listen(in)
	sim.Await(t, "a connection", w.Connected)
	var said []sim.Message
	for range n {
		said = append(said, w.Say(sim.Post{Text: "hello"}))
	}
	w.await(said[n-1])
	if !slices.EqualFunc(w.inbox.Events(), said, func(e chat.Event, m sim.Message) bool { return string(e.ID) == m.ID }) || w.Unacked() != n {
		t.Fatalf("out of order, or only %d envelopes wait", w.Unacked())
	}
	for range n {
		(<-in.pending)(nil)
	}
	w.settle()
}

func TestAnEventThatCannotBeStoredIsReadAgain(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	w.inbox.Fail(errors.New("disk full"))
	q := w.Say(sim.Post{Text: "hello", Direct: true})
	sim.Await(t, "catch-up", func() bool { return w.Calls("conversations.history") > 0 })
	w.inbox.Fail(nil)
	if w.await(q); w.Unacked() != 1 {
		t.Error("an event was acknowledged although it was not stored")
	}
}

// BenchmarkEvent sets the cost of reading a message beside what slack-go spends on it first.
func BenchmarkEvent(b *testing.B) {
	payload := json.RawMessage(`{"type":"event_callback","team_id":"T1","event_id":"Ev1","event":{"type":"message","user":"U2",
		"ts":"1798876800.000200","client_msg_id":"abc","text":"<@U1> what is the weather in Beijing?","channel":"C1","channel_type":"channel",
		"blocks":[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"user","user_id":"U1"},
		{"type":"text","text":" what is the weather in Beijing?"}]}]}]}}`)
	b.Run("adapter", func(b *testing.B) {
		for b.Loop() {
			var p struct{ Event messageEvent }
			if err := lenient.Decode(payload, &p); err != nil {
				b.Fatal(err)
			}
			p.Event.read(identity{user: "U1", bot: "B1"})
		}
	})
	b.Run("slack-go", func(b *testing.B) {
		for b.Loop() {
			if _, err := slackevents.ParseEvent(payload, slackevents.OptionNoVerifyToken()); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestThumbsOnTheBotsMessagesAreRatings(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	q := w.Say(sim.Post{Text: "why?", Unheard: true})
	id := w.post(threadOf(q), answerTo(q))
	w.React(1, q, "👍", true)
	w.React(1, w.shown(id), "🎉", true)
	w.React(1, w.shown(id), "👍🏽", true)
	w.React(1, w.shown(id), "👍🏽", false)
	w.React(1, w.shown(id), "👎", true)
	got := slices.DeleteFunc(w.settle(), func(e chat.Event) bool { return e.Kind != chat.Rated })
	want := []chat.Event{{Score: 1}, {Score: 1, Retracted: true}, {Score: -1}}
	if !slices.EqualFunc(got, want, func(e, want chat.Event) bool {
		return e.ID == id && e.Thread.Platform == platform && e.Author.ID == w.UserID(1) && e.Score == want.Score && e.Retracted == want.Retracted
	}) {
		t.Errorf("got %+v", got)
	}
}
