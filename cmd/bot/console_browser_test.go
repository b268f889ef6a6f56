package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"bobbin/internal/console/browser"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/weathersim"
)

const hostileText = "<img src=/x onerror=alert(1)> <script>alert(1)</script> ![a](/x) [b](javascript:alert(1))"

// browse logs in by keyboard, in a real browser, and returns what looks at the page that is open:
// in both schemes and at two widths, saving pictures in the folder that SCREENSHOTS names.
func (v *visitor) browse() (*browser.Tab, func(name string)) {
	tab := browser.New(v.t)
	look := func(name string) {
		for _, size := range [][2]int{{360, 740}, {1100, 660}} {
			for _, scheme := range []string{"dark", "light"} {
				tab.Emulate(size[0], size[1], scheme)
				if tab.Eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
					v.t.Errorf("the page %s is wider than %d pixels", name, size[0])
				}
				if dir := os.Getenv("SCREENSHOTS"); dir != "" {
					tab.Screenshot(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme)))
				}
			}
		}
		if len(tab.Complaints) > 0 {
			v.t.Fatalf("by the page %s, the browser had complained: %s", name, tab.Complaints)
		}
	}
	tab.Open(v.url + "/usage")
	look("locked")
	tab.Open(v.url + v.loginPath())
	look("login")
	tab.Enter("")
	tab.See("aside", "New conversation")
	return tab, look
}

// compareCities answers the two-city question, and stalls halfway through the answer until released.
func compareCities(release <-chan struct{}) func(modelsim.Request) modelsim.Reply {
	return modelsim.InTurn(
		modelsim.Reply{Text: "I need both temperatures first.", Calls: []modelsim.Call{call("get_weather", `{"city":"Beijing"}`), call("get_weather", `{"city":"Shanghai"}`)}},
		modelsim.Reply{Text: "Now the difference.", Calls: []modelsim.Call{call("calc", `{"expression":"25 - 21"}`)}},
		modelsim.Reply{Stall: true, Until: release, Text: "**Shanghai** is warmer right now, by **4 °C**.\n\n| City | Temperature |\n|---|--:|\n| Shanghai | 25 °C |\n| Beijing | 21 °C |"},
	)
}

func TestConsoleSaysWhatToSetWithoutAModel(t *testing.T) {
	t.Parallel()
	b, closed := newBot(t, ""), httptest.NewServer(nil)
	closed.Close()
	b.tables["model"] = fmt.Sprintf("base_url = %q", closed.URL)
	tab, look := b.startConsole().browse()
	tab.Await("document.querySelector('#model').checkVisibility()")
	tab.See("#model .cause", "base_url")
	look("no-model")
}

func TestConsoleTellsAnotherPortNothing(t *testing.T) {
	t.Parallel()
	v, heard := newBot(t, "").startConsole(), &output{}
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(heard, r.URL, r.Header)
		fmt.Fprint(w, "<!doctype html><main>Next door</main>")
	}))
	t.Cleanup(neighbour.Close)
	tab, _ := v.browse()
	home := strings.TrimSuffix(tab.Eval("location.pathname"), "chat")

	tab.Eval(fmt.Sprintf("location.href = %q", neighbour.URL+"/from-a-page")) // with whatever Referer the console allows
	tab.See("main", "Next door")
	fmt.Fprintln(heard, tab.Eval("JSON.stringify([document.referrer, document.cookie, localStorage, name, navigation.entries().map(e => e.url)])"))
	for _, page := range []string{"/", "/chat", "/login", "/s/", "/s/guess/chat"} {
		tab.Open(neighbour.URL + page)
	}
	contains(t, heard.String(), "/from-a-page", "/s/guess/chat")
	lacks(t, heard.String(), "Cookie:", path.Base(home))

	tab.Open(neighbour.URL + home) // only the secrecy of this path keeps the cookie back
	contains(t, heard.String(), "Cookie:")
}

