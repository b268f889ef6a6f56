package search

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/sim"
)

func TestAMirrorOpensNoIndexForNothingAndAViewHasOnlyItsOwnItems(t *testing.T) {
	t.Parallel()
	m := NewMirror(func(record string) ([]string, error) { return strings.Fields(record), nil },
		func(word string) Passage { return Passage{ID: word, Text: word} }, nil, slog.New(slog.DiscardHandler))
	follow := func(record string) View[string] {
		view, err := m.Follow(t.Context(), record)
		sim.Must(t, err)
		return view
	}
	finds := func(view View[string], want ...string) {
		t.Helper()
		if got, _, err := view.Search(t.Context(), "fig plum quince", 5); err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if finds(follow("")); m.view.index != nil {
		t.Error("an index was opened for nothing")
	}
	older := follow("fig plum")
	finds(follow("plum quince"), "plum", "quince")
	finds(older, "plum")
	sim.Must(t, m.Close())
	if _, err := m.Follow(t.Context(), "fig"); err == nil {
		t.Error("a closed mirror followed a record")
	}
}
