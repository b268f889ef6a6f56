package discord

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestOpensTheThreadOnce(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			if err := w.bot.Typing(t.Context(), q.thread, q.answer("").Question, true); err != nil {
				t.Error(err)
			}
		})
	}
	answer := w.post(q.thread, q.answer("42"))
	racers.Wait()
	equal(t, answer.Root, q.ID)
	equal(t, w.calls("/threads"), 1)
	equal(t, w.ThreadName(q.ID), "What is it?")
	equal(t, len(w.Record().Typing(q.ID)), 4)

	w.forget()
	equal(t, w.post(q.thread, q.answer("43")).Root, q.ID)
}

func TestNamesThreads(t *testing.T) {
	w := newWorld(t)
	for topic, want := range map[string]string{
		" ": "Question", "a\n b\n\n(In reply to…)": "a b", strings.Repeat("🙂", 200): strings.Repeat("🙂", 39) + "…",
	} {
		q := w.ask(0)
		q.Text = topic
		w.post(q.thread, q.answer("42"))
		equal(t, w.ThreadName(q.ID), want)
	}
	var tries atomic.Int32
	w.intercept("/threads", func(rw http.ResponseWriter, r *http.Request) bool {
		return tries.Add(1) == 1 && respond(http.StatusBadRequest, `{"code":200001}`)(rw, r)
	})
	q := w.ask(0)
	w.post(q.thread, q.answer("42"))
	equal(t, w.ThreadName(q.ID), "Question")
}

func TestPostsFindsEditsAndDeletesEverywhereAcrossRestarts(t *testing.T) {
	for name, c := range map[string]struct {
		channel  int
		denied   discordsim.Permission
		inThread bool
	}{
		"a thread":               {0, 0, true},
		"a forum":                {discordsim.Forum, 0, true},
		"voice chat":             {discordsim.Voice, 0, false},
		"may not open threads":   {0, discordsim.CreateThreads, false},
		"may not write in those": {0, discordsim.SendInThreads, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Deny(c.channel, c.denied)
			q := w.ask(c.channel)
			if c.channel == discordsim.Voice {
				q.thread.ID = ""
			}
			equal(t, w.find(q, q.thinking("one")), "")
			m := w.post(q.thread, q.thinking("one"))
			equal(t, m.Channel == q.ID, c.inThread)
			equal(t, m.Pinged, false)
			equal(t, w.find(q, q.thinking("one")), m.ID)
			w.forget()
			equal(t, w.bot.Edit(t.Context(), q.thread, chat.MessageID(m.ID), q.thinking("two")), nil)
			equal(t, w.seen(m.ID).Text, "two")
			equal(t, w.find(q, q.thinking("one")), m.ID)
			equal(t, w.bot.Delete(t.Context(), q.thread, chat.MessageID(m.ID)), nil)
			equal(t, len(w.Record().Visible()), 0)
		})
	}
}

func TestADeletedQuestionIsNeverAnsweredInTheOpen(t *testing.T) {
	for name, denied := range map[string]discordsim.Permission{"with threads": 0, "without": discordsim.CreateThreads} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Deny(0, denied)
			q := w.ask(0)
			w.Delete(q.Message)
			_, err := w.bot.Find(t.Context(), q.thread, q.answer("42"))
			fails(t, err, chat.Gone)
			fails(t, w.tryPost(q, q.answer("42")), chat.Gone)
			equal(t, len(w.Record().Visible()), 0)
		})
	}
}

func TestAThreadOutlivesItsFirstMessage(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	first := w.post(q.thread, q.answer("one"))
	w.Delete(q.Message)
	w.forget()
	equal(t, w.find(q, q.answer("one")), first.ID)
	equal(t, w.post(q.thread, q.answer("two")).Root, q.ID)
	w.DeleteThread(q.ID)
	fails(t, w.tryPost(q, q.answer("three")), chat.Gone)
}

func TestWorksWithoutHistory(t *testing.T) {
	w := newWorld(t)
	w.Deny(0, discordsim.CreateThreads|discordsim.ReadHistory)
	q := w.ask(0)
	equal(t, w.find(q, q.answer("42")), "")
	equal(t, w.post(q.thread, q.answer("42")).Channel, q.Channel)
}

func TestNeverPingsOrUnfurls(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	const text = "@everyone <@1> <@&2> https://example.com/?q=secret"
	m := w.post(q.thread, q.answer(text))
	equal(t, w.bot.Edit(t.Context(), q.thread, chat.MessageID(m.ID), q.thinking(text)), nil)
	m = w.seen(m.ID)
	equal(t, m.Pinged || m.Unfurled, false)
}

