package facts

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"bobbin/internal/llm"
	"bobbin/internal/search"
)

// maxOpen is how many places keep their index between searches.
const maxOpen = 64

// index searches one place's facts. It is in memory only, so that erased words leave no file behind.
type index struct {
	place    string
	passages *search.Index
	holders  int // the shelf and each borrower; guarded by the shelf's lock

	mu     sync.Mutex      // guards the fields below
	stored string          // the record that passages was last made from
	facts  map[string]Fact // of that record, by id; replaced, never changed
}

// find returns only facts of the record that it is given.
func (x *index) find(ctx context.Context, stored, query string, limit int) (found []Fact, _ llm.Usage, _ error) {
	facts, err := x.follow(ctx, stored)
	if err != nil {
		return nil, llm.Usage{}, err
	}
	hits, used, err := x.passages.Search(ctx, query, limit)
	for _, hit := range hits {
		if f, ok := facts[hit.ID]; ok { // another caller may have followed another record since
			found = append(found, f)
		}
	}
	return found, used, err
}

// follow indexes what has changed in the place's record, and returns its facts by id.
func (x *index) follow(ctx context.Context, stored string) (map[string]Fact, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if stored == x.stored {
		return x.facts, nil
	}
	list, err := decode(stored)
	if err != nil {
		return nil, err
	}
	facts := make(map[string]Fact, len(list))
	var add []search.Passage
	for _, f := range list {
		if facts[f.ID] = f; x.facts[f.ID].Text != f.Text {
			add = append(add, search.Passage{ID: f.ID, Text: f.Text})
		}
	}
	var remove []string
	for id := range x.facts {
		if _, kept := facts[id]; !kept {
			remove = append(remove, id)
		}
	}
	if err := x.passages.Update(ctx, add, remove); err != nil {
		return nil, err
	}
	x.stored, x.facts = stored, facts
	return facts, nil
}

// shelf keeps the indexes that were used last. One that leaves it is closed by its last holder.
type shelf struct {
	embedder search.Embedder
	log      *slog.Logger

	mu   sync.Mutex // guards the fields below
	size int
	open []*index // the latest used last
}

// borrow returns a place's index, which is empty if it is new. It must be given back.
func (s *shelf) borrow(place string) (*index, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.take(place)
	if x == nil {
		passages, err := search.Open("", s.embedder, s.log)
		if err != nil {
			return nil, err
		}
		x = &index{place: place, passages: passages, holders: 1}
	}
	x.holders++
	s.open = append(s.open, x)
	s.trim()
	return x, nil
}

func (s *shelf) giveBack(x *index) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(x)
}

// drop lets go of a place's index, if it has one.
func (s *shelf) drop(place string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if x := s.take(place); x != nil {
		s.release(x)
	}
}

func (s *shelf) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = 0
	s.trim()
}

func (s *shelf) take(place string) *index {
	i := slices.IndexFunc(s.open, func(x *index) bool { return x.place == place })
	if i < 0 {
		return nil
	}
	x := s.open[i]
	s.open = slices.Delete(s.open, i, i+1)
	return x
}

func (s *shelf) trim() {
	for len(s.open) > s.size {
		s.release(s.take(s.open[0].place))
	}
}

func (s *shelf) release(x *index) {
	if x.holders--; x.holders > 0 {
		return
	}
	if err := x.passages.Close(); err != nil {
		s.log.Warn("could not close an index of facts", "place", x.place, "error", err)
	}
}
