//go:build unix

package main

import (
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
	"bobbin/internal/sim/slacksim"
	"bobbin/memory/postgres"
)

const (
	pastLease     = 12 * time.Second
	takeoverLimit = 15 * time.Second
)

// fleet is a bot whose nodes are real processes.
type fleet struct {
	*bot
	binary, database string
}

func buildBot(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "bot")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

func newFleet(t testing.TB, binary, platform string) *fleet {
	f := &fleet{newBot(t, platform), binary, pgsim.Database(t)}
	f.tables["store"] = fmt.Sprintf("url = %q", f.database)
	f.tables["limits"] = "user_turns_per_minute = 100000\nuser_daily_tokens = 1000000000\ndaily_tokens = 1000000000"
	return f
}

// spawn starts nodes together, and returns a way to signal each once all are connected.
func (f *fleet) spawn(count int) (nodes []func(syscall.Signal)) {
	args, connected := f.process().args, func() int { return strings.Count(f.log.String(), "connected to ") }
	before := connected()
	for range count {
		cmd := exec.CommandContext(f.t.Context(), f.binary, args...)
		cmd.Env, cmd.Stderr = []string{}, f.log
		sim.Must(f.t, cmd.Start())
		f.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
		nodes = append(nodes, func(s syscall.Signal) { sim.Must(f.t, cmd.Process.Signal(s)) })
	}
	f.await("the nodes to connect", func() bool { return connected() >= before+count })
	return nodes
}

// awaitRest waits until no thread has work left.
func (f *fleet) awaitRest() {
	db, err := postgres.Open(f.t.Context(), f.database, slog.New(slog.DiscardHandler))
	sim.Must(f.t, err)
	defer func() { sim.Must(f.t, db.Close()) }()
	f.await("every thread to be finished", func() bool {
		threads, err := db.Unfinished(f.t.Context())
		return err == nil && len(threads) == 0
	})
}

func TestRealProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes most of a minute")
	}
	pgsim.Database(t) // skips before the build
	binary := buildBot(t)
	for name, scenario := range map[string]func(*testing.T, *fleet){
		"a thousand questions outlast three faults": thousandQuestions,
		"a dead node's turn is taken over":          takeover,
		"a late answer is deleted":                  latePost("Re: question"),
		"a late thinking message is deleted":        latePost("💭"),
	} {
		for platform := range platforms {
			t.Run(name+"/"+platform, func(t *testing.T) {
				t.Parallel()
				scenario(t, newFleet(t, binary, platform))
			})
		}
	}
	for name, scenario := range map[string]func(*testing.T, *fleet){
		"a dead node's message is not overtaken":   lostWith(syscall.SIGKILL),
		"a frozen node's message is not overtaken": lostWith(syscall.SIGSTOP),
		"a deaf node's message is not overtaken":   lostWith(0),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newFleet(t, binary, "slack")) // on Discord every node hears every message
		})
	}
}

func takeover(t *testing.T, f *fleet) {
	f.model.Script(hang)
	first := f.spawn(1)[0]
	q := f.ask(1, "question")
	f.awaitButton("Stop")
	f.spawn(1)
	f.model.Script(echo)
	first(syscall.SIGKILL)
	killed := time.Now()
	took := f.awaitShown("Re: question").Created.Sub(killed)
	if t.Logf("answered %.1f s after the kill", took.Seconds()); took > takeoverLimit {
		t.Errorf("that is over %s", takeoverLimit)
	}
	f.expect(q, "Re: question")
}

// lostWith signals a node, loses a message with it, and asks again in that thread before the other can have noticed.
func lostWith(signal syscall.Signal) func(*testing.T, *fleet) {
	return func(_ *testing.T, f *fleet) {
		doomed := f.spawn(1)[0]
		f.spawn(1)
		q := f.ask(1, "question")
		f.expect(q, "Re: question")
		time.Sleep(2500 * time.Millisecond) // until the second has caught up, and each has counted the other
		f.stallSweeps()
		f.Platform.(*slacksim.Server).Favour(1)
		doomed(signal)
		f.Say(sim.Post{In: &q, Person: 2, Text: "first", Mention: true, Unheard: true})
		f.askIn(q, 3, "second")
		f.expect(q, "Re: question", "Re: first", "Re: second")
	}
}

// latePost freezes a node while a post of its is on the way, and lets that land once another has answered.
func latePost(text string) func(*testing.T, *fleet) {
	return func(_ *testing.T, f *fleet) {
		var held atomic.Bool
		landing := make(chan struct{})
		land := sync.OnceFunc(func() { close(landing) })
		defer land()
		f.Record().Inject(func(w sim.Write) sim.Fault {
			if w.Verb == sim.Create && strings.Contains(w.Text, text) && !held.Swap(true) {
				<-landing
			}
			return sim.None
		})
		if text != "Re: question" {
			f.model.Script(hang)
		}
		sleeper := f.spawn(1)[0]
		q := f.ask(1, "question")
		f.await("the post", held.Load)
		sleeper(syscall.SIGSTOP)
		f.model.Script(echo)
		f.spawn(1)
		f.expect(q, "Re: question")
		f.awaitRest() // or the new owner, still looking for a thinking message, may find it and delete it first
		land()
		f.settle()
		sleeper(syscall.SIGCONT)
		f.expect(q, "Re: question")
		if f.Name() == "slack" { // Discord's nonce may have made the two one
			f.await("the deletion", func() bool { return f.logged("deleted a post") })
		}
		time.Sleep(3 * time.Second) // in which it must not delete the other copy too
		f.expect(q, "Re: question")
	}
}
