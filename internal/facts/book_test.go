package facts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func (w world) relevant(thread chat.Thread, question string) []string {
	found, _, err := w.book.Relevant(w.t.Context(), thread.Place(), question)
	if err != nil {
		w.t.Error(err)
	}
	return texts(found)
}

func TestOnlyTheFewFactsThatBearOnAQuestionComeWithIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 40, nil)
	ann := w.as("ann", general)
	ann.tell("The release train leaves on Tuesdays.")
	ann.tell("报销单要在月底前提交。")
	for i := range 12 {
		w.as([]string{"ann", "bob"}[i%2], general).tell(fmt.Sprintf("Printer %d is upstairs.", i))
	}
	equal(t, w.relevant(general, "When are the releases?"), []string{"The release train leaves on Tuesdays."})
	equal(t, w.relevant(general, "什么时候报销？"), []string{"报销单要在月底前提交。"})
	equal(t, w.relevant(general, "What is the weather on Mars?"), nil)
	equal(t, len(w.relevant(general, "Where is a printer?")), maxRelevant)

	got := ann.recall("printer")
	equal(t, [2]int{strings.Count(got.Text, "upstairs"), len(got.Cites)}, [2]int{maxRecalled, 2})
	expect(t, ann.recall("Mars"), false, "No fact")
}

func TestSearchFollowsChangesMadeElsewhere(t *testing.T) {
	t.Parallel()
	here := newWorld(t, 10, nil)
	there := on(t, here.values, 10, nil)
	here.as("bob", general).tell("Tea is at four.")
	id := here.as("ann", general).tell("Lunch is at noon.")
	equal(t, here.relevant(general, "lunch"), []string{"Lunch is at noon."})

	there.as("ann", general).replace(id, "Lunch is at one.")
	equal(t, here.relevant(general, "lunch at noon"), []string{"Lunch is at one."})

	for _, who := range []string{"slack/ann", "slack/bob"} {
		_, err := Erase(t.Context(), here.values, who)
		equal(t, err, nil)
		equal(t, here.relevant(general, "lunch"), nil)
	}
	equal(t, len(here.book.shelf.open), 0)
}

type counted struct {
	memory.Values
	gets int
}

func (c *counted) Get(context.Context, string) (string, error) { c.gets++; return "", nil }

func TestAnEmptyPlaceCostsOneReadAndNoIndex(t *testing.T) {
	t.Parallel()
	for perPlace, want := range map[int][2]int{10: {1, 3}, 0: {0, 0}} {
		values := &counted{}
		w := on(t, values, perPlace, nil)
		equal(t, w.relevant(general, "lunch"), nil)
		equal(t, [2]int{values.gets, len(w.book.Tools())}, want)
		equal(t, len(w.book.shelf.open), 0)
	}
}

func TestIndexesAreEvictedButNotFromUnderASearch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	w.book.shelf.size = 2
	var searches sync.WaitGroup
	for i := range 6 {
		thread, text := chat.Thread{Channel: fmt.Sprint(i)}, fmt.Sprint("Lunch is in room ", i)
		w.as("ann", thread).tell(text)
		for range 2 {
			searches.Go(func() {
				for range 10 {
					if got := w.relevant(thread, "lunch"); len(got) != 1 || got[0] != text {
						t.Errorf("got %q; want %q", got, text)
					}
				}
			})
		}
	}
	searches.Wait()
	equal(t, len(w.book.shelf.open), 2)
}

// meals is an embeddings model that knows one subject.
type meals struct{ down atomic.Bool }

func (*meals) Name() string { return "meals" }

func (m *meals) Embed(_ context.Context, texts []string) (vectors [][]float32, _ llm.Usage, _ error) {
	if m.down.Load() {
		return nil, llm.Usage{}, errors.New("down")
	}
	for _, text := range texts {
		vector := []float32{0, 1}
		if strings.Contains(text, "Lunch") || strings.Contains(text, "eat") {
			vector = []float32{1, 0}
		}
		vectors = append(vectors, vector)
	}
	return vectors, llm.Usage{Input: len(texts)}, nil
}

func TestEmbeddingsFindByMeaningAndAreNotNeeded(t *testing.T) {
	t.Parallel()
	model := &meals{}
	ann := newWorld(t, 10, model).as("ann", general)
	ann.tell("Lunch is at noon.")
	ann.tell("Printers are upstairs.")
	got := ann.recall("When do we eat?")
	expect(t, got, false, "noon")
	equal(t, strings.Contains(got.Text, "upstairs"), false)
	equal(t, got.Usage, llm.Usage{Input: 1})

	model.down.Store(true)
	expect(t, ann.recall("printer"), false, "upstairs")
}

func BenchmarkRelevant(b *testing.B) {
	w := newWorld(b, 200, nil)
	for i := range 200 {
		w.as("ann", direct).tell(fmt.Sprintf("Service svc%d is owned by team t%d, and is released on day %d.", i, i%20, i%7))
	}
	for name, thread := range map[string]chat.Thread{"empty": general, "full": direct} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w.relevant(thread, "Which team owns svc42?")
			}
		})
	}
	b.Run("full and evicted", func(b *testing.B) {
		for b.Loop() {
			w.book.shelf.drop(direct.Place())
			w.relevant(direct, "Which team owns svc42?")
		}
	})
}
