package mcp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/internal/config"
	"bobbin/internal/sim"
)

// site is a fake on loopback. With sessions it speaks an older protocol, and without, the newest.
type site struct {
	*httptest.Server
	fake
	stateless bool
	handler   atomic.Pointer[http.HandlerFunc]
}

func newSite(t *testing.T, stateless bool) *site {
	s := &site{fake: newFake(filepath.Join(t.TempDir(), "journal")), stateless: stateless}
	s.restart()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load())(w, r) }))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
		for session := range s.Sessions() {
			_ = session.Close()
		}
	})
	return s
}

func (s *site) serve(h http.HandlerFunc) { s.handler.Store(&h) }

// restart forgets every session.
func (s *site) restart() {
	s.serve(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.fake.Server },
		&sdk.StreamableHTTPOptions{Stateless: s.stateless}).ServeHTTP)
}

// before puts a handler in front, which tells whether it has answered.
func (s *site) before(h func(http.ResponseWriter, *http.Request) bool) {
	next := *s.handler.Load()
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		if !h(w, r) {
			next(w, r)
		}
	})
}

func (s *site) die() {
	s.serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s.CloseClientConnections()
}

func (s *site) config() config.MCPServer {
	return config.MCPServer{URL: s.URL + "/private-path", Allow: everyone, Approvers: everyone}
}

func TestACallInFlightWhenTheSiteDies(t *testing.T) {
	t.Parallel()
	for tool, want := range midCall {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, false)
			release, cancel := context.WithCancel(t.Context())
			defer cancel()
			s.add(strings.TrimPrefix(tool, "s_"), tool == "s_slow_read", func(_ context.Context, r *sdk.CallToolRequest) string {
				return s.hangOnce(release, r)
			})
			b := start(t, s.config())
			b.awaitUp()
			b.interrupt(tool, s.journal, func() {
				s.die()
				sim.Await(t, "the loss", func() bool { return !b.Health()[0].Connected })
				s.restart()
			}, want)
		})
	}
}

func TestAReadOutlastsASiteThatIsSlowToProveDead(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	b := start(t, s.config())
	b.awaitUp()
	var requests atomic.Int32
	s.serve(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 { // the listing that follows the call, which outlasts the pause before a retry
			time.Sleep(600 * time.Millisecond)
			s.restart()
		}
		panic(http.ErrAbortHandler)
	})
	b.want("s_echo", `{}`, `{}`)
}

func TestALostSessionIsInvisibleToARead(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	b := start(t, s.config())
	b.awaitUp()
	s.restart()
	b.want("s_echo", `{}`, `{}`)
}

func TestADeadServersToolsLeaveAndComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	b := start(t, s.config(), func(d *timing) { d.linger = 500 * time.Millisecond })
	b.awaitUp()
	s.die()
	sim.Await(t, "the tools to go", func() bool { return len(b.names()) == 0 })
	contains(t, b.Health()[0].Error, "check url")
	s.restart()
	b.awaitUp()
	b.want("s_save", `{}`, "saved")
}

func TestABusyServerFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	b := start(t, s.config())
	b.awaitUp()
	var requests atomic.Int32
	s.before(func(w http.ResponseWriter, _ *http.Request) bool {
		busy := requests.Add(1) <= 2
		if busy {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return busy
	})
	contains(t, b.call(t.Context(), "s_save", "").Text, "may or may not", "busy")
	sim.Await(t, "a listing", func() bool { return requests.Load() > 2 })
	b.want("s_save", "", "saved")
	if strings.Contains(b.log.String(), "is down") {
		t.Error("the session was given up")
	}
}

func TestHeadersGoOnlyToTheConfiguredOrigin(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSite(t, false), newSite(t, false)
	elsewhere.serve(func(http.ResponseWriter, *http.Request) { t.Error("a request left the origin") })
	var away atomic.Bool
	s.before(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Header.Get("X-Key") != "secret":
			t.Errorf("%s came without the header", r.Method)
		case away.Load():
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case r.URL.Path != "/moved":
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		default:
			return false
		}
		return true
	})
	cfg := s.config()
	cfg.Headers = map[string]string{"X-Key": "secret"}
	b := start(t, cfg)
	b.awaitUp()
	away.Store(true)
	if got := b.call(t.Context(), "s_save", ""); !got.Failed || strings.Contains(got.Text, "127.0.0.1") {
		t.Errorf("the model reads %+v", got)
	}
}

func TestARefusalComesWithItsFix(t *testing.T) {
	t.Parallel()
	for status, fix := range map[int]string{401: "token in headers", 405: "SSE transport", 502: "own log", 200: "streamable HTTP"} {
		s := newSite(t, false)
		s.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		b := start(t, s.config())
		sim.Await(t, "an error", func() bool { return b.Health()[0].Error != "" })
		contains(t, b.Health()[0].Error, fix)
		if strings.Contains(b.log.String(), "private-path") {
			t.Errorf("the log has the address: %s", b.log)
		}
	}
}

func TestAStreamThatNeverOpensIsDoneWithout(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	s.before(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
		}
		return r.Method == http.MethodGet
	})
	b := start(t, s.config(), func(d *timing) { d.poll = 100 * time.Millisecond })
	b.awaitUp()
	s.add("late", true, says("found"))
	sim.Await(t, "the new tool", func() bool { return b.Health()[0].Tools == 9 })
}
