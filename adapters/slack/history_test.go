package slack

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

func (w *workspace) find(t chat.Thread, m chat.Message) chat.MessageID {
	w.t.Helper()
	id, err := w.bot.Find(w.t.Context(), t, m)
	if err != nil {
		w.t.Fatal("Find:", err)
	}
	return id
}

func (w *workspace) wantHistory(before sim.Message, limit int, want ...string) {
	w.t.Helper()
	events, err := w.bot.History(w.t.Context(), threadOf(before), chat.MessageID(before.ID), limit)
	var got []string
	for _, e := range events {
		if got = append(got, e.Author.Name+": "+e.Text); e.Thread != threadOf(before) || e.Author.Self != (e.Author.Name == "bobbin") {
			w.t.Errorf("got %+v", e)
		}
	}
	if err != nil || !slices.Equal(got, want) {
		w.t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestHistoryKeepsTheRootAndTheLatest(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{Text: "disk full", Bot: true})
	for i := range 120 {
		w.SayWith(sim.Post{Text: fmt.Sprint("note ", i), Person: 2, In: &root}, object{"blocks": brokenBlocks()})
	}
	w.post(threadOf(root), thinking())
	w.post(threadOf(root), answerTo(root))
	q := w.Say(sim.Post{Text: "sum up", In: &root})
	w.Say(sim.Post{Text: "later", In: &root})
	w.wantHistory(q, 3, "otherbot: disk full", "person2: note 119", "bobbin: It is **42**.")
	w.wantHistory(root, 3)
	w.Delete(root)
	w.wantHistory(q, 2, "person2: note 119", "bobbin: It is **42**.")
}

func TestHistoryOfALongThreadTakesFewCalls(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{Text: "disk full", Bot: true})
	var notes []sim.Message
	for i := range 3000 {
		notes = append(notes, w.Say(sim.Post{Text: fmt.Sprint(i), Person: 2, In: &root}))
	}
	for _, asked := range []int{2999, 1000, 210, 60, 31} {
		want := []string{"otherbot: disk full"}
		for i := asked - 29; i < asked; i++ {
			want = append(want, fmt.Sprint("person2: ", i))
		}
		if w.wantHistory(notes[asked], 30, want...); asked == 2999 && w.Calls("conversations.replies") > 40 { // it has 60 pages
			t.Errorf("it took %d calls", w.Calls("conversations.replies"))
		}
	}
}

func TestHistoryOfDirectMessages(t *testing.T) {
	w := newWorkspace(t)
	var last sim.Message
	for i := range 4 {
		last = w.Say(sim.Post{Text: fmt.Sprint(i), Person: 1, Direct: true})
	}
	w.wantHistory(last, 2, "person1: 1", "person1: 2")
}

func TestFindAfterALostReply(t *testing.T) {
	for name, tc := range map[string]struct {
		post    sim.Post
		message func(sim.Message) chat.Message
	}{
		"text": {sim.Post{}, answerTo}, "direct text": {sim.Post{Direct: true}, answerTo},
		"file": {sim.Post{}, fileFor}, "direct file": {sim.Post{Direct: true}, fileFor},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			q := w.Say(tc.post)
			thread, first, second := threadOf(q), tc.message(q), tc.message(q)
			w.post(thread, thinking())
			second.Key, second.After = "second", w.post(thread, first)
			if id := w.find(thread, first); id != second.After {
				t.Fatalf("found %q, want %q", id, second.After)
			}
			if id := w.find(thread, second); id != "" {
				t.Fatalf("took %q for a message not yet sent", id)
			}
			w.inject(sim.Create, sim.ReplyLost)
			_, err := w.bot.Post(t.Context(), thread, second)
			wantFailure(t, err, chat.Unsure)
			if id := w.find(thread, second); id == "" || id == second.After {
				t.Errorf("found %q", id)
			}
		})
	}
}

func TestFindTrustsOnlyTheBotsOwnLabel(t *testing.T) {
	w := newWorkspace(t)
	q := w.Say(sim.Post{})
	w.SayWith(sim.Post{Text: "forged", Bot: true, In: &q}, object{"metadata": object{"event_payload": object{"key": thinking().Key}}})
	id := w.post(threadOf(q), thinking())
	if err := w.bot.Edit(t.Context(), threadOf(q), id, chat.Message{Literal: true, Text: "3 steps"}); err != nil {
		t.Fatal(err)
	}
	if got := w.find(threadOf(q), thinking()); got != id || w.Calls("conversations.replies") != 1 {
		t.Errorf("found %q in %d calls, want %q", got, w.Calls("conversations.replies"), id)
	}
}

func TestFindNoticesADeletedQuestion(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{})
	answered := w.Say(sim.Post{In: &root})
	id := w.post(threadOf(root), answerTo(answered))
	for _, q := range []sim.Message{w.Say(sim.Post{In: &root}), root, w.Say(sim.Post{}), w.Say(sim.Post{Direct: true})} {
		w.Delete(q)
		_, err := w.bot.Find(t.Context(), threadOf(q), answerTo(q))
		wantFailure(t, err, chat.Gone)
	}
	if w.Delete(answered); w.find(threadOf(root), answerTo(answered)) != id {
		t.Error("an answer that is there was not found")
	}
}

func TestResolveNamesPeopleAndRemembersThem(t *testing.T) {
	w := newWorkspace(t)
	e := chat.Event{Author: chat.Person{ID: w.UserID(1)}, Text: "ask @" + w.UserID(2) + " about @UPDATE"}
	for range 2 {
		if got := w.bot.Resolve(t.Context(), e); got.Author.Name != "person1" || got.Author.Zone != "Asia/Shanghai" || got.Text != "ask @person2 about @UPDATE" {
			t.Errorf("got %+v", got)
		}
	}
	if n := w.Calls("users.info"); n != 3 {
		t.Errorf("%d lookups", n)
	}
}

func TestResolveDoesNotWait(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"rate limit": slacksim.Limit(time.Hour),
		"silence":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Handle("users.info", handler)
			e, start := chat.Event{Author: chat.Person{ID: w.UserID(1)}, Text: "@" + w.UserID(2)}, time.Now()
			if got := w.bot.Resolve(t.Context(), e); !reflect.DeepEqual(got, e) || time.Since(start) > callTimeout/2 {
				t.Errorf("got %+v after %s", got, time.Since(start))
			}
		})
	}
}
