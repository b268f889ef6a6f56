package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/slacksim"
)

func TestMain(m *testing.M) { sim.Main(m) }

const apiKey = "sk-test-0123456789"

// bot is the whole program between a simulated platform and a scripted model.
type bot struct {
	sim.Platform
	t      testing.TB
	model  *modelsim.Server
	dir    string
	tables map[string]string // of the config, by name
	log    *output
	stop   func() // as SIGTERM would
}

var platforms = map[string]func(testing.TB) sim.Platform{
	"slack":   func(t testing.TB) sim.Platform { return slacksim.New(t) },
	"discord": func(t testing.TB) sim.Platform { return discordsim.New(t) },
}

// onBoth runs a conversation on each platform.
func onBoth(t *testing.T, conversation func(*testing.T, *bot)) {
	t.Parallel()
	for name := range platforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conversation(t, newBot(t, name))
		})
	}
}

// newBot sets up a bot whose model echoes each question. With no platform named, it has none.
func newBot(t testing.TB, platform string) *bot {
	b := &bot{t: t, model: modelsim.New(t), dir: t.TempDir(), log: &output{}, stop: func() {}}
	b.tables = map[string]string{
		"model":   fmt.Sprintf("base_url = %q\napi_key = %q\n", b.model.URL(), apiKey),
		"console": `listen = ""`,
	}
	if platform != "" {
		b.Platform = platforms[platform](t)
		b.tables[platform] = b.Config()
	}
	b.model.Script(echo)
	t.Cleanup(func() {
		if b.stop(); t.Failed() {
			t.Log("the bot's log:\n" + b.log.String())
		}
	})
	return b
}

// echo answers "Re: " and the last line that the model was sent.
func echo(r modelsim.Request) modelsim.Reply {
	text := r.LastUserText()
	return modelsim.Reply{Text: "Re: " + text[strings.LastIndex(text, "\n")+1:]}
}

// echoWhen is echo once a channel is closed.
func echoWhen(release <-chan struct{}) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		reply := echo(r)
		reply.Until = release
		return reply
	}
}

// callThenEcho makes the calls in one step, and then is echo.
func callThenEcho(calls ...modelsim.Call) func(modelsim.Request) modelsim.Reply {
	return func(r modelsim.Request) modelsim.Reply {
		if len(r.Results()) == 0 && r.MayCallTools() {
			return modelsim.Reply{Text: "Let me check.", Calls: calls}
		}
		return echo(r)
	}
}

func call(name, arguments string) modelsim.Call {
	return modelsim.Call{Name: name, Arguments: arguments}
}

// addTool declares an HTTP tool that everyone may use, with one optional argument, text.
func (b *bot) addTool(name string, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	b.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	b.tables["tools.http."+name] = fmt.Sprintf("description = %q\nurl = %q\nparameters.text = {}\nallow = [\"everyone\"]\n", name, server.URL)
}

// addWrite declares an HTTP tool that writes, and returns the bodies that it has been sent.
func (b *bot) addWrite(name, approvers string) *output {
	var bodies output
	b.addTool(name, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&bodies, "%s\n", bytes.Join(bytes.Fields(body), nil))
		fmt.Fprint(w, "written")
	})
	b.tables["tools.http."+name] += fmt.Sprintf("method = \"POST\"\napprovers = [%q]\n", approvers)
	return &bodies
}

// awaitButton waits for a message of the bot's that has a button.
func (b *bot) awaitButton(label string) (found sim.Message) {
	b.t.Helper()
	b.await("a button labelled "+label, func() (ok bool) {
		found, ok = b.withButton(label)
		return ok
	})
	return found
}

func (b *bot) withButton(label string) (sim.Message, bool) {
	for _, m := range b.visible() {
		if _, ok := m.Button(label); ok {
			return m, true
		}
	}
	return sim.Message{}, false
}

// process writes the config, and returns a command line that uses it.
func (b *bot) process(args ...string) process {
	var config strings.Builder
	for _, name := range slices.Sorted(maps.Keys(b.tables)) {
		fmt.Fprintf(&config, "[%s]\n%s\n", name, b.tables[name])
	}
	path := filepath.Join(b.dir, "config.toml")
	sim.Must(b.t, os.WriteFile(path, []byte(config.String()), 0o600))
	return process{
		args: append([]string{"--config", path}, args...), env: func(string) (string, bool) { return "", false },
		stdin: strings.NewReader(""), stdout: b.log, stderr: b.log,
	}
}

func (b *bot) start() {
	b.t.Helper()
	p := b.process()
	b.launch(func(ctx context.Context) {
		if code := p.main(ctx); code != 0 {
			b.t.Errorf("the bot exited with status %d", code)
		}
	})
}

