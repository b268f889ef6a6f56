// Package browser drives a headless Chromium for tests, over the DevTools protocol.
package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"bobbin/internal/sim"
)

// Tab is the one tab of a browser that lasts as long as its test. Any failure ends the test.
type Tab struct {
	t       testing.TB
	socket  *websocket.Conn
	session string
	calls   int
	// Complaints holds the page's uncaught exceptions, and what its content security policy refused.
	Complaints []string
}

type params = map[string]any

// New starts a browser. It skips the test if there is none, unless CI is "true".
func New(t testing.TB) *Tab {
	t.Helper()
	dir, err := os.MkdirTemp("", "bobbin-chromium-") //nolint:usetesting // its helpers may write there for a moment after it ends
	tab := &Tab{t: t}
	tab.must(err)
	t.Cleanup(func() { sim.Await(t, "the profile to go", func() bool { return os.RemoveAll(dir) == nil }) })
	command := exec.Command(program(t), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--no-proxy-server", "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-port=0", "--user-data-dir="+dir, "about:blank")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	tab.must(command.Start())
	t.Cleanup(func() {
		_ = command.Process.Signal(os.Interrupt)
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
	})
	tab.attach(dir)
	return tab
}

func program(t testing.TB) string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const reason = "there is no chromium on PATH, and CHROMIUM names none"
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
	return ""
}

func (b *Tab) attach(dir string) {
	var address []string
	sim.Await(b.t, "Chromium to listen", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "DevToolsActivePort"))
		address = strings.Fields(string(text))
		return len(address) == 2
	})
	var err error
	b.socket, _, err = new(websocket.Dialer).Dial("ws://127.0.0.1:"+address[0]+address[1], nil) //nolint:bodyclose // the socket owns it
	b.must(err)
	b.t.Cleanup(func() { _ = b.socket.Close() })
	var got struct{ TargetID, SessionID string }
	b.must(b.call("Target.createTarget", params{"url": "about:blank"}, &got))
	b.must(b.call("Target.attachToTarget", params{"targetId": got.TargetID, "flatten": true}, &got))
	b.session = got.SessionID
	b.do("Runtime.enable", nil)
	b.do("Log.enable", nil)
	b.do("Emulation.setFocusEmulationEnabled", params{"enabled": true})
}

func (b *Tab) call(method string, p params, result any) error {
	b.t.Helper()
	b.calls++
	request := params{"id": b.calls, "method": method, "params": p}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	b.must(b.socket.SetReadDeadline(time.Now().Add(time.Minute)))
	b.must(b.socket.WriteJSON(request))
	for {
		var m struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		switch b.must(b.socket.ReadJSON(&m)); {
		case m.ID == b.calls && m.Error != nil:
			return fmt.Errorf("%s: %s", method, m.Error)
		case m.ID == b.calls:
			return json.Unmarshal(m.Result, result)
		case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && strings.Contains(string(m.Params), `"source":"security"`):
			b.Complaints = append(b.Complaints, string(m.Params))
		}
	}
}

func (b *Tab) do(method string, p params) {
	b.t.Helper()
	b.must(b.call(method, p, &struct{}{}))
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Eval returns the value of an expression as a string, or "" if it has none yet.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	var got struct {
		Result struct{ Value string }
	}
	_ = b.call("Runtime.evaluate", params{"expression": "String((" + expression + ") ?? '')"}, &got) // a page may be loading
	return got.Result.Value
}

// Await waits until an expression is true in a page that has loaded.
func (b *Tab) Await(expression string) {
	b.t.Helper()
	var done bool
	defer func() {
		if !done {
			b.t.Log("the page shows:\n", b.Eval("document.body.innerText"), b.Complaints)
		}
	}()
	sim.Await(b.t, expression, func() bool {
		done = b.Eval("document.readyState === 'complete' && !!("+expression+")") == "true"
		return done
	})
}

// See waits until the first element that matches a selector shows a text.
func (b *Tab) See(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// Open loads a page.
func (b *Tab) Open(url string) {
	b.t.Helper()
	b.Eval("window.left = true")
	b.do("Page.navigate", params{"url": url})
	b.Await("!window.left")
}

// Click waits for an element to be visible, and clicks it.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("(e => e.checkVisibility() && !e.click())(document.querySelector(%q))", selector))
}

// Enter types a text into whatever has the focus, and presses Enter.
func (b *Tab) Enter(text string) {
	b.t.Helper()
	b.Await("document.activeElement !== document.body")
	b.do("Input.insertText", params{"text": text})
	b.do("Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
}

// Emulate sets the size of the window, and a "light" or "dark" scheme.
func (b *Tab) Emulate(width, height int, scheme string) {
	b.t.Helper()
	b.do("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	b.do("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Screenshot writes a PNG of the window.
func (b *Tab) Screenshot(path string) {
	b.t.Helper()
	var got struct{ Data []byte }
	b.must(b.call("Page.captureScreenshot", nil, &got))
	b.must(os.WriteFile(path, got.Data, 0o600))
}