func TestEscapes(t *testing.T) {
	for text, want := range map[string]string{
		"✓ get_weather  a - b > c.":   "✓ get_weather  a - b > c.",
		"**a** _b_ __c__ ~~d~~ ||e||": `\*\*a\*\* \_b\_ \_\_c\_\_ \~\~d\~\~ \|\|e\|\|`,
		"# a\n-# b\n > c\n1. d":       "\\# a\n\\-# b\n \\> c\n1\\. d",
		"[a](b) <@1> `c` \\ :x_y:":    "\\[a](b) \\<@1> \\`c\\` \\\\ :x_y\\:",
		"see https://a.b/_c_~d now":   "see https://a.b/_c_~d now",
	} {
		equal(t, escape(text), want)
	}
}

func TestLiteralTextShowsExactlyAndFits(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	id := chat.MessageID(w.post(q.thread, q.thinking(strings.Repeat("*", w.bot.Traits().LiteralLimit))).ID)
	pieces := rapid.SampledFrom(append(strings.Split("\\*_~|`[]<>#-+.:@ \na1🙂", ""), "```", "https://a.b/", ":ok:", "a_b"))
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "") + "x"
		if err := w.bot.Edit(t.Context(), q.thread, id, q.thinking(text)); err != nil {
			t.Fatal(err)
		}
		if got := w.seen(string(id)).Text; got != text || markdown.Len(escape(text)) > 2*markdown.Len(text) {
			t.Fatalf("sent %q, which shows as %q", escape(text), got)
		}
	})
}

func TestTidiesInAnArchivedThread(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	id := chat.MessageID(w.post(q.thread, q.thinking("hm")).ID)
	summary := chat.Message{Kind: chat.Progress, Literal: true, Text: "2 steps"}
	w.Archive(q.ID, false)
	equal(t, w.bot.Edit(t.Context(), q.thread, id, summary), nil)
	equal(t, len(w.seen(string(id)).Buttons), 0)

	w.Archive(q.ID, true)
	fails(t, w.bot.Edit(t.Context(), q.thread, id, summary), chat.Missing)
	fails(t, w.tryPost(q, q.answer("42")), chat.Gone)
	w.Delete(w.seen(string(id)))
	fails(t, w.bot.Delete(t.Context(), q.thread, id), chat.Missing)
}

func TestUploads(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	m := q.answer("The answer is attached.")
	m.Literal, m.File = true, &chat.File{Name: "answer.md", Text: "# 北京"}
	posted := w.post(q.thread, m)
	equal(t, string(posted.Files[0].Data), m.File.Text)
	equal(t, w.find(q, m), posted.ID)
	equal(t, w.find(q, q.answer(m.Text)), "")

	m.Key, m.File.Text = "huge", strings.Repeat("x", 11<<20)
	fails(t, w.tryPost(q, m), chat.Refused)
	w.Deny(0, discordsim.AttachFiles)
	m.File.Text = "small"
	fails(t, w.tryPost(q, m), chat.Refused)
}

func TestALostReplyIsPostedOnce(t *testing.T) {
	w := newWorld(t)
	q, other := w.ask(0), w.ask(0)
	w.Record().Inject(func(sim.Write) sim.Fault { return sim.ReplyLost })
	fails(t, w.tryPost(q, q.answer(" 42\n")), chat.Unsure)
	w.Record().Inject(nil)
	m := w.post(q.thread, q.answer(" 42\n"))
	equal(t, len(w.Record().Visible()), 1)
	equal(t, w.post(other.thread, other.answer(" 42\n")).Root, other.ID)

	w.ExpireNonces()
	w.forget()
	equal(t, w.find(q, q.answer(" 42\n")), m.ID)
	again := q.answer(" 42\n")
	again.After = chat.MessageID(m.ID)
	equal(t, w.find(q, again), "")
}

func TestFindTellsLookalikesApart(t *testing.T) {
	w := newWorld(t)
	w.Deny(0, discordsim.CreateThreads)
	q, other := w.ask(0), w.ask(0)
	w.Say(sim.Post{Text: "42"})
	w.post(q.thread, q.thinking("42"))
	w.post(other.thread, other.answer("42"))
	equal(t, w.find(q, q.answer("42")), "")
}

func TestFindGetsThroughMorePagesThanTheLimitAllowsAtOnce(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	for range 3 * pageSize {
		w.SayWith(sim.Post{In: &q.Message, Bot: true}, componentsV2)
	}
	m := w.post(q.thread, q.answer("42"))
	w.intercept("GET", func(rw http.ResponseWriter, _ *http.Request) bool {
		rw.Header().Set("X-RateLimit-Remaining", "0")
		rw.Header().Set("X-RateLimit-Reset-After", "0.05")
		return false
	})
	w.await("the message", func() bool {
		id, _ := w.bot.Find(t.Context(), q.thread, q.answer("42"))
		return string(id) == m.ID
	})
}

