//go:build unix

package main

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
)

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
