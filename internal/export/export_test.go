package export

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/schedule"
	"bobbin/memory/bolt"
	"bobbin/tools"
)

func TestJobsAreExportedWithTheirCreator(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	must(err)
	t.Cleanup(func() { must(store.Close()) })
	remind := schedule.New(store, config.Default().Schedules, "UTC", slog.New(slog.DiscardHandler)).Tools()[0]
	for id, arguments := range map[string]string{"U1": `{"text":"tea","in":"1h"}`, "U2": `{"text":"cake","in":"2h"}`} {
		call := tools.Call{Arguments: []byte(arguments), Thread: chat.Thread{Platform: "slack", Channel: "C1"}}
		call.Asker.ID = id
		_, err := remind.Run(t.Context(), call)
		must(err)
	}

	var all, own strings.Builder
	must(All(t.Context(), store, &all))
	must(Of(t.Context(), store, Person{"U2", []string{"slack"}}, &own))
	for out, want := range map[*strings.Builder][]string{&all: {"job tea", "job cake"}, &own: {"job cake"}} {
		var got []string
		for text := range strings.Lines(out.String()) {
			var l line
			must(json.Unmarshal([]byte(text), &l))
			got = append(got, l.Type+" "+l.Job.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
