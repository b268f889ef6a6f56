//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/pgsim"
)

const (
	pastLease     = 12 * time.Second
	takeoverLimit = 15 * time.Second
)

// fleet is a bot whose nodes are real processes.
type fleet struct {
	*bot
	binary string
	db     *pgsim.Server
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
	db := pgsim.Start(t)
	f := &fleet{newBot(t, platform), binary, db}
	f.tables["store"] = fmt.Sprintf("url = %q", db.URL())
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
		must(f.t, cmd.Start())
		f.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
		nodes = append(nodes, func(s syscall.Signal) { must(f.t, cmd.Process.Signal(s)) })
	}
	f.await("the nodes to connect", func() bool { return connected() >= before+count })
	return nodes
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

// latePost freezes a node while a post of its is on the way, and lets that land once another has answered.
func latePost(text string) func(*testing.T, *fleet) {
	return func(t *testing.T, f *fleet) {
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
		land()
		f.settle()
		sleeper(syscall.SIGCONT)
		f.expect(q, "Re: question")
		time.Sleep(3 * time.Second) // in which it must not delete the other copy too
		f.expect(q, "Re: question")
	}
}

const (
	threadCount, threadLength = 250, 4
	writeEvery                = 10 // threads, whose last question asks for a write
)

var questionName = regexp.MustCompile(`q(\d+)-(\d+)`)

// crowd asks the thousand questions. Each follows as soon as the model has been sent the one before,
// mostly while that is still running, and comes from another person so that it has a turn of its own.
type crowd struct {
	*fleet
	roots   [threadCount]sim.Message
	asked   [threadCount]int
	heard   [threadCount]atomic.Int32
	pressed map[string]time.Time
}

func (c *crowd) reply(r modelsim.Request) modelsim.Reply {
	var thread, n int
	names := questionName.FindAllString(r.LastUserText(), -1)
	name := names[len(names)-1]
	_, _ = fmt.Sscanf(name, "q%d-%d", &thread, &n)
	c.heard[thread].CompareAndSwap(int32(n), int32(n+1))
	if n == threadLength-1 && thread%writeEvery == 0 && len(r.Results()) == 0 {
		return modelsim.Reply{Calls: []modelsim.Call{call("deploy", fmt.Sprintf(`{"text":%q}`, name))}}
	}
	reply := modelsim.Reply{Text: "Re: " + name, Delay: time.Duration(thread%7) * 100 * time.Millisecond}
	if strings.Contains(strings.Join(r.Results(), ""), "Outcome unknown") {
		reply.Text += " unknown"
	}
	return reply
}

func askerOf(thread, n int) int { return 1 + thread%50*threadLength + n }

// act asks what is due in the first threads, and approves again and again, since a press can be lost.
func (c *crowd) act(threads int) {
	for i := range min(threads, threadCount) {
		n := c.asked[i]
		if n == threadLength || int(c.heard[i].Load()) < n {
			continue
		}
		post := sim.Post{Person: askerOf(i, n), Channel: i % sim.Channels, Mention: true, Text: fmt.Sprintf("q%d-%d", i, n)}
		if c.asked[i]++; n == 0 {
			c.roots[i] = c.Say(post)
		} else {
			post.In = &c.roots[i]
			c.Say(post)
		}
	}
	for _, m := range c.visible() {
		thread := slices.IndexFunc(c.roots[:], func(root sim.Message) bool { return len(m.Buttons) > 1 && root.Root == m.Root })
		if thread >= 0 && time.Since(c.pressed[m.ID]) > 2*time.Second {
			c.pressed[m.ID] = time.Now()
			c.Press(askerOf(thread, threadLength-1), m, "Approve")
		}
	}
}

// answers returns what each thread shows, and the first that does not show just its answers in order.
func (c *crowd) answers() (shown map[string][]string, wrong int) {
	shown = map[string][]string{}
	for _, m := range c.visible() {
		if strings.HasPrefix(m.Text, "Re: ") {
			shown[m.Root] = append(shown[m.Root], m.Text)
		}
	}
	for i, root := range c.roots {
		n := -1
		if len(shown[root.Root]) != threadLength || slices.ContainsFunc(shown[root.Root], func(text string) bool {
			n++
			return questionName.FindString(text) != fmt.Sprintf("q%d-%d", i, n)
		}) {
			return shown, i
		}
	}
	return shown, -1
}

