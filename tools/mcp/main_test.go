package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/tools"
)

// asServer is the argument that makes the test binary a server.
const asServer = "as-server"

var everyone = access.List{access.Everyone}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == asServer {
		serveStdio(os.Args[2], os.Args[3])
		return
	}
	sim.Main(m)
}

func stdio(t testing.TB, manner string) config.MCPServer {
	return config.MCPServer{
		Command: os.Args[0], Args: []string{asServer, manner, filepath.Join(t.TempDir(), "journal")},
		Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}, Allow: everyone, Approvers: everyone,
	}
}

// bench is running servers and their registry.
type bench struct {
	*Servers
	t        testing.TB
	registry *tools.Registry
	log      *sim.Output
	stop     func()
}

// start runs one server, called s.
func start(t testing.TB, cfg config.MCPServer, adjust ...func(*timing)) *bench {
	return startAll(t, map[string]config.MCPServer{"s": cfg}, adjust...)
}

func startAll(t testing.TB, servers map[string]config.MCPServer, adjust ...func(*timing)) *bench {
	b := &bench{t: t, log: &sim.Output{}}
	log := slog.New(slog.NewTextHandler(b.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	limits := config.Tools{Timeout: config.Duration{Duration: time.Minute}, MaxResultChars: 100_000}
	b.registry, _ = tools.NewRegistry(limits, strings.Clone, log)
	transport := &http.Transport{}
	b.Servers = New(servers, b.registry, transport, log)
	for _, s := range b.all {
		s.timing.retry = pace.Backoff{First: 250 * time.Millisecond, Max: time.Second}
		for _, change := range adjust {
			change(&s.timing)
		}
	}
	t.Cleanup(transport.CloseIdleConnections)
	b.stop = sim.Go(t, b.Run)
	return b
}

func (b *bench) awaitUp() {
	b.t.Helper()
	sim.Await(b.t, "the connection", func() bool { return strings.Contains(b.log.String(), "is connected") && b.Health()[0].Connected })
}

func (b *bench) names() (names []string) {
	for _, tool := range b.registry.Offer(tools.User{}) {
		names = append(names, tool.Name)
	}
	return names
}

func (b *bench) writes(name string) bool {
	_, needed := b.registry.Approvers(name, tools.Call{})
	return needed
}

func (b *bench) call(ctx context.Context, name, arguments string) tools.Result {
	return b.registry.Run(ctx, name, tools.Call{Arguments: json.RawMessage(arguments), Approved: true})
}

func (b *bench) want(name, arguments, text string) {
	b.t.Helper()
	if got := b.call(b.t.Context(), name, arguments); got.Failed || got.Text != text {
		b.t.Errorf("%s gave %+v, want %q", name, got, text)
	}
}

// during calls a slow tool, and acts once the server has the call.
func (b *bench) during(ctx context.Context, tool, journal string, act func()) tools.Result {
	result := make(chan tools.Result, 1)
	go func() { result <- b.call(ctx, tool, "") }()
	sim.Await(b.t, "the call", func() bool { return calls(journal) > 0 })
	act()
	sim.Await(b.t, "the result", func() bool { return len(result) > 0 })
	return <-result
}

type outcome struct {
	text  string
	calls int
}

// midCall is what follows a server's death during a call.
var midCall = map[string]outcome{"s_slow_read": {"done", 2}, "s_slow_write": {"may or may not have taken effect", 1}}

func (b *bench) interrupt(tool, journal string, kill func(), want outcome) {
	b.t.Helper()
	contains(b.t, b.during(b.t.Context(), tool, journal, kill).Text, want.text)
	b.want("s_save", "", "saved")
	if got := calls(journal); got != want.calls {
		b.t.Errorf("the server got %d calls, want %d", got, want.calls)
	}
}

func calls(journal string) int {
	text, _ := os.ReadFile(journal)
	return strings.Count(string(text), "\n")
}

// askModel offers every tool to a simulated model, and returns the request that it got.
func (b *bench) askModel() modelsim.Request {
	model, transport := modelsim.New(b.t), &http.Transport{}
	defer transport.CloseIdleConnections()
	wait := config.Duration{Duration: time.Minute}
	client := llm.New(config.Models{Model: config.Model{
		BaseURL: model.URL(), Name: modelsim.Name, Protocol: config.Native, API: config.AutoAPI,
		ContextTokens: 32000, MaxOutputTokens: 100, FirstTokenTimeout: wait, SilenceTimeout: wait,
	}}, transport, slog.New(slog.DiscardHandler))
	request := llm.Request{History: []llm.Message{{Role: llm.User, Text: "Hello."}}, Tools: b.registry.Offer(tools.User{})}
	if _, err := client.Complete(b.t.Context(), request); err != nil {
		b.t.Fatal(err)
	}
	return model.Requests()[0]
}

func findProcess(t testing.TB, pid string) *os.Process {
	t.Helper()
	id, err := strconv.Atoi(strings.TrimSpace(pid))
	if err != nil || id <= 1 {
		t.Fatalf("%q is no process id", pid)
	}
	p, _ := os.FindProcess(id)
	return p
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1000q", part, text)
		}
	}
}

func BenchmarkCallOverStdio(b *testing.B) {
	running := start(b, stdio(b, "behaves"))
	running.awaitUp()
	for b.Loop() {
		running.want("s_echo", `{"a":1}`, `{"a":1}`)
	}
}
