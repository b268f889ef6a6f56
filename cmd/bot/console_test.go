package main

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// visitor is someone who has come to the console.
type visitor struct {
	*bot
	client http.Client
	url    string
}

// startConsole starts the bot with its console on, and with a chat platform only if it has one.
func (b *bot) startConsole(settings ...string) *visitor {
	b.t.Helper()
	b.tables["console"] = "listen = \"127.0.0.1:0\"\n" + strings.Join(settings, "\n")
	if b.Platform != nil {
		b.start()
	} else {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		p := b.process()
		running.Go(func() { p.main(ctx) })
		b.stop = func() {
			cancel()
			running.Wait()
		}
	}
	b.await("the console's address", func() bool { return b.logged("address=") })
	jar, _ := cookiejar.New(nil)
	return &visitor{b, http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, firstMatch(b.t, `address=(http\S+)`, b.log.String())}
}

func firstMatch(t testing.TB, pattern, text string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("%s is not in %.3000q", pattern, text)
	}
	return found[1]
}

// loginPath returns the link that `bot console` prints, less the console's address.
func (v *visitor) loginPath() string {
	v.t.Helper()
	status, link, stderr := v.command(v.t.Context(), "", "console")
	if status != 0 {
		v.t.Fatal(stderr)
	}
	return firstMatch(v.t, `^`+v.url+`(/\S+)\n$`, link)
}

func (v *visitor) logIn() *visitor {
	v.t.Helper()
	v.expectStatus(http.StatusOK, "POST", v.loginPath(), "")
	return v
}

// storage names a cookie that no request carries, and that stands in for a browser's localStorage.
func storage() *url.URL { return &url.URL{Scheme: "http", Host: "storage.invalid"} }

// home returns the path of the pages of the latest session in the visitor's jar.
func (v *visitor) home() string {
	if kept := v.client.Jar.Cookies(storage()); len(kept) > 0 {
		return kept[0].Value
	}
	return "/"
}

// cookie returns the one that the visitor sends to the console's pages.
func (v *visitor) cookie() *http.Cookie {
	address, _ := url.Parse(v.url + v.home())
	return v.client.Jar.Cookies(address)[0]
}

var outsideHome = regexp.MustCompile(`^/(s/|login|api/|healthz|readyz|metrics)`)

// send returns a response's status, and its text free of HTML's escapes. headers are names and values.
func (v *visitor) send(method, path, body string, headers ...string) (int, string) {
	v.t.Helper()
	if !outsideHome.MatchString(path) {
		path = v.home() + strings.TrimLeft(path, "./")
	}
	r, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body))
	sim.Must(v.t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := v.client.Do(r)
	sim.Must(v.t, err)
	defer response.Body.Close()
	if redirect := response.Request.Response; redirect != nil && len(redirect.Cookies()) > 0 {
		v.client.Jar.SetCookies(storage(), []*http.Cookie{{Name: "home", Value: redirect.Cookies()[0].Path}})
	}
	text, err := io.ReadAll(response.Body)
	sim.Must(v.t, err)
	return response.StatusCode, html.UnescapeString(string(text))
}

func (v *visitor) expectStatus(want int, method, path, body string, headers ...string) string {
	v.t.Helper()
	status, text := v.send(method, path, body, headers...)
	if status != want {
		v.t.Errorf("%s %s %q: status %d, want %d: %.300q", method, path, headers, status, want, text)
	}
	return text
}

func (v *visitor) page(path string) string {
	v.t.Helper()
	return v.expectStatus(http.StatusOK, "GET", path, "")
}

// awaitPage waits until a page holds a text.
func (v *visitor) awaitPage(path, want string) (text string) {
	v.t.Helper()
	v.await(fmt.Sprintf("%s to show %q", path, want), func() bool {
		_, text = v.send("GET", path, "")
		return strings.Contains(text, want)
	})
	return text
}

