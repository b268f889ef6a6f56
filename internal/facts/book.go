package facts

import (
	"context"
	"fmt"
	"log/slog"

	"bobbin/internal/llm"
	"bobbin/internal/search"
	"bobbin/memory"
)

const maxRelevant = 5

// Book finds and changes the facts of every place. The store alone holds them, so several processes
// may each have a book. It is safe for concurrent use.
type Book struct {
	values   memory.Values
	perPlace int
	shelf    *shelf
}

// New returns a book that lets a place have perPlace facts. With 0 it has no tools and finds
// nothing relevant. The embedder may be nil.
func New(values memory.Values, perPlace int, embedder search.Embedder, log *slog.Logger) *Book {
	return &Book{values, perPlace, &shelf{embedder: embedder, log: log, size: maxOpen}}
}

// Close closes the indexes, each as soon as it is not in use.
func (b *Book) Close() { b.shelf.close() }

// List returns a place's facts, the oldest first.
func (b *Book) List(ctx context.Context, place string) ([]Fact, error) {
	stored, err := b.values.Get(ctx, keyPrefix+place)
	if err != nil {
		return nil, fmt.Errorf("reading facts: %w", err)
	}
	return decode(stored)
}

// Relevant returns the few facts of a place that bear on a question, the best first.
func (b *Book) Relevant(ctx context.Context, place, question string) ([]Fact, llm.Usage, error) {
	if b.perPlace == 0 {
		return nil, llm.Usage{}, nil
	}
	return b.find(ctx, place, question, maxRelevant)
}

func (b *Book) find(ctx context.Context, place, query string, limit int) ([]Fact, llm.Usage, error) {
	stored, err := b.values.Get(ctx, keyPrefix+place)
	if err != nil {
		return nil, llm.Usage{}, fmt.Errorf("reading facts: %w", err)
	}
	if stored == "" {
		b.shelf.drop(place)
		return nil, llm.Usage{}, nil
	}
	x := b.shelf.borrow(place)
	defer b.shelf.giveBack(x)
	view, err := x.Follow(ctx, stored)
	if err != nil {
		return nil, llm.Usage{}, err
	}
	return view.Search(ctx, query, limit)
}
