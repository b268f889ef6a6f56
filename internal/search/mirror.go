package search

import (
	"context"
	"log/slog"
	"sync"

	"bobbin/internal/llm"
)

// Mirror searches the items of a stored record, which any process may change. It is in memory only,
// so that words which are removed leave no file behind. It is safe for concurrent use.
type Mirror[T any] struct {
	decode   func(record string) ([]T, error)
	passage  func(T) Passage
	embedder Embedder
	log      *slog.Logger

	mu     sync.Mutex // guards the rest
	record string     // that view was made from
	view   View[T]
	closed bool
}

// View is a Mirror's items as one version of the record has them.
type View[T any] struct {
	index *Index       // nil until there has been a record
	items map[string]T // by their passages' ids; never changed
}

// NewMirror returns the mirror of an empty record, which costs no index. The embedder may be nil.
func NewMirror[T any](decode func(string) ([]T, error), passage func(T) Passage, embedder Embedder, log *slog.Logger) *Mirror[T] {
	return &Mirror[T]{decode: decode, passage: passage, embedder: embedder, log: log}
}

// Follow indexes what has changed in the record.
func (m *Mirror[T]) Follow(ctx context.Context, record string) (View[T], error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed:
		return View[T]{}, errClosed
	case record == m.record:
		return m.view, nil
	}
	all, err := m.decode(record)
	if err == nil && m.view.index == nil {
		m.view.index, err = Open("", m.embedder, m.log)
	}
	if err != nil {
		return View[T]{}, err
	}
	items, add, remove := m.changesTo(all)
	if err := m.view.index.Update(ctx, add, remove); err != nil {
		return View[T]{}, err
	}
	m.record, m.view.items = record, items
	return m.view, nil
}

func (m *Mirror[T]) changesTo(all []T) (items map[string]T, add []Passage, remove []string) {
	items = make(map[string]T, len(all))
	for _, item := range all {
		p := m.passage(item)
		if items[p.ID] = item; m.passage(m.view.items[p.ID]) != p {
			add = append(add, p)
		}
	}
	for id := range m.view.items {
		if _, kept := items[id]; !kept {
			remove = append(remove, id)
		}
	}
	return items, add, remove
}

// Close closes the index, if there is one.
func (m *Mirror[T]) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed = true; m.view.index == nil {
		return nil
	}
	return m.view.index.Close()
}

// Search is Index.Search, for the items of the view alone: the index may have followed another record since.
func (v View[T]) Search(ctx context.Context, query string, limit int, scopes ...string) (found []T, _ llm.Usage, _ error) {
	if len(v.items) == 0 {
		return nil, llm.Usage{}, nil
	}
	hits, usage, err := v.index.Search(ctx, query, limit, scopes...)
	for _, hit := range hits {
		if item, ok := v.items[hit.ID]; ok {
			found = append(found, item)
		}
	}
	return found, usage, err
}
