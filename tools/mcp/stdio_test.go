package mcp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/sim"
)

func TestAwkwardServersAreConnectedAtTheFirstTry(t *testing.T) {
	t.Parallel()
	for _, manner := range []string{"behaves", "ignores discover", "dies of discover", "is slow", "chatters"} {
		t.Run(manner, func(t *testing.T) {
			t.Parallel()
			b := start(t, stdio(t, manner), func(d *timing) { d.discover = 500 * time.Millisecond })
			b.awaitUp()
			b.want("s_echo", `{"id":12345678901234567890}`, `{"id":12345678901234567890}`)
			if log := b.log.String(); strings.Contains(log, "is down") || strings.Count(log, "\n") > loggedLines+5 {
				t.Errorf("the log is %d lines long and begins %.500s", strings.Count(log, "\n"), log)
			}
		})
	}
}

func TestABrokenServerCostsOnlyItsOwnTools(t *testing.T) {
	t.Parallel()
	fails := stdio(t, "fails")
	fails.Env["KEY"] = "sk-0123456789"
	b := startAll(t, map[string]config.MCPServer{
		"absent": {Command: filepath.Join(t.TempDir(), "nothing")},
		"fails":  fails, "hangs": stdio(t, "hangs"), "works": stdio(t, "behaves"),
	})
	b.Ready(t.Context())
	sim.Await(t, "two servers", func() bool { return b.Health()[1].Error != "" && b.Health()[3].Connected })
	b.want("works_echo", `{}`, `{}`)
	health := b.Health()
	contains(t, health[0].Error, "could not be started", "correct command")
	contains(t, health[1].Error, "exit status 3", "the key [redacted] is not valid")
	if health[2] != (Health{Name: "hangs"}) || health[3] != (Health{Name: "works", Connected: true, Tools: 8}) {
		t.Errorf("health is %+v", health)
	}
}

func TestAServerThatHangsAtTheStartIsGivenUp(t *testing.T) {
	t.Parallel()
	b := start(t, stdio(t, "hangs"), func(d *timing) { d.start = 50 * time.Millisecond })
	sim.Await(t, "an error", func() bool { return b.Health()[0].Error != "" })
	contains(t, b.Health()[0].Error, "did not answer in time")
}

func TestAChildGetsNoneOfOurSecrets(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-secret")
	t.Setenv("https_proxy", "http://me:secret@proxy.test")
	t.Setenv("LC_TIME", "C")
	cfg := stdio(t, "behaves")
	cfg.Env["HOME"] = "/elsewhere"
	b := start(t, cfg)
	b.awaitUp()
	got := b.call(t.Context(), "s_env", "").Text
	env := strings.Split(got, "\n")
	for _, want := range []string{"LC_TIME=C", "HOME=/elsewhere"} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is missing", want)
		}
	}
	if strings.Contains(got, "secret") {
		t.Errorf("the child has %s", got)
	}
}

func TestACallInFlightWhenTheProcessDies(t *testing.T) {
	t.Parallel()
	for tool, want := range midCall {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			cfg := stdio(t, "behaves")
			b := start(t, cfg)
			b.awaitUp()
			child := b.process()
			b.interrupt(tool, cfg.Args[2], func() { _ = child.Kill() }, want)
			if b.process().Pid == child.Pid {
				t.Error("the server was not restarted")
			}
		})
	}
}

func TestAnOversizedReplyFailsTheCall(t *testing.T) {
	t.Parallel()
	b := start(t, stdio(t, "floods"))
	b.awaitUp()
	contains(t, b.call(t.Context(), "s_save", "").Text, "over 16 MiB")
	b.want("s_echo", `{}`, `{}`)
}

func TestAStoppedCallLeavesTheServerRunning(t *testing.T) {
	t.Parallel()
	cfg := stdio(t, "behaves")
	b := start(t, cfg)
	b.awaitUp()
	before := b.process()
	ctx, stop := context.WithCancel(t.Context())
	b.during(ctx, "s_slow_read", cfg.Args[2], stop)
	if b.process().Pid != before.Pid {
		t.Error("the server was restarted")
	}
}

func (b *bench) process() *os.Process {
	b.t.Helper()
	return findProcess(b.t, b.call(b.t.Context(), "s_pid", "").Text)
}
