package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// meter is a daemon whose work is measured. Beside the time, each benchmark reports the bot's own
// processor time and allocation, and the peak of its anonymous memory.
type meter struct {
	*daemon
	answered sync.Map // a question's name → a channel that its answer closes
	serial   atomic.Int64
}

func newMeter(b *testing.B, binary string) *meter {
	m := &meter{daemon: newDaemon(b, binary)}
	m.answerWith("")
	for _, side := range m.sides {
		side.Record().Inject(func(w sim.Write) sim.Fault {
			_, rest, _ := strings.Cut(w.Text, "Re: ")
			if done, ok := m.answered.LoadAndDelete(questionName.FindString(rest)); ok {
				close(done.(chan struct{}))
			}
			return sim.None
		})
	}
	return m
}

// answerWith has the model make some calls, and then answer with a text, "Re: " and the question's name.
func (m *meter) answerWith(text string, calls ...modelsim.Call) {
	m.model.Script(summarisingOr(func(r modelsim.Request) modelsim.Reply {
		if m.model.Forget(); len(calls) > 0 && len(r.Results()) == 0 {
			return modelsim.Reply{Calls: calls}
		}
		return modelsim.Reply{Text: text + "Re: " + questionName.FindString(r.LastUserText())}
	}))
}

// converse asks on a platform, and waits for the answer.
func (m *meter) converse(side *bot, p sim.Post) sim.Message {
	name, done := fmt.Sprintf("q%d-0", m.serial.Add(1)), make(chan struct{})
	m.answered.Store(name, done)
	p.Mention, p.Text = true, name+" "+p.Text
	q := side.Say(p)
	select {
	case <-done:
	case <-time.After(time.Minute):
		m.t.Fatalf("%s has no answer on %s", name, side.Name())
	}
	return q
}

// converseAPI asks through the API. Any goroutine may call it.
func (m *meter) converseAPI(thread string) {
	name := fmt.Sprintf("q%d-0", m.serial.Add(1))
	if r, err := m.request(m.t.Context(), thread, "messages", fmt.Sprintf(`{"text":%q}`, name)); !strings.Contains(r.Text, "Re: "+name) {
		m.t.Errorf("the API met %s with %d %.200q, %v", name, r.Status, r.Text+r.Error, err)
	}
}

// measure runs some work once to warm the bot up, and then as a benchmark.
func (m *meter) measure(b *testing.B, name string, work func()) {
	b.Run(name, func(b *testing.B) {
		work()
		m.loop(b, work)
	})
}

func (m *meter) loop(b *testing.B, work func()) {
	const allocated = "go_memstats_alloc_bytes_total"
	m.rest()
	bytes, began, peak := m.gauges()[allocated], m.processorTime(), watchMemory(m.pid)
	for b.Loop() {
		work()
	}
	m.rest()
	b.ReportMetric((m.processorTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric((m.gauges()[allocated]-bytes)/mebibyte/float64(b.N), "alloc-MiB/op")
	b.ReportMetric(peak(), "peak-MiB")
}

// measureStart times the bot from its launch until it takes questions, and leaves it running. The
// other figures include the work that every start sets off, such as the expiry, but not the first one's.
func (m *meter) measureStart(b *testing.B) {
	m.start()
	m.rest()
	b.Run("start", func(b *testing.B) {
		var used time.Duration
		var most float64
		for b.Loop() {
			b.StopTimer()
			m.stop()
			b.StartTimer()
			m.start()
			b.StopTimer()
			peak := watchMemory(m.pid)
			m.rest()
			used, most = used+m.processorTime(), max(most, peak())
			b.StartTimer()
		}
		b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms/op")
		b.ReportMetric(most, "peak-MiB")
	})
}

// rest waits for what follows an answer or a start, such as a summary or the expiry.
func (m *meter) rest() {
	for last := time.Duration(0); m.processorTime()-last > time.Millisecond; time.Sleep(50 * time.Millisecond) {
		last = m.processorTime()
	}
}

// watchMemory returns a function that gives the peak of a process's anonymous memory until then.
func watchMemory(pid int) (peak func() float64) {
	return highest(5*time.Millisecond, func() float64 { return anonymous(pid) })
}

// meanwhile asks questions until the returned function is called, which gives the longest wait in milliseconds.
func (m *meter) meanwhile() (longest func() float64) {
	return longestOf(func() { m.converseAPI(fmt.Sprint("meanwhile", m.serial.Load())) })
}

func longestOf(work func()) (stop func() float64) {
	return highest(50*time.Millisecond, func() float64 {
		began := time.Now()
		work()
		return time.Since(began).Seconds() * 1000
	})
}

func highest(gap time.Duration, sample func() float64) (stop func() float64) {
	ctx, cancel := context.WithCancel(context.Background())
	var sampling sync.WaitGroup
	var most float64
	sampling.Go(func() {
		for most = sample(); ctx.Err() == nil; most = max(most, sample()) {
			time.Sleep(gap)
		}
	})
	return func() float64 {
		cancel()
		sampling.Wait()
		return most
	}
}

// measureCommand runs a command of the binary as a benchmark. Its figures are of that process.
func (m *meter) measureCommand(b *testing.B, name string, args func() []string) {
	b.Run(name, func(b *testing.B) {
		var used time.Duration
		var most float64
		for b.Loop() {
			cmd := m.spawn(args()...)
			peak := watchMemory(cmd.Process.Pid)
			sim.Must(b, cmd.Wait())
			b.StopTimer()
			used, most = used+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), max(most, peak())
			b.StartTimer()
		}
		b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms/op")
		b.ReportMetric(most, "peak-MiB")
	})
}

func words(args ...string) func() []string { return func() []string { return args } }
