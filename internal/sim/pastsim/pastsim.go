// Package pastsim fills a store with a made-up past, far quicker than the bot could live it.
package pastsim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/sim"
	"bobbin/memory"
)

const (
	turnsPerThread = 5
	batch          = 2000 // threads that are written together
)

// Person returns the id of one of the 1,000 people who asked.
func Person(n int) string { return fmt.Sprintf("U%08d", n%1000) }

// Fill stores Slack threads of five turns, whose records are spread evenly over 89 days. They are in
// 40 channels. One turn in ten is rated, and one in thirty has failed.
func Fill(t testing.TB, store memory.Store, turns int) {
	p := past{time.Now().UTC().Add(-time.Minute), turns}
	for from := 0; from < turns; from += batch * turnsPerThread {
		var inputs []memory.Input
		for n := from; n < min(from+batch*turnsPerThread, turns); n += turnsPerThread {
			turn := p.turn(n)
			inputs = append(inputs, memory.Input{Kind: memory.Question, Event: chat.Event{
				Kind: chat.Said, Thread: turn.Thread, ID: turn.ID, Time: turn.Ended, Addressed: true,
			}})
		}
		_, err := store.Enqueue(t.Context(), inputs)
		sim.Must(t, err)
		var group errgroup.Group
		for range inputs {
			group.Go(func() error { return Attend(t.Context(), store, p.thread) })
		}
		sim.Must(t, group.Wait())
	}
}

// Attend claims the next waiting thread, and finishes it with a change.
func Attend(ctx context.Context, store memory.Store, change func(chat.Thread) memory.Change) error {
	lease, _, err := store.Claim(ctx, memory.Arrivals)
	if err != nil {
		return err
	}
	c := change(lease.Thread)
	if c.Taken, err = store.Inputs(ctx, lease.Thread, 0); err != nil {
		return err
	}
	c.Seen, c.Release = c.Taken[len(c.Taken)-1].Seq, &memory.Release{}
	_, err = store.Commit(ctx, lease, c)
	return err
}

// Append adds a turn to a change, with its records: a question, a step with a tool, and an answer.
func Append(c *memory.Change, turn journal.Turn) {
	turn.First = c.State.Last + 1
	for _, e := range []memory.Entry{
		{Kind: memory.Asked, Message: turn.ID, Text: fmt.Sprint("Question ", turn.ID), Author: chat.Person{ID: turn.Asker, Name: "Ada"}},
		{Kind: memory.Acted, Calls: []memory.Call{{Call: llm.Call{ID: "call_" + string(turn.ID), Name: "calc", Arguments: "{}", Result: "42"}, Status: memory.Done}}},
		{Kind: memory.Answered, Text: strings.Repeat("An **answer**. ", 30)},
	} {
		c.State.Last++
		e.Seq, e.Turn, e.Time = c.State.Last, turn.ID, turn.Ended
		c.Entries = append(c.Entries, e)
	}
	set(c, turn.Key(), turn)
	set(c, journal.MessageKey(turn.Thread.Platform, turn.ID, turn.Ended), journal.Message{Thread: turn.Thread, Turn: turn.ID, Record: turn.Key()})
}

func set[T any](c *memory.Change, key string, record T) {
	if c.Values == nil {
		c.Values = map[string]string{}
	}
	data, _ := memory.Encode(record) // the journal's records hold nothing that JSON cannot
	c.Values[key] = string(data)
}

type past struct {
	end   time.Time
	turns int
}

func (p past) thread(t chat.Thread) (c memory.Change) {
	first, _ := strconv.Atoi(string(t.ID))
	for n := first; n < min(first+turnsPerThread, p.turns); n++ {
		turn := p.turn(n)
		if Append(&c, turn); n%10 == 0 {
			set(&c, journal.RatingKey(turn, "U1"), journal.Rating{Turn: turn.Key(), Person: "U1", Score: min(1, n%70-1)})
		}
	}
	return c
}

func (p past) turn(n int) journal.Turn {
	id := func(n int) chat.MessageID { return chat.MessageID(fmt.Sprintf("%017d", n)) }
	first, random := n-n%turnsPerThread, rand.New(rand.NewPCG(uint64(n), 1))
	turn := journal.Turn{
		Thread: chat.Thread{Platform: "slack", Workspace: "T024BE7LH", Channel: fmt.Sprintf("C%08d", first/turnsPerThread%40), ID: id(first)},
		ID:     id(n), Asker: Person(first / turnsPerThread), Outcome: journal.Answered, Tools: []journal.Use{{Tool: "calc"}},
		Ended:  p.end.Add(-89 * 24 * time.Hour / time.Duration(p.turns) * time.Duration(p.turns-1-n)),
		Waited: time.Duration(random.Int64N(8e9)), Usage: llm.Usage{Input: random.IntN(9000), Output: 300, Cost: random.IntN(9000)},
	}
	if random.IntN(30) == 0 {
		turn.Outcome = journal.Failed
	}
	return turn
}
