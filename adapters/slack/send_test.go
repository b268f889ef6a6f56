package slack

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

const hostile = "<!channel> <@U00000001> @here *a* &amp; https://evil.example/?q=secret www.evil.example"

func TestAnAnswerIsMarkdownInItsThread(t *testing.T) {
	w := newWorkspace(t)
	q := w.Say(sim.Post{})
	m := answerTo(q)
	m.Text = "`<!channel>` @here https://a.example\n\n```go\na && b < c\n```\n" + strings.Repeat("字", 9000)
	if got := w.shown(w.post(threadOf(q), m)); got.Text != m.Text || got.Root != q.ID || got.Pinged || got.Unfurled {
		t.Errorf("got %.200v", got)
	}
}

func TestLiteralTextIsInertThroughEveryEdit(t *testing.T) {
	w := newWorkspace(t)
	thread, m := threadOf(w.Say(sim.Post{})), thinking()
	m.Text = hostile
	id := w.post(thread, m)
	if got := w.shown(id); got.Text != hostile || len(got.Buttons) != 1 {
		t.Errorf("got %+v", got)
	}
	for _, text := range []string{strings.Repeat("<字", w.bot.Traits().LiteralLimit/2), "3 steps", hostile} {
		if err := w.bot.Edit(t.Context(), thread, id, chat.Message{Kind: chat.Progress, Literal: true, Text: text}); err != nil {
			t.Fatal(err)
		}
		if got := w.shown(id); strings.ReplaceAll(got.Text, joiner, "") != text || len(got.Buttons) > 0 || got.Pinged || got.Unfurled {
			t.Errorf("got %.200v", got)
		}
	}
}

func TestFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		reply http.HandlerFunc // nil answers with the name as Slack's error code
		want  chat.Failure
		fix   string
	}{
		"429": {reply: status(429), want: chat.Later}, "403": {reply: status(403), want: chat.Later},
		"503": {reply: status(503), want: chat.Unsure}, "413": {reply: status(413), want: chat.Refused},
		"empty": {reply: replyWith("{}"), want: chat.Unsure}, "cut short": {reply: replyWith(`{"ok":tr`), want: chat.Unsure},
		"ratelimited": {want: chat.Later}, "service_unavailable": {want: chat.Later},
		"internal_error": {want: chat.Unsure}, "fatal_error": {want: chat.Unsure},
		"msg_blocks_too_long": {want: chat.Refused}, "block_mismatch": {want: chat.Refused},
		"message_not_found": {want: chat.Missing}, "edit_window_closed": {want: chat.Missing},
		"is_archived": {want: chat.Gone}, "restricted_action_thread_locked": {want: chat.Gone},
		"token_revoked": {want: chat.Later, fix: "SLACK_BOT_TOKEN"}, "missing_scope": {want: chat.Later, fix: "reinstall"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			if tc.reply == nil {
				tc.reply = slacksim.Fail(name)
			}
			for _, method := range []string{postMessage, "chat.update", "chat.delete", "conversations.history"} {
				w.Handle(method, tc.reply)
			}
			thread := threadOf(w.Say(sim.Post{Direct: true}))
			_, posting := w.bot.Post(t.Context(), thread, thinking())
			_, finding := w.bot.Find(t.Context(), thread, thinking())
			for _, err := range []error{posting, finding, w.bot.Edit(t.Context(), thread, "1.1", thinking()), w.bot.Delete(t.Context(), thread, "1.1")} {
				if wantFailure(t, err, tc.want); !strings.Contains(err.Error(), tc.fix) {
					t.Errorf("%v names no fix", err)
				}
			}
		})
	}
}

func TestAConnectionNeverMadeTookNoEffect(t *testing.T) {
	w := newWorkspace(t)
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	w.configure(func(c *config.Slack) { c.APIURL = untrusted.URL + "/" })
	_, err := w.bot.Post(t.Context(), threadOf(w.Say(sim.Post{})), thinking())
	wantFailure(t, err, chat.Later)
}