func (b *bot) launch(run func(context.Context)) {
	b.t.Helper()
	stop := sim.Go(b.t, run)
	b.stop = func() {
		stop()
		b.Drop()
	}
	b.await("the bot to connect", b.Connected)
}

func (b *bot) restart() {
	b.t.Helper()
	b.stop()
	b.start()
}

// ask mentions the bot at the top of a channel.
func (b *bot) ask(person int, text string) sim.Message {
	return b.Say(sim.Post{Person: person, Text: text, Mention: true})
}

// askIn mentions the bot in a thread.
func (b *bot) askIn(thread sim.Message, person int, text string) sim.Message {
	return b.Say(sim.Post{In: &thread, Person: person, Text: text, Mention: true})
}

func (b *bot) sayIn(thread sim.Message, person int, text string) sim.Message {
	return b.Say(sim.Post{In: &thread, Person: person, Text: text})
}

// visible returns the bot's messages that people can see, in the whole workspace.
func (b *bot) visible() []sim.Message { return b.Record().Visible() }

// replies returns those in one thread.
func (b *bot) replies(thread sim.Message) []sim.Message {
	return slices.DeleteFunc(b.visible(), func(m sim.Message) bool { return m.Root != thread.Root })
}

// expect waits until the bot's messages in a thread are just these, each with no button and
// holding the given text.
func (b *bot) expect(thread sim.Message, texts ...string) {
	b.t.Helper()
	b.expectOneOf(thread, texts)
}

// expectAfterCalls is expect for a thread whose first turn made calls at its own pace. That leaves
// a tally only if the machine was slow enough for a thinking message.
func (b *bot) expectAfterCalls(thread sim.Message, tally string, texts ...string) {
	b.t.Helper()
	b.expectOneOf(thread, texts, append([]string{tally}, texts...))
}

func (b *bot) expectOneOf(thread sim.Message, choices ...[]string) {
	b.t.Helper()
	var got []sim.Message
	defer func() {
		if b.t.Failed() {
			for _, m := range got {
				b.t.Logf("the thread shows %.200q %v", m.Text, m.Buttons)
			}
		}
	}()
	matches := func(m sim.Message, text string) bool { return strings.Contains(m.Text, text) && len(m.Buttons) == 0 }
	b.await(fmt.Sprintf("the thread to show one of %q", choices), func() bool {
		got = b.replies(thread)
		return slices.ContainsFunc(choices, func(texts []string) bool { return slices.EqualFunc(got, texts, matches) })
	})
}

// awaitShown waits for a message of the bot's that holds a text.
func (b *bot) awaitShown(text string) (found sim.Message) {
	b.t.Helper()
	b.await(fmt.Sprintf("a message with %q", text), func() bool {
		return slices.ContainsFunc(b.visible(), func(m sim.Message) bool {
			found = m
			return strings.Contains(m.Text, text)
		})
	})
	return found
}

// awaitRequests waits until the model has been asked n times, and returns the latest request.
func (b *bot) awaitRequests(n int) modelsim.Request {
	b.t.Helper()
	b.await(fmt.Sprint(n, " model requests"), func() bool { return len(b.model.Requests()) >= n })
	return b.lastRequest()
}

func (b *bot) lastRequest() modelsim.Request {
	requests := b.model.Requests()
	return requests[len(requests)-1]
}

// expectRequests stops the bot, which lets running turns finish, and counts the model's requests.
func (b *bot) expectRequests(n int) {
	b.t.Helper()
	b.stop()
	if got := len(b.model.Requests()); got != n {
		b.t.Errorf("the model was asked %d times, want %d", got, n)
	}
}

// settle gives the bot time to do what it should not.
func (b *bot) settle() { time.Sleep(300 * time.Millisecond) }

func (b *bot) await(what string, done func() bool) {
	b.t.Helper()
	sim.Await(b.t, what, done)
}

type output = sim.Output

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.3000q", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in %.3000q", part, text)
		}
	}
}

// everShown returns every text that the bot has ever had in the chat.
func (b *bot) everShown() string {
	var texts []string
	for _, m := range b.Record().Select(func(m sim.Message) bool { return m.Mine }) {
		texts = append(texts, m.Revisions...)
	}
	return strings.Join(texts, "\n")
}

// storeFile returns the raw bytes of the store.
func (b *bot) storeFile() string {
	data, err := os.ReadFile(b.storePath())
	sim.Must(b.t, err)
	return string(data)
}

func (b *bot) logged(text string) bool { return strings.Contains(b.log.String(), text) }

func (b *bot) storePath() string { return filepath.Join(b.dir, "data", "bot.db") }
