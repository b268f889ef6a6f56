package console

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/sim"
	"bobbin/memory"
)

// fill stores turns, each in a thread of its own, evenly over 90 days. They are by 1,000 people in
// 40 channels, and one in ten is rated. It returns the latest.
func fill(t testing.TB, store memory.Store, turns int) journal.Turn {
	const batch = 1000
	now, gap := time.Now().UTC().Add(-time.Minute), 89*24*time.Hour/time.Duration(turns)
	sample := func(n int) journal.Turn { return sampleTurn(n, now.Add(-time.Duration(turns-1-n)*gap)) }
	for from := 0; from < turns; from += batch {
		var inputs []memory.Input
		for n := from; n < min(from+batch, turns); n++ {
			turn := sample(n)
			inputs = append(inputs, memory.Input{Kind: memory.Question, Event: chat.Event{
				Kind: chat.Said, Thread: turn.Thread, ID: turn.ID, Time: turn.Ended, Addressed: true,
			}})
		}
		_, err := store.Enqueue(t.Context(), inputs)
		sim.Must(t, err)
		var group errgroup.Group
		for range inputs {
			group.Go(func() error { return answer(t.Context(), store, sample) })
		}
		sim.Must(t, group.Wait())
	}
	return sample(turns - 1)
}

func sampleTurn(n int, ended time.Time) journal.Turn {
	random, id := rand.New(rand.NewPCG(uint64(n), 1)), chat.MessageID(fmt.Sprintf("%017d", n))
	turn := journal.Turn{
		Thread: chat.Thread{Platform: "slack", Workspace: "T024BE7LH", Channel: fmt.Sprintf("C%08d", random.IntN(40)), ID: id},
		ID:     id, First: 1, Asker: fmt.Sprintf("U%08d", random.IntN(1000)), Ended: ended, Outcome: journal.Answered,
		Waited: time.Duration(random.Int64N(8e9)), Usage: llm.Usage{Input: random.IntN(9000), Output: 300, Cost: random.IntN(9000)},
		Tools: []journal.Use{{Tool: "calc"}},
	}
	if random.IntN(30) == 0 {
		turn.Outcome = journal.Failed
	}
	return turn
}

// answer ends the turn of the next waiting thread.
func answer(ctx context.Context, store memory.Store, sample func(int) journal.Turn) error {
	lease, _, err := store.Claim(ctx, memory.Arrivals)
	if err != nil {
		return err
	}
	inputs, err := store.Inputs(ctx, lease.Thread, 0)
	if err != nil {
		return err
	}
	n, _ := strconv.Atoi(string(lease.Thread.ID))
	turn, values := sample(n), map[string]string{}
	set := func(key string, record any) {
		data, _ := json.Marshal(record)
		values[key] = string(data)
	}
	set(turn.Key(), turn)
	set(journal.MessageKey("slack", turn.ID, turn.Ended), journal.Message{Thread: turn.Thread, Turn: turn.ID, Record: turn.Key()})
	if n%10 == 0 {
		set(journal.RatingKey(turn, "U1"), journal.Rating{Turn: turn.Key(), Person: "U1", Score: min(1, n%70-1)})
	}
	_, err = store.Commit(ctx, lease, memory.Change{
		State: memory.State{Last: 3}, Values: values, Taken: inputs, Seen: inputs[0].Seq, Release: &memory.Release{},
		Entries: []memory.Entry{
			{Seq: 1, Kind: memory.Asked, Turn: turn.ID, Message: turn.ID, Text: fmt.Sprint("Question ", n), Author: chat.Person{ID: turn.Asker, Name: "Ada"}},
			{Seq: 2, Kind: memory.Acted, Turn: turn.ID, Calls: []memory.Call{{Call: llm.Call{Name: "calc", Arguments: "{}", Result: "42"}, Status: memory.Done}}},
			{Seq: 3, Kind: memory.Answered, Turn: turn.ID, Text: strings.Repeat("An **answer**. ", 30)},
		},
	})
	return err
}

// BenchmarkPages also reports, as first-ms, a page's first view on a console that has shown none.
func BenchmarkPages(b *testing.B) {
	store := newStore(b)
	latest, start := fill(b, store, 100_000), time.Now()
	sim.Must(b, journal.Settle(b.Context(), store, longestPeriod))
	b.Log("adding up a store that had no sums took", time.Since(start))
	for _, page := range [][2]string{
		{"chat", "/chat"}, {"threads", "/threads"}, {"no match", "/threads?show=withdrawn"}, {"rated down", "/threads?show=disliked"},
		{"open", "/threads/open"}, {"turn", recordURL(latest.Key())}, {"no record", "/threads/find?link=1"},
		{"usage", "/usage"}, {"usage of 90 days", "/usage?days=90"}, {"tools", "/tools"}, {"facts", "/facts"},
	} {
		b.Run(page[0], func(b *testing.B) {
			s, start := newSite(b, store, config.Console{}), time.Now()
			if w := s.get(page[1]); w.Code != http.StatusOK {
				b.Fatalf("status %d", w.Code)
			}
			first := time.Since(start)
			for b.Loop() {
				s.get(page[1])
			}
			b.ReportMetric(first.Seconds()*1000, "first-ms")
		})
	}
}
