package docs

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"bobbin/internal/llm"
	"bobbin/internal/search"
	"bobbin/memory"
)

// answerIndex searches promoted answers. It is in memory only, so that withdrawn words leave no
// file behind, and is checked against the store at each search, since another process may write there.
type answerIndex struct {
	values   memory.Values
	embedder search.Embedder
	log      *slog.Logger

	mu      sync.Mutex // guards the rest, and is held while the store is read so that they never go back
	current snapshot
	stored  string // the record that current was made from
	closed  bool
}

type snapshot struct {
	index   *search.Index     // nil until there has been an answer
	answers map[string]Answer // by key; replaced, never changed
}

func (x *answerIndex) find(ctx context.Context, profile, query string, limit int) (found []Answer, _ llm.Usage, _ error) {
	now, err := x.refresh(ctx)
	if err != nil || len(now.answers) == 0 {
		return nil, llm.Usage{}, err
	}
	hits, usage, err := now.index.Search(ctx, query, limit, profile)
	for _, hit := range hits {
		if a := now.answers[hit.ID]; a.Profile == profile { // a later search may have moved the index on
			found = append(found, a)
		}
	}
	return found, usage, err
}

func (x *answerIndex) refresh(ctx context.Context) (snapshot, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return snapshot{}, errors.New("the library has stopped")
	}
	stored, err := x.values.Get(ctx, promotedKey)
	if err != nil || stored == x.stored {
		return x.current, err
	}
	all, err := decodeAnswers(stored)
	if err == nil && x.current.index == nil {
		x.current.index, err = search.Open("", x.embedder, x.log)
	}
	if err != nil {
		return snapshot{}, err
	}
	answers, b := x.current.changesTo(all)
	if err := x.current.index.Update(ctx, b.add, b.remove); err != nil {
		return snapshot{}, err
	}
	x.stored, x.current.answers = stored, answers
	return x.current, nil
}

func (s snapshot) changesTo(all []Answer) (answers map[string]Answer, b batch) {
	answers = make(map[string]Answer, len(all))
	for _, a := range all {
		if answers[a.Key()] = a; s.answers[a.Key()].passage() != a.passage() {
			b.add = append(b.add, a.passage())
		}
	}
	for key := range s.answers {
		if _, kept := answers[key]; !kept {
			b.remove = append(b.remove, key)
		}
	}
	return answers, b
}

func (a Answer) passage() search.Passage {
	return search.Passage{ID: a.Key(), Scope: a.Profile, Title: a.Title, Text: a.Text}
}

func (x *answerIndex) close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed = true; x.current.index == nil {
		return
	}
	if err := x.current.index.Close(); err != nil {
		x.log.Warn("the index of promoted answers did not close cleanly", "error", err)
	}
}