// tracePath is where pasting a message's link leads.
func (v *visitor) tracePath(m sim.Message) string {
	link := "https://discord.com/channels/175928847299117063/" + m.Channel + "/" + m.ID
	if v.Name() == "slack" {
		link = "https://team.slack.com/archives/" + m.Channel + "/p" + strings.Replace(m.ID, ".", "", 1)
	}
	return "/threads/find?link=" + url.QueryEscape(link)
}

func TestConsoleNeedsALinkThatWorksOnce(t *testing.T) {
	t.Parallel()
	v := newBot(t, "").startConsole()
	for _, path := range []string{"/", "/chat", "/chat/model", "/chat/api/threads/a/events", "/threads", "/threads/open", "/usage", "/tools", "/facts", "/login?token=guess"} {
		contains(t, v.expectStatus(http.StatusUnauthorized, "GET", path, ""), "bot console")
		contains(t, v.expectStatus(http.StatusUnauthorized, "GET", "/s/guess"+path, ""), "bot console")
	}
	for _, home := range []string{"", "/s/guess"} {
		v.expectStatus(http.StatusUnauthorized, "POST", home+"/chat/api/threads/a/messages", `{"text":"hello"}`)
	}

	link := v.loginPath()
	v.page(link) // as a preview would
	v.expectStatus(http.StatusUnauthorized, "GET", "/chat", "")
	contains(t, v.expectStatus(http.StatusOK, "POST", link, ""), "Start a thread")
	contains(t, v.expectStatus(http.StatusUnauthorized, "POST", link, ""), "has been used")
	v.expectStatus(http.StatusNotFound, "GET", "/nowhere", "")

	earlier := v.home()
	cookie := v.logIn().cookie()
	v.send("POST", "/logout", "")
	v.expectStatus(http.StatusUnauthorized, "GET", earlier+"chat", "")
	v.expectStatus(http.StatusUnauthorized, "GET", "/chat", "", "Cookie", cookie.String())
	v.expectRequests(0)
	lacks(t, v.log.String()+v.storeFile(), "token=", strings.TrimPrefix(link, "/login?token="), cookie.Value, path.Base(v.home()))
}

func TestConsoleTakesNeitherHalfOfASessionAlone(t *testing.T) {
	t.Parallel()
	v := newBot(t, "").startConsole().logIn()
	first, cookie := v.home(), v.cookie().String()
	second := v.logIn().home()
	v.client.Jar, _ = cookiejar.New(nil)
	v.expectStatus(http.StatusOK, "GET", first+"usage", "", "Cookie", cookie)
	v.expectStatus(http.StatusUnauthorized, "GET", first+"usage", "")
	for _, elsewhere := range []string{"/", "/usage", "/login", "/s/guess/usage", second + "usage"} {
		lacks(t, v.expectStatus(http.StatusUnauthorized, "GET", elsewhere, "", "Cookie", cookie), first)
	}
}

