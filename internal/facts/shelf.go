package facts

import (
	"log/slog"
	"slices"
	"sync"

	"bobbin/internal/search"
)

// maxOpen is how many places keep their index between searches.
const maxOpen = 64

// index searches one place's facts.
type index struct {
	*search.Mirror[Fact]
	place   string
	holders int // the shelf and each borrower; guarded by the shelf's lock
}

func (f Fact) passage() search.Passage { return search.Passage{ID: f.ID, Text: f.Text} }

// shelf keeps the indexes that were used last. One that leaves it is closed by its last holder.
type shelf struct {
	embedder search.Embedder
	log      *slog.Logger

	mu   sync.Mutex // guards the fields below
	size int
	open []*index // the latest used last
}

// borrow returns a place's index, which is empty if it is new. It must be given back.
func (s *shelf) borrow(place string) *index {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.take(place)
	if x == nil {
		x = &index{search.NewMirror(decode, Fact.passage, s.embedder, s.log), place, 1}
	}
	x.holders++
	s.open = append(s.open, x)
	s.trim()
	return x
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
	if err := x.Close(); err != nil {
		s.log.Warn("could not close an index of facts", "place", x.place, "error", err)
	}
}
