package slack

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = slacksim.Object

// workspace is an adapter and the simulated Slack that it talks to.
type workspace struct {
	*slacksim.Server
	t     *testing.T
	bot   *Adapter
	inbox *sim.Inbox
	logs  *sim.Output
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	t.Parallel()
	w := &workspace{Server: slacksim.New(t), t: t, inbox: &sim.Inbox{}, logs: &sim.Output{}}
	w.configure(func(*config.Slack) {})
	return w
}

func (w *workspace) configure(change func(*config.Slack)) {
	cfg := config.Slack{BotToken: slacksim.BotToken, AppToken: slacksim.AppToken, APIURL: w.APIURL()}
	change(&cfg)
	transport := &http.Transport{}
	w.t.Cleanup(transport.CloseIdleConnections)
	w.bot = New(cfg, 3*time.Hour, transport, slog.New(slog.NewTextHandler(w.logs, nil)))
}

// listen runs Listen until stop is called or the test ends.
func (w *workspace) listen(in chat.Inbox) (stop func()) {
	end := sim.Go(w.t, func(ctx context.Context) {
		if err := w.bot.Listen(ctx, in, w.inbox); err != nil {
			w.t.Error("Listen:", err)
		}
	})
	stop = func() {
		end()
		w.Drop()
	}
	w.t.Cleanup(stop)
	return stop
}

// start listens, and waits for the connection.
func (w *workspace) start() (stop func()) {
	stop = w.listen(w.inbox)
	sim.Await(w.t, "a connection", w.Connected)
	return stop
}

// settle returns the events submitted so far, once every envelope has been acknowledged.
func (w *workspace) settle() []chat.Event {
	w.t.Helper()
	sim.Await(w.t, "acknowledgements", func() bool { return w.Unacked() == 0 })
	return w.inbox.Events()
}

// await returns the first event for a message.
func (w *workspace) await(m sim.Message) chat.Event {
	w.t.Helper()
	sim.Await(w.t, "the event for "+m.Text, func() bool { return w.position(m) >= 0 })
	return w.inbox.Events()[w.position(m)]
}

func (w *workspace) position(m sim.Message) int {
	return slices.IndexFunc(w.inbox.Events(), func(e chat.Event) bool { return string(e.ID) == m.ID })
}

func (w *workspace) post(t chat.Thread, m chat.Message) chat.MessageID {
	w.t.Helper()
	id, err := w.bot.Post(w.t.Context(), t, m)
	if err != nil {
		w.t.Fatal("Post:", err)
	}
	return id
}

func (w *workspace) shown(id chat.MessageID) sim.Message {
	m, _ := w.Record().Get(string(id))
	return m
}

func (w *workspace) inject(verb sim.Verb, fault sim.Fault) {
	w.Record().Inject(func(write sim.Write) sim.Fault {
		if write.Verb == verb {
			return fault
		}
		return sim.None
	})
}

func threadOf(m sim.Message) chat.Thread {
	t := chat.Thread{Platform: "slack", Workspace: slacksim.Team, Channel: m.Channel, ID: chat.MessageID(m.Root), Direct: m.Channel[0] == 'D'}
	if t.Direct && m.Root == m.ID {
		t.ID = ""
	}
	return t
}

func answerTo(q sim.Message) chat.Message {
	return chat.Message{Key: "answer-" + q.ID, Kind: chat.Answer, Text: "It is **42**.", Question: chat.Question{ID: chat.MessageID(q.ID)}}
}

func fileFor(q sim.Message) chat.Message {
	m := answerTo(q)
	m.Text, m.Literal, m.File = "The answer is attached.", true, &chat.File{Name: "answer.md", Text: "# 答案\n"}
	return m
}

func thinking() chat.Message {
	return chat.Message{
		Key: "thinking", Kind: chat.Progress, Literal: true, Text: "💭 Thinking",
		Buttons: []chat.Button{{Label: "Stop", Action: "stop", Value: "turn-1"}},
	}
}

func wantFailure(t *testing.T, err error, want chat.Failure) {
	t.Helper()
	if err == nil || chat.Classify(err).Failure != want {
		t.Fatalf("got %+v, want failure %d", *chat.Classify(err), want)
	}
}

func ago(d time.Duration) string { return slacksim.Timestamp(time.Now().Add(-d)) }