func TestConsoleRefusesOtherSites(t *testing.T) {
	t.Parallel()
	v := newBot(t, "").startConsole().logIn()
	const say, hello = "/chat/api/threads/a/messages", `{"text":"hello"}`
	v.expectStatus(http.StatusForbidden, "POST", say, hello, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	v.expectStatus(http.StatusForbidden, "POST", say, hello, "Origin", "http://127.0.0.1:1")
	v.expectStatus(http.StatusForbidden, "POST", "/logout", "", "Origin", "null")
	v.expectStatus(http.StatusForbidden, "GET", "/threads", "", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script")
	v.expectStatus(http.StatusOK, "GET", "/threads", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	v.expectStatus(http.StatusMisdirectedRequest, "GET", "/threads", "", "Host", "rebound.example")
	v.expectStatus(http.StatusUnauthorized, "GET", "/metrics", "", "Host", "rebound.example")
	for _, ofAProxy := range []string{"X-Forwarded-For", "X-Real-IP", "Forwarded"} {
		v.expectStatus(http.StatusUnauthorized, "GET", "/metrics", "", ofAProxy, "203.0.113.9")
	}
	v.expectStatus(http.StatusOK, "GET", "/healthz", "", "Host", "bobbin.internal")
	v.expectRequests(0)
}

func TestConsoleAndAPIDoNotShareCredentials(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef0123456789abcdef"
	v := newBot(t, "").startConsole(fmt.Sprintf("api_token = %q", token))
	v.expectStatus(http.StatusUnauthorized, "GET", "/threads", "", "Authorization", "Bearer "+token)
	v.expectStatus(http.StatusOK, "GET", "/metrics", "", "Host", "bobbin.internal", "Authorization", "Bearer "+token)
	contains(t, v.expectStatus(http.StatusOK, "POST", "/api/threads/a/messages", `{"text":"hello"}`, "Authorization", "Bearer "+token), "Re: hello")
	v.expectStatus(http.StatusUnauthorized, "POST", "/api/threads/a/messages", `{"text":"hello"}`, "Cookie", v.logIn().cookie().String())
}

func TestConsoleStartsWithoutAModelAndSaysWhy(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	status, _, stderr := b.command(t.Context(), "", "console")
	if contains(t, stderr, "console.listen"); status != 1 {
		t.Errorf("status %d", status)
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	b.tables["model"] = fmt.Sprintf("base_url = %q", closed.URL)
	contains(t, b.startConsole().logIn().page("/chat/model"), "base_url")
	b.stop()
	_, _, stderr = b.command(t.Context(), "", "console")
	contains(t, stderr, "no bot is running")
}

func TestConsoleExplainsEachMessage(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["model"] += "input_price = 1000\n"
		v := b.startConsole().logIn()
		b.model.Script(callThenEcho(call("calc", `{"expression":"6*7"}`), call("calc", `{"expression":"6*"}`)))
		question := b.ask(1, "What is the answer?")
		answer := b.awaitShown("Re: What")
		turn := v.awaitPage(v.tracePath(answer), "Re: What")
		contains(t, turn, "person1", "Let me check.", `{"expression":"6*7"}`, "42", "Open the message")
		contains(t, v.page(firstMatch(t, `href="(./threads/case[^"]+)"`, turn)), "What is the answer?", "42")

		v.awaitPage(v.tracePath(b.sayIn(question, 2, "I wonder too")), "It needed a mention")
		v.awaitPage(v.tracePath(b.Say(sim.Post{Person: 2, Text: "lunch?"})), "It did not mention the bot")
		contains(t, v.page(v.tracePath(b.Say(sim.Post{Person: 2, Text: "psst", Unheard: true}))), "no record")
		contains(t, v.page("/threads/find?link=nonsense"), "not a link")

		b.React(2, answer, "👎", true)
		v.awaitPage("/threads?show=disliked", "What is the answer?")
		contains(t, v.awaitPage("/usage", "<bdi>#"), "person1", "0 up, 1 down", "1 answered")
		contains(t, v.page("/tools"), "2 calls", "1 failed")
		metrics := v.page("/metrics")
		contains(t, metrics, fmt.Sprintf(`bobbin_turns_total{outcome="answered",platform=%q} 1`, b.Name()), `bobbin_tool_calls_total{result="failed",tool="calc"} 1`)
		lacks(t, metrics, b.UserID(1), "person1", question.Channel)

		b.model.Script(modelsim.InTurn(modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "Wrong key "+apiKey)))
		failure := v.awaitPage(v.tracePath(b.ask(1, "And now?")), "Cause:")
		contains(t, failure, "api_key")
		lacks(t, failure, apiKey)
		lacks(t, v.awaitPage("/threads?show=failed", "And now?"), "What is the answer?")

		b.model.Script(hang)
		running := b.ask(3, "Still there?")
		v.awaitPage(v.tracePath(running), "has not ended")
		contains(t, v.page("/threads/open"), "Still there?")
		b.askIn(running, 3, "stop")
		v.awaitPage("/threads?show=stopped", "stopped</span>")
		lacks(t, v.page("/threads/open"), "Still there?")

		b.command(t.Context(), "", "erase", "--yes", b.UserID(1))
		lacks(t, v.page("/threads")+v.page("/usage"), "person1", "What is the answer?")
	})
}

func TestConsoleKnowsADirectMessageWhileItsTurnRuns(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		v := b.startConsole().logIn()
		b.model.Script(hang)
		question := b.Say(sim.Post{Person: 1, Direct: true, Text: "Between us"})
		contains(t, v.awaitPage(v.tracePath(question), "has not ended"), "Direct messages", "Open the message")
		b.Say(sim.Post{Person: 1, Direct: true, Text: "stop"})
		b.awaitShown("Stopped")
	})
}

