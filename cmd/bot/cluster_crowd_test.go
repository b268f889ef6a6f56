//go:build unix

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/pgsim"
)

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
	written, db := f.addWrite("deploy", "asker"), pgsim.Start(t) // one that it may restart
	f.tables["store"] = fmt.Sprintf("url = %q", db.URL())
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
	db.Stop()
	until(20 * time.Second)
	db.Resume()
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
