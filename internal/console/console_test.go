package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"bobbin/adapters/web"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/docs"
	"bobbin/internal/journal"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
	"bobbin/internal/sim/pastsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/tools"
	"bobbin/tools/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newStore(t testing.TB) memory.Store {
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	sim.Must(t, err)
	t.Cleanup(func() { sim.Must(t, store.Close()) })
	return store
}

// service is a platform on which a message's link is its id.
type service struct{ chat.Service }

func (service) Traits() chat.Traits                                 { return chat.Traits{Name: "slack"} }
func (service) Connected() bool                                     { return true }
func (service) ChannelName(_ context.Context, t chat.Thread) string { return "team-" + t.Channel }
func (service) Link(chat.Thread, chat.MessageID) string             { return "" }
func (service) Locate(link string) (chat.MessageID, bool)           { return chat.MessageID(link), true }

// site is a console, and someone who has logged in to it.
type site struct {
	*Console
	handler http.Handler
	cookie  *http.Cookie
}

func newSite(t testing.TB, store memory.Store, cfg config.Console) site {
	log, same := slog.New(slog.DiscardHandler), func(text string) string { return text }
	registry, err := tools.NewRegistry(config.Tools{}, same, log)
	sim.Must(t, err)
	cfg.Listen = "127.0.0.1:0"
	c, err := Listen(Parts{
		Config: config.Config{Console: cfg}, Store: store, Live: journal.NewLive(), Platforms: []chat.Service{service{}}, Tools: registry,
		Servers: mcp.New(nil, registry, nil, log), Library: docs.New(nil, t.TempDir(), nil, nil, same, log), Redact: same, Log: log,
	})
	sim.Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.channels.run(ctx)
	}()
	t.Cleanup(func() {
		stop()
		<-done
		sim.Must(t, c.listener.Close())
	})
	session := newSession()
	sim.Must(t, c.sessions().add(t.Context(), session.secret()))
	return site{c, c.routes(), c.cookie(session, sessionLife)}
}

// get follows a link on one of the session's pages.
func (s site) get(link string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest("GET", s.URL()+strings.Replace(link, "./", s.cookie.Path, 1), nil), httptest.NewRecorder()
	r.AddCookie(s.cookie)
	s.handler.ServeHTTP(w, r)
	return w
}

func TestASecretExpiresAndIsThenDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, ring := t.Context(), keyring{newStore(t), "ring/", LinkLife}
		const secret = "first"
		sim.Must(t, ring.add(ctx, secret))
		time.Sleep(LinkLife - time.Second)
		before, _ := ring.holds(ctx, secret)
		time.Sleep(time.Second)
		after, _ := ring.holds(ctx, secret)
		sim.Must(t, ring.add(ctx, "second"))
		if kept, _ := ring.values.Scan(ctx, memory.Span{Prefix: "ring/"}); !before || after || len(kept) != 1 {
			t.Errorf("it held %v before its end and %v after, and %d are kept", before, after, len(kept))
		}
	})
}

func TestNoLinkLeavesTheSessionsHome(t *testing.T) {
	store := newStore(t)
	pastsim.Fill(t, store, pageSize+1)
	s, links := newSite(t, store, config.Console{}), regexp.MustCompile(`<(?:a|form) [^>]*(?:href|action)="([^"]*)"`)
	queue, seen := []string{"./threads/find", "./nowhere"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, found := range links.FindAllStringSubmatch(s.get(queue[0]).Body.String(), -1) {
			link, _, _ := strings.Cut(html.UnescapeString(found[1]), "#")
			if !strings.HasPrefix(link, "./") {
				t.Errorf("%s links to %q", queue[0], found[1])
			} else if !seen[link] {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
	if len(seen) < pageSize {
		t.Errorf("reached only %v", seen)
	}
}

func TestBehindAProxy(t *testing.T) {
	s := newSite(t, newStore(t), config.Console{URL: "https://bobbin.example", Notice: "A <b>notice</b>"})
	page := s.get("./threads")
	if page.Code != http.StatusOK || !s.cookie.Secure || !strings.Contains(page.Body.String(), "A &lt;b&gt;notice") {
		t.Errorf("status %d, cookie %v, page %s", page.Code, s.cookie, page.Body)
	}
	if code := s.get("/metrics").Code; code != http.StatusUnauthorized {
		t.Errorf("/metrics without a token: status %d", code)
	}
}

// fillable is a store on a disk that may be full.
type fillable struct {
	memory.Store
	full bool
}

func (f *fillable) Set(ctx context.Context, key, value string) error {
	if f.full {
		return errors.New("the disk is full")
	}
	return f.Store.Set(ctx, key, value)
}

func TestReadinessReturnsWithTheStore(t *testing.T) {
	s := newSite(t, newStore(t), config.Console{})
	s.Live.Wrote(errors.New("the disk was full"))
	if w := s.get("/readyz"); w.Code != http.StatusOK {
		t.Errorf("status %d: %s", w.Code, w.Body)
	}
}

// pipes is a listener whose connections are in memory.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestAPartialBodyLosesItsConnectionButAStreamGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, listener := newSite(t, newStore(t), config.Console{}), make(pipes)
		s.API = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, "cut off: ", pace.Sleep(r.Context(), 3*readTime))
		})
		server := s.server(t.Context())
		go func() { _ = server.Serve(listener) }()
		defer func() { sim.Must(t, server.Close()) }()
		send := func(route string, length int) string {
			client, served := net.Pipe()
			defer func() { sim.Must(t, client.Close()) }()
			listener <- served
			sim.Must(t, client.SetDeadline(time.Now().Add(4*readTime)))
			fmt.Fprintf(client, "%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"+
				"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\na=b", route, length)
			response, err := io.ReadAll(client)
			sim.Must(t, err)
			return string(response)
		}
		for _, route := range []string{"POST /login", "POST /logout", "GET /healthz"} {
			send(route, 100)
		}
		if got := send("POST /api/slow", 3); !strings.Contains(got, "cut off: <nil>") {
			t.Error(got)
		}
	})
}

