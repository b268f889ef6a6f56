package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/pastsim"
	"bobbin/internal/sim/pgsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/memory/postgres"
)

var (
	storeTurns = flag.Int("turns", 100_000, "the size of BenchmarkStore's great store, which takes 2.4 GB for a million")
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
			m.useDatabase(b, path)
			return []string{"migrate"}
		})
		b.Run("bbolt", func(b *testing.B) { measureExpiry(b, copyOf(b, path)) })
		b.Run("postgres", func(b *testing.B) {
			url := m.useDatabase(b, path)
			sim.Must(b, m.spawn("migrate").Wait())
			m.measureCommand(b, "export a person", words("export", "--person", pastsim.Person(1), filepath.Join(m.dir, "out")))
			db, err := postgres.Open(b.Context(), url, slog.New(slog.DiscardHandler))
			sim.Must(b, err)
			measureExpiry(b, db)
		})
	})
}

// useDatabase points the config at an empty database, beside the file at path.
func (m *meter) useDatabase(b *testing.B, path string) (url string) {
	url = pgsim.Database(b)
	m.tables["store"] = fmt.Sprintf("path = %q\nurl = %q", path, url)
	return url
}

// copyOf opens a copy of a store, page for page.
func copyOf(b *testing.B, path string) *bolt.Store {
	from, err := os.Open(path)
	sim.Must(b, err)
	to, err := os.Create(filepath.Join(b.TempDir(), "copy.db"))
	sim.Must(b, err)
	_, err = io.Copy(to, from)
	sim.Must(b, errors.Join(err, to.Sync(), to.Close(), from.Close()))
	copied, err := bolt.Open(to.Name())
	sim.Must(b, err)
	return copied
}

// measureExpiry empties a store and closes it, so it needs -benchtime 1x. No config has a bot expire
// threads that are minutes old, so it calls the store itself, and a question is its two commits.
func measureExpiry(b *testing.B, s store) {
	defer func() { sim.Must(b, s.Close()) }()
	for _, expiry := range []struct {
		name   string
		before time.Time
	}{{"expire nothing", time.Now().AddDate(0, 0, -90)}, {"expire all", time.Now()}} {
		b.Run(expiry.name, func(b *testing.B) {
			longest := longestOf(func() {
				if err := enqueueAndFinish(b.Context(), s); err != nil {
					b.Error(err)
				}
			})
			for b.Loop() {
				sim.Must(b, s.Expire(b.Context(), expiry.before))
			}
			b.ReportMetric(longest(), "wait-ms")
		})
	}
}

func enqueueAndFinish(ctx context.Context, s store) error {
	id := chat.MessageID(fmt.Sprint(time.Now().UnixNano()))
	question := chat.Event{Kind: chat.Said, Thread: chat.Thread{Platform: "slack", ID: id}, ID: id, Time: time.Now(), Addressed: true}
	if _, err := s.Enqueue(ctx, []memory.Input{{Kind: memory.Question, Event: question}}); err != nil {
		return err
	}
	return pastsim.Attend(ctx, s, func(chat.Thread) memory.Change { return memory.Change{} })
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
