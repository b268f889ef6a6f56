package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"bobbin/internal/sim"
)

const mebibyte = 1 << 20

// daemon is the real binary with both platforms, the API and the console, and no limits on people.
// Being a process of its own, it can be measured apart from the simulators.
type daemon struct {
	*visitor
	binary string
	sides  []*bot // a view of it from each platform
	pid    int
	stdin  string // of the commands that it spawns
}

func newDaemon(t testing.TB, binary string) *daemon {
	b := newBot(t, "slack")
	other := *b
	other.Platform = platforms["discord"](t)
	b.tables["discord"] = other.Config()
	b.tables["console"] = fmt.Sprintf("listen = \"127.0.0.1:0\"\napi_token = %q", callerToken)
	b.tables["limits"] = "user_turns_per_minute = 100000000\nuser_daily_tokens = 100000000000\ndaily_tokens = 100000000000"
	jar, _ := cookiejar.New(nil)
	transport := &http.Transport{MaxIdleConnsPerHost: 1000}
	t.Cleanup(transport.CloseIdleConnections)
	return &daemon{visitor: &visitor{bot: b, client: http.Client{Jar: jar, Transport: transport}}, binary: binary, sides: []*bot{b, &other}}
}

// spawn starts a command of the binary, with the daemon's config. It dies with the test.
func (d *daemon) spawn(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.t.Context(), d.binary, d.process(args...).args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = []string{}, d.log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Stdin, cmd.Stdout = strings.NewReader(d.stdin), d.log
	sim.Must(d.t, cmd.Start())
	return cmd
}

// start returns once the bot is ready, and logs in.
func (d *daemon) start() {
	seen := len(d.log.String())
	cmd := d.spawn()
	d.pid, d.stop = cmd.Process.Pid, sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // the test's end may have killed it
		_ = cmd.Wait()
	})
	d.await("the platforms", func() bool { return strings.Count(d.log.String()[seen:], "connected to ") >= len(d.sides) })
	d.url = firstMatch(d.t, `address=(http\S+)`, d.log.String()[seen:])
	d.logIn()
}

// request sends a message through the API, and returns the reply. Any goroutine may call it.
func (d *daemon) request(ctx context.Context, thread, route, body string) (r apiReply, _ error) {
	request, err := http.NewRequestWithContext(ctx, "POST", d.url+"/api/threads/"+thread+"/"+route, strings.NewReader(body))
	if err != nil {
		return r, err
	}
	request.Header.Set("Authorization", "Bearer "+callerToken)
	response, err := d.client.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if r.Status = response.StatusCode; err != nil {
		return r, err
	}
	return r, json.Unmarshal(data, &r)
}

// gauges returns what /metrics says, by name.
func (d *daemon) gauges() map[string]float64 {
	return figures(d.page("/metrics"))
}

// figures reads the lines of a text that begin with a name and a number.
func figures(text string) map[string]float64 {
	found := map[string]float64{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 {
			found[words[0]], _ = strconv.ParseFloat(words[1], 64)
		}
	}
	return found
}

// anonymous returns a process's resident memory in MiB, less what is mapped from files.
func anonymous(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has ended has none
	return figures(string(status))["RssAnon:"] / 1024
}

// processorTime returns how much the bot has used.
func (d *daemon) processorTime() time.Duration {
	var used unix.Timespec
	sim.Must(d.t, unix.ClockGettime(int32(^d.pid<<3|2), &used)) // as clock_getcpuclockid makes it
	return time.Duration(used.Nano())
}
