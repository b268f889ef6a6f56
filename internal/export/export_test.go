package export

import (
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/schedule"
	"bobbin/internal/sim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/tools"
)

func opened(t *testing.T) *bolt.Store {
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	sim.Must(t, err)
	t.Cleanup(func() { sim.Must(t, store.Close()) })
	return store
}

func TestAPersonIsFoundByTheirWholeIdHoweverJSONSpellsIt(t *testing.T) {
	const id = "r&d"
	store := opened(t)
	for _, author := range []string{id, "x" + id, id + "x"} {
		event := chat.Event{Kind: chat.Said, Thread: chat.Thread{Platform: "web", ID: chat.MessageID(author)}, ID: chat.MessageID(author), Author: chat.Person{ID: author}, Addressed: true, Time: time.Now()}
		_, err := store.Enqueue(t.Context(), []memory.Input{{Kind: memory.Question, Event: event}})
		sim.Must(t, err)
		for _, name := range []string{author, "web/" + author, "slack/" + author} {
			record, err := memory.Encode([]string{name})
			sim.Must(t, errors.Join(err, store.Set(t.Context(), memory.LogKey("test", event.Time, name), string(record))))
		}
	}
	var out strings.Builder
	sim.Must(t, Of(t.Context(), store, Person{id, []string{"web"}}, &out))
	var got []string
	for text := range strings.Lines(out.String()) {
		var l line
		sim.Must(t, json.Unmarshal([]byte(text), &l))
		got = append(got, l.Type+" "+string(l.Thread.ID)+string(l.Value))
	}
	if want := []string{"thread r&d", "waiting r&d", `log ["r\u0026d"]`, `log ["web/r\u0026d"]`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJobsAreExportedWithTheirCreator(t *testing.T) {
	store := opened(t)
	remind := schedule.New(store, config.Default().Schedules, "UTC", slog.New(slog.DiscardHandler)).Tools()[0]
	for id, arguments := range map[string]string{"U1": `{"text":"tea","in":"1h"}`, "U2": `{"text":"cake","in":"2h"}`} {
		call := tools.Call{Arguments: []byte(arguments), Thread: chat.Thread{Platform: "slack", Channel: "C1"}}
		call.Asker.ID = id
		_, err := remind.Run(t.Context(), call)
		sim.Must(t, err)
	}

	var all, own strings.Builder
	sim.Must(t, All(t.Context(), store, &all))
	sim.Must(t, Of(t.Context(), store, Person{"U2", []string{"slack"}}, &own))
	for out, want := range map[*strings.Builder][]string{&all: {"job tea", "job cake"}, &own: {"job cake"}} {
		var got []string
		for text := range strings.Lines(out.String()) {
			var l line
			sim.Must(t, json.Unmarshal([]byte(text), &l))
			got = append(got, l.Type+" "+l.Job.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
