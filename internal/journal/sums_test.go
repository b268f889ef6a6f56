package journal

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/adapters/web"
	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/internal/sim"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

// book is a journal in a store.
type book struct {
	*bolt.Store
	t *testing.T
}

func newBook(t *testing.T) book {
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	b := book{store, t}
	sim.Must(b.t, err)
	t.Cleanup(func() { sim.Must(b.t, store.Close()) })
	return b
}

func (b book) put(key string, record any) {
	data, _ := json.Marshal(record)
	sim.Must(b.t, b.Set(b.t.Context(), key, string(data)))
}

func (b book) turn(id string, ended time.Time, outcome Outcome) Turn {
	turn := Turn{
		Thread: chat.Thread{Platform: "slack", Channel: "C"}, ID: chat.MessageID(id), Asker: "U", Ended: ended.UTC(),
		Waited: time.Second, Outcome: outcome, Usage: llm.Usage{Input: 10, Cost: 1}, Tools: []Use{{"calc", outcome == Failed}},
	}
	b.put(turn.Key(), turn)
	return turn
}

func (b book) rate(t Turn, person string, score int) {
	b.put(RatingKey(t, person), Rating{t.Key(), person, score})
}

// expect checks the sums of a week, both before and after they are stored.
func (b book) expect(want Sum) {
	b.t.Helper()
	before, err := Recent(b.t.Context(), b, 7)
	sim.Must(b.t, err)
	sim.Must(b.t, Settle(b.t.Context(), b, 7))
	after, err := Recent(b.t.Context(), b, 7)
	sim.Must(b.t, err)
	want.Latest = after.All.Latest
	if !reflect.DeepEqual(before, after) || after.All != want || after.People["slack/U"] != want || after.Channels["slack//C"] != want {
		b.t.Errorf("got %+v\nthen %+v\nwant %+v", before, after, want)
	}
}

func TestSumsFollowTheRecordsWheneverTheyAreSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBook(t)
		first := b.turn("1", time.Now(), Answered)
		want := Sum{Questions: 1, Answered: 1, Tokens: 10, Cost: 1, Waited: time.Second}
		b.expect(want)

		time.Sleep(49 * time.Hour)
		b.turn("3", time.Now(), Failed)
		b.rate(first, "A", -1)
		b.put(memory.LogKey(SummaryKind, time.Now(), "x"), Summary{first.Thread, "U", llm.Usage{Output: 5, Cost: 7}})
		want.Questions, want.Failed, want.Tokens, want.Cost, want.Down = 2, 1, 25, 9, 1
		b.expect(want)

		b.turn("2", time.Now().Add(-time.Second), Stopped) // its commit was slow
		b.rate(first, "A", 1)
		want.Questions, want.Tokens, want.Cost, want.Up, want.Down = 3, 35, 10, 1, 0
		b.expect(want)

		time.Sleep(time.Hour)
		sim.Must(b.t, b.Set(t.Context(), RatingKey(first, "A"), ""))
		want.Up = 0
		b.expect(want)

		time.Sleep(day)
		sim.Must(b.t, b.Expire(t.Context(), time.Now()))
		b.expect(Sum{})
	})
}

func TestARareOutcomeIsFoundWhetherOrNotItsDayIsSettled(t *testing.T) {
	b := newBook(t)
	noon := time.Now().Truncate(day).Add(-day / 2)
	for back := range 4 {
		b.turn(fmt.Sprint("answered", back), noon.Add(-time.Duration(back)*day), Answered)
	}
	b.turn("early", noon.Add(-2*day-time.Hour), Stopped)
	sim.Must(b.t, Settle(t.Context(), b, 7))
	b.turn("late", noon.Add(time.Hour), Stopped)
	hidden := b.turn("hidden", noon.Add(-day-time.Hour), Stopped) // which only a reader of that day's records would find
	for before, want := range map[string][]chat.MessageID{"": {"late", "early"}, hidden.Key(): {"early"}} {
		turns, err := Turns(t.Context(), b, Page{Outcome: Stopped, Before: before, Size: 5})
		if sim.Must(b.t, err); !slices.EqualFunc(turns, want, func(turn Turn, id chat.MessageID) bool { return turn.ID == id }) {
			t.Errorf("before %q: got %v, want %v", before, turns, want)
		}
	}
}

func TestDislikedTurnsAreListedOnceEach(t *testing.T) {
	b := newBook(t)
	for n := range 5 {
		turn := b.turn(fmt.Sprint(n), time.Now().Add(time.Duration(n)*time.Second), Answered)
		if b.rate(turn, "A", 1); n != 2 {
			b.rate(turn, "B", -1)
			b.rate(turn, "C", -1)
		}
	}
	var got []chat.MessageID
	for page := (Page{Disliked: true, Size: 3}); ; {
		turns, err := Turns(t.Context(), b, page)
		if sim.Must(b.t, err); len(turns) == 0 {
			break
		}
		for _, turn := range turns {
			got, page.Before = append(got, turn.ID), turn.Key()
		}
	}
	if !slices.Equal(got, []chat.MessageID{"4", "3", "1", "0"}) {
		t.Error(got)
	}
}

func TestDirectMessagesAreOneChannelButTheConsoleAndTheAPIAreTwo(t *testing.T) {
	for thread, want := range map[chat.Thread]string{
		{Platform: "slack", Workspace: "T", Channel: "C"}:               "slack/T/C",
		{Platform: "slack", Workspace: "T", Channel: "D", Direct: true}: "slack//",
		web.Thread(web.ConsoleChannel, "a"):                             "web//console",
		web.Thread(web.APIChannel, "a"):                                 "web//api",
	} {
		if got := Channel(thread); got != want {
			t.Errorf("%+v counts for %q", thread, got)
		}
	}
}