func TestHistory(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	for i := range 250 {
		w.Say(sim.Post{In: &q.Message, Person: 2, Text: fmt.Sprint(i)})
	}
	w.post(q.thread, q.thinking("hm"))
	w.post(q.thread, q.answer("42"))
	last := w.Say(sim.Post{In: &q.Message, Text: "last"})

	history, err := w.bot.History(t.Context(), q.thread, chat.MessageID(last.ID), 150)
	equal(t, err, nil)
	equal(t, len(history), 150)
	equal(t, history[0].Text+history[1].Text+history[148].Text+history[149].Text, q.Text+"102"+"249"+"42")
	equal(t, history[1].Author.Name, "person2")
	equal(t, history[149].Author.Self, true)

	w.Delete(q.Message)
	history, err = w.bot.History(t.Context(), q.thread, chat.MessageID(last.ID), 500)
	equal(t, err, nil)
	equal(t, len(history), 251)
}

func TestClassifiesFailures(t *testing.T) {
	w := newWorld(t)
	direct := w.Say(sim.Post{Text: "psst", Direct: true})
	q := question{direct, chat.Thread{Channel: direct.Channel, Direct: true}}
	for _, c := range []struct {
		status int
		body   string
		want   chat.Failure
		wait   time.Duration
	}{
		{200, `<html>`, chat.Unsure, 0},
		{500, `{"code":0}`, chat.Unsure, 0},
		{502, ``, chat.Unsure, 0},
		{429, `{"retry_after":1.5}`, chat.Later, 1500 * time.Millisecond},
		{429, `<html>`, chat.Later, 7 * time.Second},
		{401, `{"code":0}`, chat.Later, badTokenRest},
		{403, `<html>`, chat.Later, 0},
		{400, `{"code":40058}`, chat.Later, 0},
		{400, `{"code":50035}`, chat.Refused, 0},
		{403, `{"code":200000}`, chat.Refused, 0},
		{413, `<html>`, chat.Refused, 0},
		{404, `{"code":10008}`, chat.Missing, 0},
		{404, `{"code":10003}`, chat.Gone, 0},
		{403, `{"code":50013}`, chat.Gone, 0},
		{400, `{"code":50007}`, chat.Gone, 0},
	} {
		var tries atomic.Int32
		w.forget()
		w.intercept("POST", func(rw http.ResponseWriter, r *http.Request) bool {
			tries.Add(1)
			return respond(c.status, c.body, "Retry-After", "7")(rw, r)
		})
		got := chat.Classify(w.tryPost(q, q.answer("42")))
		if c.wait > 0 {
			fails(t, w.tryPost(q, q.answer("42")), chat.Later) // without a second request
		}
		if got.Failure != c.want || got.RetryAfter != c.wait || tries.Load() != 1 {
			t.Errorf("%d %s: got %+v after %d requests", c.status, c.body, *got, tries.Load())
		}
	}
}

func TestAConnectionNeverMadeIsLater(t *testing.T) {
	w := newWorld(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	w.point(strings.Replace(server.URL, "http", "https", 1)) // the TLS handshake fails
	fails(t, w.bot.Delete(t.Context(), threadOf(0, "1"), "2"), chat.Later)
}

func TestALimitHoldsBackOnlyItsBucket(t *testing.T) {
	w := newWorld(t)
	q, other := w.ask(0), w.ask(0)
	id := chat.MessageID(w.post(q.thread, q.thinking("hm")).ID)
	edit := func() error { return w.bot.Edit(t.Context(), q.thread, id, q.thinking("hmm")) }
	w.intercept("PATCH", respond(http.StatusOK, `{}`, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "60"))
	equal(t, edit(), nil)
	equal(t, chat.Classify(edit()).RetryAfter > 30*time.Second, true)
	w.post(q.thread, q.answer("42"))

	w.intercept("POST", respond(http.StatusTooManyRequests, `{"retry_after":60,"global":true}`))
	fails(t, w.tryPost(q, q.answer("43")), chat.Later)
	_, err := w.bot.Find(t.Context(), other.thread, other.answer("42"))
	fails(t, err, chat.Later)
}

func TestASlowEditHoldsUpNothing(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	id := chat.MessageID(w.post(q.thread, q.thinking("hm")).ID)
	w.Record().Inject(func(write sim.Write) sim.Fault {
		if write.Verb == sim.Update {
			return sim.ReplyHeld
		}
		return sim.None
	})
	ctx, cancel := context.WithCancel(t.Context())
	edited := make(chan error)
	go func() { edited <- w.bot.Edit(ctx, q.thread, id, q.thinking("slow")) }()
	w.await("the edit", func() bool { return w.seen(string(id)).Text == "slow" })
	w.post(q.thread, q.answer("42"))
	equal(t, w.bot.Delete(t.Context(), q.thread, id), nil)
	cancel()
	fails(t, <-edited, chat.Unsure)
}
