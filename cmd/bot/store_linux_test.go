package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pastsim"
	"bobbin/internal/sim/pgsim"
	"bobbin/memory/bolt"
)

var (
	storeTurns = flag.Int("turns", 100_000, "the size of BenchmarkStore's great store, which takes 4 GB for a million")
	storeDir   = flag.String("stores", "", "a folder in which BenchmarkStore keeps its stores for the next run")
)

func BenchmarkStore(b *testing.B) {
	bySize(b, "turns", 1000, *storeTurns, func(b *testing.B, m *meter, size int) {
		path := filepath.Join(cmp.Or(*storeDir, m.dir), fmt.Sprint(size, ".db"))
		if _, err := os.Stat(path); err != nil {
			store, err := bolt.Open(path)
			sim.Must(b, err)
			pastsim.Fill(b, store, size)
			sim.Must(b, store.Close())
		}
		m.tables["store"] = fmt.Sprintf("path = %q\n", path)
		m.tables["agent"] = `catch_up = "0"` // it would take every thread for one of the last minutes
		m.measureStart(b)
		m.everywhere(b)
		m.measurePages(b)
		m.measureJobs(b)
		m.measureCommand(b, "console", words("console"))
		m.answerWith("", call("calc", `{"expression":"1"}`))
		m.measureCommand(b, "doctor", words("doctor"))
		m.stop()
		m.measureCommand(b, "migrate", func() []string {
			m.tables["store"] = fmt.Sprintf("path = %q\nurl = %q", path, pgsim.Database(b))
			return []string{"migrate"}
		})
	})
}

func (m *meter) measurePages(b *testing.B) {
	turn := m.latestTurn("/threads?show=failed")
	for _, page := range [][2]string{
		{"chat", "/chat"}, {"threads", "/threads"}, {"no match", "/threads?show=withdrawn"}, {"rated down", "/threads?show=disliked"},
		{"open", "/threads/open"}, {"turn", "/threads/turn" + turn}, {"case", "/threads/case" + turn}, {"find", "/threads/find?link=1"},
		{"usage", "/usage"}, {"usage of 90 days", "/usage?days=90"}, {"tools", "/tools"}, {"facts", "/facts"}, {"help", "/help"},
		{"metrics", "/metrics"}, {"readyz", "/readyz"},
	} {
		m.measurePage(b, page[0], page[1])
	}
}

// measureJobs runs the commands that the running bot does the work of, and asks questions meanwhile.
func (m *meter) measureJobs(b *testing.B) {
	out := filepath.Join(m.dir, "out")
	for _, job := range []struct {
		name string
		args func() []string
	}{
		{"backup", words("backup", out)},
		{"export", words("export", out)},
		{"export a person", words("export", "--person", pastsim.Person(1), out)},
		{"erase", func() []string { return []string{"erase", "--yes", pastsim.Person(2 + rand.IntN(998))} }},
	} {
		b.Run(job.name, func(b *testing.B) {
			var wait float64
			m.loop(b, func() {
				longest := m.meanwhile()
				sim.Must(b, m.spawn(job.args()...).Wait())
				wait = max(wait, longest())
			})
			b.ReportMetric(wait, "wait-ms")
		})
	}
}
