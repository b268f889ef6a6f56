package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"bobbin/internal/chat"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// idle is an agent that stores events and does no more. Tests of whole turns are in cmd/bot.
type idle struct {
	chat.Inbox
	state   chat.ReceiptState
	failure error
	events  []chat.Event
}

func (a *idle) Submit(e chat.Event, done func(error)) {
	a.events = append(a.events, e)
	done(a.failure)
}

func (a *idle) Receipt(context.Context, chat.Thread, chat.MessageID) (chat.Receipt, error) {
	return chat.Receipt{State: a.state}, nil
}

func listening(t *testing.T, a *idle) *Platform {
	p := New()
	var running sync.WaitGroup
	running.Go(func() { _ = p.Listen(t.Context(), a, nil) })
	t.Cleanup(running.Wait)
	return p
}

func request(route, body string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequest(method, "/threads/"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer secret")
	return r
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestABadRequestIsRefusedWithItsFix(t *testing.T) {
	a := &idle{}
	api := listening(t, a).API("secret", a)
	for _, c := range []struct {
		route, body string
		status      int
		fix         string
	}{
		{"GET a/messages", "", 404, "POST to"},
		{"POST a%2Fb/messages", `{"text":"q"}`, 400, "letters"},
		{"POST " + strings.Repeat("a", 65) + "/stop", "", 400, "1 to 64"},
		{"POST a/messages", "q", 400, "JSON"},
		{"POST a/messages", `{"txet":"q"}`, 400, "no other fields"},
		{"POST a/messages", `{"text":"q"} {}`, 400, "JSON"},
		{"POST a/messages", `{"text":" "}`, 400, "empty"},
		{"POST a/messages", `{"text":"q","id":"a:b"}`, 400, "an id is"},
		{"POST a/messages", strings.Repeat(" ", maxBody+1), 413, "shorten"},
		{"POST a/press", `{}`, 400, "copy"},
		{"POST a/press", `{"action":"other","value":"/console/a/ID"}`, 400, "copy"},
		{"POST a/press", `{"action":"approve","value":"ID"}`, 409, "no longer open"},
	} {
		w := serve(api, request(c.route, c.body))
		var got problem
		if err := json.Unmarshal(w.Body.Bytes(), &got); err != nil || w.Code != c.status || !strings.Contains(got.Text, c.fix) {
			t.Errorf("%s %.40s gave %d %s", c.route, c.body, w.Code, w.Body)
		}
	}
	if len(a.events) > 0 {
		t.Errorf("submitted %v", a.events)
	}
}

func TestOnlyTheTokenOpensTheAPI(t *testing.T) {
	for _, c := range [][2]string{{"secret", ""}, {"secret", "Bearer secre"}, {"secret", "Basic secret"}, {"", "Bearer "}, {"", ""}} {
		r := request("GET a/events", "")
		r.Header.Set("Authorization", c[1])
		if w := serve(New().API(c[0], &idle{}), r); w.Code != http.StatusUnauthorized {
			t.Errorf("%q gave %d", c, w.Code)
		}
	}
}

func TestTheChannelsShareNoThreadMessageOrRight(t *testing.T) {
	a := &idle{state: chat.Finished}
	p := listening(t, a)
	for _, h := range []http.Handler{p.Console(a), p.API("secret", a)} {
		serve(h, request("POST a/messages", `{"text":"q","id":"1"}`))
	}
	if console, api := a.events[0], a.events[1]; console.Thread.Place() == api.Thread.Place() || console.ID == api.ID || !console.Author.Operator || api.Author.Operator {
		t.Errorf("got %+v", a.events)
	}
}

func TestNoRequestWaitsForEver(t *testing.T) {
	for name, c := range map[string]struct {
		agent  *idle
		status int
	}{
		"the turn never ends":    {&idle{state: chat.Underway}, 202},
		"the queue was full":     {&idle{state: chat.Unknown}, 429},
		"the store fails":        {&idle{failure: errors.New("/a/path")}, 503},
		"the agent never starts": {nil, 503},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := New()
			if c.agent != nil {
				p = listening(t, c.agent)
			}
			if w := serve(p.Console(c.agent), request("POST a/messages", `{"text":"q"}`)); w.Code != c.status || strings.Contains(w.Body.String(), "/a/path") {
				t.Errorf("when %s: %d %s", name, w.Code, w.Body)
			}
		})
	}
}

func TestADraftCostsItsOwnLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, w := &idle{}, httptest.NewRecorder()
		p := listening(t, a)
		ctx, leave := context.WithCancel(t.Context())
		var reading sync.WaitGroup
		reading.Go(func() { p.Console(a).ServeHTTP(w, request("GET a/events", "").WithContext(ctx)) })
		synctest.Wait()
		whole := strings.Repeat("word ", 20_000)
		p.hub.watch(Thread(ConsoleChannel, "a"), chat.Outlook{Turn: "1", Draft: "a try that is given up"})
		for end := 0; end <= len(whole); end += 5 {
			time.Sleep(time.Millisecond)
			p.hub.watch(Thread(ConsoleChannel, "a"), chat.Outlook{Turn: "1", Draft: whole[:end]})
			p.hub.watch(Thread(APIChannel, "a"), chat.Outlook{Turn: "2", Draft: "another channel's"})
		}
		time.Sleep(time.Second)
		leave()
		reading.Wait()

		var shown strings.Builder
		for _, event := range strings.Split(w.Body.String(), "event: draft\ndata: ")[1:] {
			var d draft
			if _ = json.NewDecoder(strings.NewReader(event)).Decode(&d); d.Reset {
				shown.Reset()
			}
			shown.WriteString(d.Text)
		}
		if shown.String() != whole || w.Body.Len() > 2*len(whole) || len(p.hub.clients) > 0 {
			t.Errorf("a draft of %d bytes came as %d in %d, and %d clients are left", len(whole), shown.Len(), w.Body.Len(), len(p.hub.clients))
		}
	})
}

func TestClientsThatReadNothingAreBoundedAndBlockNobody(t *testing.T) {
	h, thread := newHub(), Thread(APIChannel, "a")
	slow, _, _ := h.join(thread)
	for range 10 * maxBacklog {
		h.post(thread, chat.Message{Kind: chat.Answer})
	}
	if changes, lost := slow.take(); len(changes) != maxBacklog || !lost {
		t.Errorf("kept %d changes; lost is %v", len(changes), lost)
	}
	for range maxClients - 1 {
		_, _, _ = h.join(thread)
	}
	if _, _, err := h.join(thread); err == nil {
		t.Error("one client too many was let in")
	}
	if _, _, err := h.join(Thread(ConsoleChannel, "a")); err != nil {
		t.Error("the API's clients keep out the console's")
	}
}