func TestUsageHasABarForEachFigureOfEachChannel(t *testing.T) {
	store := newStore(t)
	for i, channel := range []string{web.ConsoleChannel, web.APIChannel} {
		turn := journal.Turn{Thread: web.Thread(channel, "a"), ID: chat.MessageID(channel), Ended: time.Now().UTC(), Outcome: journal.Answered, Waited: time.Second << i}
		turn.Usage.Cost = 4 - 3*i
		record, err := json.Marshal(turn)
		sim.Must(t, err)
		sim.Must(t, store.Set(t.Context(), turn.Key(), string(record)))
	}
	report, err := journal.Recent(t.Context(), store, 2)
	sim.Must(t, err)
	var got []string
	for _, s := range newSite(t, store, config.Console{}).byChannel(report).Shares {
		got = append(got, s.Name)
		for _, g := range s.Gauges {
			got = append(got, fmt.Sprint(g.Whole))
		}
	}
	if want := "API 100 25 100 0 Console 100 100 50 0"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAJobIsShownWithoutItsLeadIn(t *testing.T) {
	const text = "[A reminder is due.]\nStretch"
	job, typed := asWritten(memory.Entry{Text: text, Scheduled: true}), asWritten(memory.Entry{Text: text})
	if job.Text != "Stretch" || typed.Text != text {
		t.Errorf("a job shows as %q, and a person's words as %q", job.Text, typed.Text)
	}
}

func TestReadinessNamesPartsAndPagesGiveReasons(t *testing.T) {
	store := &fillable{Store: newStore(t)}
	s := newSite(t, store, config.Console{})
	store.full = true
	s.Live.Wrote(errors.New("the disk is full"))
	s.Live.Stopped("slack", errors.New("the token was revoked"))
	if w := s.get("/readyz"); w.Code != http.StatusServiceUnavailable || w.Body.String() != "not ready: store, slack\n" {
		t.Errorf("status %d: %s", w.Code, w.Body)
	}
	if page := s.get("./usage").Body.String(); !strings.Contains(page, "the disk is full") || !strings.Contains(page, "the token was revoked") {
		t.Error(page)
	}
}

func TestPagesReachEveryTurnOnce(t *testing.T) {
	store := newStore(t)
	pastsim.Fill(t, store, 2*pageSize+5)
	s, seen := newSite(t, store, config.Console{}), map[string]int{}
	for next := []string{"", "./threads"}; next != nil; {
		page := s.get(html.UnescapeString(next[1])).Body.String()
		for _, question := range regexp.MustCompile(`Question \d+`).FindAllString(page, -1) {
			seen[question]++
		}
		next = regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(page)
	}
	for n := range 2*pageSize + 5 {
		if times := seen[fmt.Sprintf("Question %017d", n)]; times != 1 {
			t.Errorf("question %d was listed %d times", n, times)
		}
	}
}

func TestOddAddressesAreNoErrors(t *testing.T) {
	s := newSite(t, newStore(t), config.Console{})
	for path, want := range map[string]int{
		"./threads?show=%22&before=zzz": 200, "./threads?show=disliked&before=%00": 200, "./usage?days=-1": 200, "./facts?skip=-5": 200,
		"./facts?skip=99": 200, "./threads/turn": 404, "./threads/turn?record=console/conversations": 404, "./threads/case": 404,
		"./chat?c=a/b": 404, "/static/nothing": 404, "/api/threads/a/events": 404,
	} {
		if got := s.get(path).Code; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
}

func TestProse(t *testing.T) {
	const opens = `" target="_blank" rel="noreferrer">`
	for text, want := range map[string]string{
		"**a** <b onclick=x>":             "<strong>a</strong> &lt;b onclick=x&gt;",
		"<script>\nx</script>":            "&lt;script&gt;<br>\nx&lt;/script&gt;",
		"![a](https://a.example/b.png)":   `<a href="https://a.example/b.png` + opens + "a</a>",
		`[a](https://a.example/?b="c)`:    `<a href="https://a.example/?b=%22c` + opens + "a</a>",
		"https://a.example":               `<a href="https://a.example` + opens + "https://a.example</a>",
		"[a](jav&#97;script:x)":           "a",
		"<javascript:x>":                  "javascript:x",
		"[a](/logout) [b](//a.example/c)": "a b",
	} {
		if got, err := newProse().render(text); err != nil || string(got) != "<p>"+want+"</p>\n" {
			t.Errorf("%q became %q, %v", text, got, err)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, pair := range [][2]string{
		{count(1234567), "1,234,567"}, {compact(999_999), "1M"}, {compact(12_345), "12.3k"}, {compact(2_500_000_000), "2.5B"},
		{cost(50), "<0.0001"}, {cost(1_500_000), "1.50"}, {took(3 * time.Hour), "3.0 h"},
		{gist(`{"b":2,"a":"x"}`), "x, 2"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}