func thousandQuestions(t *testing.T, f *fleet) {
	c := &crowd{fleet: f, pressed: map[string]time.Time{}}
	written := f.addWrite("deploy", "asker")
	f.model.Script(c.reply)
	nodes, began := f.spawn(3), time.Now()
	until := func(at time.Duration) {
		for ; time.Since(began) < at; time.Sleep(20 * time.Millisecond) {
			c.act(int(time.Since(began) / (90 * time.Millisecond)))
		}
	}
	until(3 * time.Second)
	nodes[0](syscall.SIGKILL)
	until(5 * time.Second)
	nodes[1](syscall.SIGSTOP)
	until(5*time.Second + pastLease)
	nodes[1](syscall.SIGCONT)
	until(19 * time.Second)
	f.db.Stop()
	until(20 * time.Second)
	f.db.Resume()
	for shown, wrong := c.answers(); wrong >= 0; shown, wrong = c.answers() {
		if until(time.Since(began) + 500*time.Millisecond); time.Since(began) > 2*time.Minute {
			t.Fatalf("thread %d shows %q after %d questions", wrong, shown[c.roots[wrong].Root], c.asked[wrong])
		}
	}
	t.Logf("all were answered after %.0f s", time.Since(began).Seconds())

	until(time.Since(began) + 3*time.Second)
	shown, wrong := c.answers()
	if wrong >= 0 {
		t.Fatalf("in the end thread %d shows %q", wrong, shown[c.roots[wrong].Root])
	}
	for i := 0; i < threadCount; i += writeEvery {
		runs, answer := strings.Count(written.String(), fmt.Sprintf(`"q%d-%d"`, i, threadLength-1)), shown[c.roots[i].Root][threadLength-1]
		if runs > 1 || runs == 0 && !strings.HasSuffix(answer, "unknown") {
			t.Errorf("the write of thread %d ran %d times, and its answer is %q", i, runs, answer)
		}
	}
}

// BenchmarkNodes asks a model that answers at once: one question at a time for the delay that the
// bot adds, and many at a time for the answers a second.
func BenchmarkNodes(b *testing.B) {
	pgsim.Database(b)
	binary := buildBot(b)
	for _, nodes := range []int{1, 3} {
		for _, atOnce := range []int{1, 32} {
			b.Run(fmt.Sprintf("nodes=%d/askers=%d", nodes, atOnce), func(b *testing.B) {
				f := newFleet(b, binary, "slack")
				f.spawn(nodes)
				f.measure(b, atOnce)
			})
		}
	}
}

func (f *fleet) measure(b *testing.B, atOnce int) {
	var asked sync.Map // a question's name → when it was written
	var delays []time.Duration
	answered := make(chan time.Duration, atOnce)
	f.Record().Inject(func(w sim.Write) sim.Fault {
		if at, ok := asked.LoadAndDelete(questionName.FindString(w.Text)); ok {
			answered <- time.Since(at.(time.Time))
		}
		return sim.None
	})
	n := 0
	ask := func() {
		n++
		name := fmt.Sprintf("q%d-0", n)
		asked.Store(name, time.Now())
		f.Say(sim.Post{Person: n % 50, Channel: n % sim.Channels, Mention: true, Text: name})
	}
	for range atOnce {
		ask()
	}
	for range 200 { // connections, prepared statements and people's profiles
		<-answered
		ask()
	}
	for b.Loop() {
		if delays = append(delays, <-answered); atOnce == 1 {
			time.Sleep(5 * time.Millisecond) // for the commit that follows an answer
		}
		ask()
	}
	slices.Sort(delays)
	if b.ReportMetric(0, "ns/op"); atOnce > 1 {
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "answers/s")
	}
	b.ReportMetric(delays[b.N/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[b.N*99/100].Seconds()*1000, "p99-ms")
}