func TestConsoleBookmarksOutlastTheirSession(t *testing.T) {
	t.Parallel()
	v := newBot(t, "").startConsole()
	tab, _ := v.browse()
	bookmark := strings.TrimSuffix(tab.Eval("location.href"), "chat") + "usage?days=7"
	tab.Click(".top button")
	tab.See("main", "bot console")
	tab.Open(bookmark)
	tab.See("main", "bot console")

	link := v.url + v.loginPath()
	tab.Open(link)
	tab.Enter("")
	tab.See("aside", "New conversation")
	for _, address := range []string{bookmark, v.url + "/usage?days=7"} {
		tab.Open(address)
		tab.See(".chips [aria-current]", "7 days")
	}
	for _, address := range []string{v.url, link} {
		tab.Open(address)
		tab.See("aside", "New conversation")
	}
	tab.Eval("window.stayed = true")
	tab.Enter("hello")
	tab.See(".answer", "Re: hello")
	tab.Eval("document.querySelector('.skip').click()")
	tab.Await("location.hash === '#main' && window.stayed")
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.tables["tools.weather"] = weathersim.New(t).Config()
	b.tables["model"] += "input_price = 2\noutput_price = 8\n"
	written := b.addWrite("deploy", "group:on-call")
	v := b.startConsole()
	tab, look := v.browse()
	look("welcome")
	home := strings.TrimSuffix(tab.Eval("location.href"), "/chat")

	b.model.Script(callThenEcho(call("deploy", `{"text":"v1.4.2"}`)))
	tab.Enter("Deploy v1.4.2, please.")
	tab.See(".request", "v1.4.2")
	tab.Open(tab.Eval("location.href"))
	look("approval")
	tab.Click("[data-action=approve]")
	if tab.See(".answer", "Re: Deploy"); written.String() != `{"text":"v1.4.2"}`+"\n" {
		t.Errorf("the write was sent %q", written)
	}
	tab.Await("!document.querySelector('.request, .notice, .draft')")
	approved := tab.Eval("document.querySelector('.answer > a').href")

	b.model.Script(hang)
	tab.Enter("Think for ever.")
	tab.Click("#stop")
	tab.See(".notice", "Stopped")
	tab.Await("document.querySelector('#stop').hidden && document.querySelectorAll('.notice').length === 1")
	tab.Enter("help")
	tab.See("#extra", "reset")
	look("notices")

	release := make(chan struct{})
	b.model.Script(compareCities(release))
	tab.Open(home + "/chat")
	tab.Click("[data-say]")
	tab.See(".draft", "**Shanghai**")
	tab.Open(tab.Eval("location.href"))
	tab.See("#live", "I need both temperatures first.")
	tab.See(".draft", "**Shanghai**")
	look("running")
	close(release)
	tab.See(".answer strong", "Shanghai")
	tab.See("#earlier", "Deploy v1.4.2")
	tab.Await("document.querySelectorAll('.action.done').length === 3 && !document.querySelector('.draft')")
	look("chat")
	tab.Click(".answer > a")
	tab.See(".timeline", "Now the difference.")
	look("turn")
	tab.Open(approved)
	tab.See(".call", "Approved by Operator")
	look("approved")

	b.model.Script(callThenEcho(call("remember", `{"fact":"We deploy on Tuesdays, never on a Friday."}`)))
	b.ask(1, "Remember that we deploy on Tuesdays, never on a Friday.")
	b.React(2, b.awaitShown("Re: Remember"), "👍", true)
	for _, path := range []string{"/threads", "/threads/open", "/threads/find?link=1700000000.000100", "/usage", "/tools", "/nowhere", "/facts"} {
		tab.Open(home + path)
		look(filepath.Base(strings.Split(path, "?")[0]))
	}
	tab.Click(".confirm summary")
	tab.Click(".confirm button")
	tab.See("main", "Nothing remembered yet")

	b.model.Script(callThenEcho(call("calc", fmt.Sprintf(`{"expression":%q}`, hostileText))))
	tab.Open(home + "/chat")
	tab.Enter(hostileText)
	tab.See(".answer", "<script>alert(1)</script>")
	for _, page := range []string{tab.Eval("location.href"), tab.Eval("document.querySelector('.answer > a').href"), home + "/threads"} {
		tab.Open(page)
		tab.See("main", "<script>alert(1)</script>")
		tab.Await(`!document.querySelector("main img, main script, a[href^=javascript]")`)
	}
	look("hostile")
	tab.Click(".top button")
	tab.See("main", "bot console")
}