func TestConsoleCountsNoRatingFromThoseWhoAreDenied(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		b.tables["access"] = fmt.Sprintf("deny = [%q]", b.UserID(2))
		v := b.startConsole().logIn()
		b.ask(1, "Rate me")
		answer := b.awaitShown("Re: Rate me")
		v.awaitPage(v.tracePath(answer), "Re: Rate me")
		b.React(2, answer, "👎", true)
		b.React(3, answer, "👍", true)
		contains(t, v.awaitPage("/usage", "1 up"), "1 up, 0 down")
	})
}

func TestConsoleKeepsItsSessionsAndOpenTurnsThroughARestart(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.addWrite("deploy", "asker")
	b.model.Script(callThenEcho(call("deploy", `{"text":"v1"}`)))
	v := b.startConsole().logIn()
	question := b.ask(1, "Ship it.")
	b.awaitButton("Approve")
	b.stop()
	b.log = &output{}
	v.url = b.startConsole().url
	contains(t, v.awaitPage("/threads/open", "Ship it."), "awaiting approval")
	contains(t, v.page(v.tracePath(question)), "Waits until")
}

func TestConsoleSpellsOutWhatDoesNotShowInARequest(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.addWrite("deploy", "asker")
	b.model.Script(callThenEcho(call("deploy", "{\"text\":\"rm\u202e\ufe0f é\"}")))
	v := b.startConsole().logIn()
	v.expectStatus(http.StatusOK, "POST", "/chat/api/threads/a/messages", `{"text":"Ship it."}`)
	contains(t, v.page("/chat?c=a"), `rm\u202e\ufe0f é`)
}

func TestConsoleDeletesAFact(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	v := b.startConsole().logIn()
	b.model.Script(callThenEcho(call("remember", `{"fact":"We deploy on Tuesdays."}`)))
	b.ask(1, "Remember that we deploy on Tuesdays.")
	page := v.awaitPage("/facts?q=tuesday", "We deploy on Tuesdays.")
	contains(t, v.page("/facts?q=friday"), "No fact matches")
	form := url.Values{"place": {firstMatch(t, `name="place" value="(.*?)"`, page)}, "id": {firstMatch(t, `name="id" value="(.*?)"`, page)}}
	contains(t, v.expectStatus(http.StatusOK, "POST", "/facts/delete", form.Encode()), "Nothing remembered yet")
}

func TestReadinessFollowsTheSocket(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		v := b.startConsole()
		v.awaitPage("/readyz", "ok\n")
		contains(t, v.page("/metrics"), fmt.Sprintf(`bobbin_ready{part=%q} 1`, b.Name()), `bobbin_ready{part="store"} 1`)
		b.await("the bot to be unready", func() bool {
			b.Drop()
			status, text := v.send("GET", "/readyz", "")
			return status == http.StatusServiceUnavailable && text == "not ready: "+b.Name()+"\n"
		})
		contains(t, v.page("/healthz"), "ok")
	})
}
