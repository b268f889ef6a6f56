package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

// byPlatform runs a benchmark of the real binary on each platform, with a bot of its own.
func byPlatform(b *testing.B, binary, name string, run func(b *testing.B, m *meter, side *bot)) {
	for i, platform := range []string{"slack", "discord"} {
		b.Run(name+"/"+platform, func(b *testing.B) {
			m := newMeter(b, binary)
			run(b, m, m.sides[i])
		})
	}
}

// measureDelay reports the median wait for an answer, with a pause before each question.
func (m *meter) measureDelay(b *testing.B, pause time.Duration, ask func()) {
	var waits []time.Duration
	m.loop(b, func() {
		time.Sleep(pause)
		began := time.Now()
		ask()
		waits = append(waits, time.Since(began))
	})
	slices.Sort(waits)
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkAnswer(b *testing.B) {
	binary := buildBot(b)
	byPlatform(b, binary, "new thread", func(b *testing.B, m *meter, side *bot) {
		m.start()
		m.measureDelay(b, 50*time.Millisecond, func() { m.converse(side, sim.Post{Person: int(m.serial.Load())}) }) // in which caches go cold
	})
	byPlatform(b, binary, "long thread", func(b *testing.B, m *meter, side *bot) {
		m.start()
		root := m.converse(side, sim.Post{})
		ask := func() { m.converse(side, sim.Post{In: &root, Text: strings.Repeat("Some more detail. ", 50)}) }
		for range 300 {
			ask()
		}
		m.measureDelay(b, 0, ask)
	})
}

// BenchmarkBurst opens many threads at once. The model takes a second, and writes 1,000 characters.
func BenchmarkBurst(b *testing.B) {
	binary, text := buildBot(b), strings.Repeat("A sentence of some forty characters, so. ", 25)
	for _, threads := range []int{200, 10_000} {
		byPlatform(b, binary, fmt.Sprint("threads=", threads), func(b *testing.B, m *meter, side *bot) {
			m.tables["limits"] += "\nparallel_turns = 10000"
			m.model.Script(func(r modelsim.Request) modelsim.Reply {
				m.model.Forget()
				return modelsim.Reply{Delay: time.Second, Text: text + "Re: " + questionName.FindString(r.LastUserText())}
			})
			m.start()
			m.loop(b, func() {
				var asking sync.WaitGroup
				for person := range threads {
					asking.Go(func() { m.converse(side, sim.Post{Person: person, Channel: person % sim.Channels}) })
				}
				asking.Wait()
			})
		})
	}
}

func BenchmarkIdle(b *testing.B) {
	m := newMeter(b, buildBot(b))
	m.start()
	m.loop(b, func() { time.Sleep(3 * time.Second) })
	b.ReportMetric(m.gauges()["process_resident_memory_bytes"]/mebibyte, "resident-MiB")
}
