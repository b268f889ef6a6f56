package search

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
)

var holiday, parking = Passage{ID: "holiday", Text: "Holiday rules"}, Passage{ID: "parking", Text: "Parking permits"}

func newModel(t *testing.T) (*modelsim.Embeddings, func(name string) Embedder) {
	t.Parallel()
	s := modelsim.New(t)
	s.Embeddings.Alike("holiday", "vacation")
	return &s.Embeddings, func(name string) Embedder {
		return llm.NewEmbedder(config.Embeddings{Name: name, BaseURL: s.URL()}, &http.Transport{DisableKeepAlives: true})
	}
}

// await waits for a query that shares no word with holiday.
func await(t *testing.T, x *Index, want string) {
	t.Helper()
	sim.Await(t, "vacation to find "+want, func() bool { return find(t, x, "vacation") == want })
}

func TestMeaningFindsOnlyWhatIsRelated(t *testing.T) {
	_, named := newModel(t)
	x := open(t, "", named("a"), holiday, parking, Passage{ID: "secret", Scope: "hr", Text: "Holiday"}, Passage{ID: "empty"})
	await(t, x, "holiday")
	expect(t, x, "submarine", "")
	sim.Must(t, x.Update(t.Context(), []Passage{{ID: "both", Text: "Vacation forms"}}, nil))
	await(t, x, "both holiday")
	sim.Must(t, x.Update(t.Context(), nil, []string{"both", "holiday"}))
	expect(t, x, "vacation", "")
}

func TestVectorsAreCachedByTextAndModel(t *testing.T) {
	model, named := newModel(t)
	dir := t.TempDir()
	run := func(name string, times int, add ...Passage) {
		t.Helper()
		x := open(t, dir, named(name), add...)
		await(t, x, "holiday")
		sim.Must(t, x.Close())
		if got := strings.Count(fmt.Sprint(model.Texts()), holiday.Text); got != times {
			t.Errorf("embedded %d times, not %d", got, times)
		}
	}
	run("a", 1, holiday)
	run("a", 1)
	sim.Must(t, os.RemoveAll(filepath.Join(dir, wordsFolder)))
	run("a", 1, holiday)
	run("b", 2)
	sim.Must(t, os.Truncate(filepath.Join(dir, "vectors"), 100))
	run("b", 3)
}

func TestNewDimensionsMeanANewModel(t *testing.T) {
	model, named := newModel(t)
	model.Script(func(texts []string) modelsim.Reply {
		data := slices.Repeat([]string{`{"embedding":[1,2]}`}, len(texts))
		return modelsim.Reply{Status: http.StatusOK, Body: `{"data":[` + strings.Join(data, ",") + `]}`}
	})
	x := open(t, "", named("a"), holiday)
	expect(t, x, "vacation", "")
	model.Script(nil)
	await(t, x, "holiday")
}

func TestWordsServeWhileTheServerIsDown(t *testing.T) {
	for name, fault := range map[string]modelsim.Reply{"failing": {Status: 503}, "refusing": {Status: 400}, "slow": {Delay: queryWait + time.Second, Status: 503}} {
		t.Run(name, func(t *testing.T) {
			model, named := newModel(t)
			model.Script(func([]string) modelsim.Reply { return fault })
			x := open(t, "", named("a"), holiday, parking)
			expect(t, x, "parking", "parking")
			model.Script(nil)
			await(t, x, "holiday")
		})
	}
}

func TestRefusedPassageHoldsUpNoOther(t *testing.T) {
	model, named := newModel(t)
	model.Script(func(texts []string) (reply modelsim.Reply) {
		if len(texts) > 2 || slices.Contains(texts, parking.Text) {
			reply.Status = http.StatusBadRequest
		}
		return reply
	})
	x := open(t, "", named("a"), parking, holiday)
	await(t, x, "holiday")
	expect(t, x, "permit", "parking")
}

func BenchmarkNearestOf10000(b *testing.B) {
	v := vectors{embedder: llm.NewEmbedder(config.Embeddings{Name: "a"}, nil), passages: map[string]placed{}, known: map[key]vector{}}
	for i := range 10_000 {
		k := v.key(fmt.Sprint(i))
		v.passages[fmt.Sprint(i)], v.known[k] = placed{key: k}, quantize(k, slices.Repeat([]float32{1, float32(i)}, 768))
	}
	query := quantize(key{}, slices.Repeat([]float32{1, 0}, 768))
	for b.Loop() {
		v.nearest(query, []string{""}, candidates)
	}
}