func TestAHeldReplyEndsWithTheContext(t *testing.T) {
	w := newWorkspace(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.Record().Inject(func(sim.Write) sim.Fault {
		cancel()
		return sim.ReplyHeld
	})
	_, err := w.bot.Post(ctx, threadOf(w.Say(sim.Post{})), thinking())
	wantFailure(t, err, chat.Unsure)
}

func TestARateLimitHoldsBackItsBucket(t *testing.T) {
	for wait, calls := range map[time.Duration]int{9 * time.Second: 2, 30 * time.Second: 1} {
		t.Run(wait.String(), func(t *testing.T) {
			w := newWorkspace(t)
			w.Handle(postMessage, slacksim.Limit(wait))
			for _, channel := range []int{0, 0, 1, 1} {
				_, err := w.bot.Post(t.Context(), threadOf(w.Say(sim.Post{Channel: channel})), thinking())
				if wantFailure(t, err, chat.Later); retryAfter(err) <= 0 || retryAfter(err) > wait {
					t.Errorf("asked to wait %s", retryAfter(err))
				}
			}
			if got := w.Calls(postMessage); got != calls {
				t.Errorf("%d calls, want %d", got, calls)
			}
		})
	}
}

func TestTypingIsTheThreadsStatus(t *testing.T) {
	w := newWorkspace(t)
	q := w.Say(sim.Post{})
	for _, thread := range []chat.Thread{threadOf(q), threadOf(w.Say(sim.Post{Direct: true}))} {
		for _, on := range []bool{true, false} {
			if err := w.bot.Typing(t.Context(), thread, chat.Question{}, on); err != nil {
				t.Fatal(err)
			}
		}
	}
	if shown, calls := len(w.Record().Typing(q.ID)), w.Calls("assistant.threads.setStatus"); shown != 1 || calls != 2 {
		t.Errorf("shown %d times in %d calls", shown, calls)
	}
}

func TestUpload(t *testing.T) {
	w := newWorkspace(t)
	q := w.Say(sim.Post{})
	m := fileFor(q)
	m.Text = hostile
	w.post(threadOf(q), m)
	if got := w.Record().Visible()[0]; got.Root != q.ID || string(got.Files[0].Data) != m.File.Text || got.Pinged || got.Unfurled {
		t.Errorf("got %+v", got)
	}
	w.Withhold("files:write")
	_, err := w.bot.Post(t.Context(), threadOf(q), m)
	wantFailure(t, err, chat.Refused)
}

func TestNothingIsLeftInTheOpenChannel(t *testing.T) {
	for name, tc := range map[string]struct {
		message func(sim.Message) chat.Message
		verb    sim.Verb
		fault   sim.Fault
		want    chat.Failure
	}{
		"text":                {message: answerTo, want: chat.Gone},
		"file":                {message: fileFor, want: chat.Gone},
		"reply lost":          {answerTo, sim.Create, sim.ReplyLost, chat.Unsure},
		"retraction is stuck": {answerTo, sim.Remove, sim.Unavailable, chat.Unsure},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			q := w.Say(sim.Post{})
			w.Delete(q)
			w.inject(tc.verb, tc.fault)
			_, err := w.bot.Post(t.Context(), threadOf(q), tc.message(q))
			if wantFailure(t, err, tc.want); tc.want == chat.Unsure {
				w.Record().Inject(nil)
				_, err = w.bot.Find(t.Context(), threadOf(q), tc.message(q))
				wantFailure(t, err, chat.Gone)
			}
			if left := w.Record().Visible(); len(left) > 0 {
				t.Errorf("left %+v", left)
			}
		})
	}
}

func TestAPostIsConfirmedWhateverBlocksSlackMadeOfIt(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{})
	echo := replyWith(`{"ok":true,"ts":"1.2","message":{"ts":"1.2","thread_ts":"1.1","blocks":[{"type":"section","text":7}]}}`)
	w.Handle("chat.postMessage", echo)
	w.Handle("chat.update", echo)
	id, err := w.bot.Post(t.Context(), threadOf(root), answerTo(root))
	if err = cmp.Or(err, w.bot.Edit(t.Context(), threadOf(root), id, thinking())); err != nil || id != "1.2" {
		t.Errorf("got %q, %v", id, err)
	}
}
