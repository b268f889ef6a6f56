package discord

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

// TestMain ignores no goroutine, but gives discordgo the second that it sleeps after closing.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // unless the command line has another
	sim.Main(m)
}

// world is a simulated Discord, and a bot that can be restarted against it.
type world struct {
	*discordsim.Server
	t    *testing.T
	cfg  config.Discord // for the next adapter
	bot  *Adapter
	in   *sim.Inbox
	logs *sim.Output
	stop func() error // ends Listen and returns its error
	done chan struct{}
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Server: discordsim.New(t), t: t, in: &sim.Inbox{}, logs: &sim.Output{}}
	w.forget()
	return w
}

// forget replaces the adapter, as a restart does.
func (w *world) forget() { w.point(w.URL()) }

func (w *world) point(url string) {
	transport := &http.Transport{}
	w.t.Cleanup(transport.CloseIdleConnections)
	w.cfg.Token, w.cfg.APIURL = discordsim.Token, url
	w.bot = New(w.cfg, 6*time.Hour, transport, slog.New(slog.NewTextHandler(w.logs, nil)))
	w.bot.timing.reconnect = pace.Backoff{First: 5 * time.Millisecond, Max: 50 * time.Millisecond}
	w.bot.timing.identifyGap, w.bot.timing.catchUp = 0, pace.Rate{}
}

// start runs Listen without waiting for a connection.
func (w *world) start() {
	ctx, cancel := context.WithCancel(w.t.Context())
	bot, done := w.bot, make(chan struct{})
	var err error
	go func() { defer close(done); err = bot.Listen(ctx, w.in, w.in) }()
	w.done, w.stop = done, func() error { cancel(); <-done; return err }
	w.t.Cleanup(func() { cancel(); <-done })
}

// listen connects, and waits until the first catch-up has seen its lists.
func (w *world) listen() {
	w.t.Helper()
	before := w.calls("threads/active")
	w.start()
	w.await("the connection", func() bool { return w.calls("threads/active") > before })
}

func (w *world) shutDown() {
	w.t.Helper()
	equal(w.t, w.stop(), nil)
	w.await("the socket to close", func() bool { return !w.Connected() })
	w.forget()
}

func (w *world) await(what string, done func() bool) { w.t.Helper(); sim.Await(w.t, what, done) }

func (w *world) index(kind chat.EventKind, m sim.Message) int {
	return slices.IndexFunc(w.in.Events(), func(e chat.Event) bool { return e.Kind == kind && string(e.ID) == m.ID })
}

func (w *world) event(kind chat.EventKind, m sim.Message) chat.Event {
	w.t.Helper()
	w.await(fmt.Sprintf("the event of %q", m.Text), func() bool { return w.index(kind, m) >= 0 })
	return w.in.Events()[w.index(kind, m)]
}

func (w *world) heard(m sim.Message) chat.Event { w.t.Helper(); return w.event(chat.Said, m) }

// flush waits until every event so far has been handled.
func (w *world) flush() { w.t.Helper(); w.heard(w.Say(sim.Post{Text: "flush", Channel: 19})) }

func (w *world) calls(part string) (n int) {
	for _, call := range w.Stats().Calls {
		if strings.Contains(call, part) {
			n++
		}
	}
	return n
}

// intercept answers the requests whose method and path contain part.
func (w *world) intercept(part string, handle func(http.ResponseWriter, *http.Request) bool) {
	w.Set(func(s *discordsim.Settings) {
		s.Intercept = func(rw http.ResponseWriter, r *http.Request) bool {
			return strings.Contains(r.Method+" "+r.URL.Path, part) && handle(rw, r)
		}
	})
}

func respond(status int, body string, header ...string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	}
}

// question is a top-level mention, with the address that the adapter would give it.
type question struct {
	sim.Message
	thread chat.Thread
}

func (w *world) ask(channel int) question {
	m := w.Say(sim.Post{Text: "What is it?", Mention: true, Channel: channel})
	return question{m, threadOf(channel, m.ID)}
}

func threadOf(channel int, id string) chat.Thread {
	return chat.Thread{Platform: "discord", Workspace: discordsim.GuildID, Channel: discordsim.ChannelID(channel), ID: chat.MessageID(id)}
}

func (q question) answer(text string) chat.Message {
	return chat.Message{Key: text, Kind: chat.Answer, Text: text, Question: chat.Question{ID: chat.MessageID(q.ID), Topic: q.Text}}
}

func (q question) thinking(text string) chat.Message {
	m := q.answer(text)
	m.Key, m.Kind, m.Literal = "thinking", chat.Progress, true
	m.Buttons = []chat.Button{{Label: "Stop", Action: "stop", Value: "turn:" + q.ID}}
	return m
}

// post posts a message, and returns it as people see it.
func (w *world) post(t chat.Thread, m chat.Message) sim.Message {
	w.t.Helper()
	id, err := w.bot.Post(w.t.Context(), t, m)
	equal(w.t, err, nil)
	return w.seen(string(id))
}

func (w *world) tryPost(q question, m chat.Message) error {
	_, err := w.bot.Post(w.t.Context(), q.thread, m)
	return err
}

func (w *world) find(q question, m chat.Message) string {
	w.t.Helper()
	id, err := w.bot.Find(w.t.Context(), q.thread, m)
	equal(w.t, err, nil)
	return string(id)
}

func (w *world) seen(id string) sim.Message { m, _ := w.Record().Get(id); return m }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func fails(t *testing.T, err error, want chat.Failure) {
	t.Helper()
	if !failed(err, want) {
		t.Fatalf("got %#v (%v), want failure %d", err, err, want)
	}
}
