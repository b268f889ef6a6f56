// Package search finds passages by their words, with BM25, and also by their meaning if there is an
// embeddings model. An index is a cache: its owner can always fill it again.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bobbin/internal/llm"
)

const (
	maxQuery = 2000 // bytes; the rest is ignored
	// Each ranking offers at least this many passages to the fusion.
	candidates = 50
	// fusionRank is the usual constant of reciprocal rank fusion.
	fusionRank = 60
)

var errClosed = errors.New("the search index is closed")

// Embedder turns texts into vectors.
type Embedder = llm.Embedder

// Passage is what a search finds. Its title and text are searched.
type Passage struct {
	ID          string // not empty
	Scope       string // a search sees only the scopes that it names
	Title, Text string
	Anchor      string // where in its page it is
}

// Index holds passages. It is safe for concurrent use.
type Index struct {
	words   *words
	vectors *vectors // nil without an embedder

	updating sync.Mutex   // keeps words and vectors in step
	use      sync.RWMutex // held to read while the index is used, and guards closed
	closed   bool
}

// Open opens the index in dir, which is empty if it was missing, damaged or of another format. If
// dir is "", or is in use or cannot be written, the index is a private one in memory. The embedder may be nil.
func Open(dir string, embedder Embedder, log *slog.Logger) (*Index, error) {
	w, err := openWords(dir, log)
	if err != nil {
		return nil, fmt.Errorf("opening the search index: %w", err)
	}
	x := &Index{words: w}
	if embedder == nil {
		return x, nil
	}
	var file vectorFile
	if dir != "" {
		file = vectorFile{path: filepath.Join(dir, "vectors"), writable: w.onDisk}
	}
	if x.vectors, err = openVectors(w, embedder, file, log); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the search index: %w", err), w.close())
	}
	return x, nil
}

// Update removes passages by id and then adds others, replacing any with the same id, all or
// nothing. It does not wait for their vectors, which are fetched in the background.
func (x *Index) Update(ctx context.Context, add []Passage, remove []string) error {
	x.updating.Lock()
	defer x.updating.Unlock()
	x.use.RLock()
	defer x.use.RUnlock()
	if err := x.usable(ctx); err != nil || len(add)+len(remove) == 0 {
		return err
	}
	if err := x.words.update(add, remove); err != nil {
		return fmt.Errorf("updating the search index: %w", err)
	}
	if x.vectors != nil {
		x.vectors.update(add, remove)
	}
	return nil
}

// IDs returns the id of every passage.
func (x *Index) IDs(ctx context.Context) ([]string, error) {
	x.use.RLock()
	defer x.use.RUnlock()
	if err := x.usable(ctx); err != nil {
		return nil, err
	}
	return x.words.ids()
}

// Search returns at most limit passages that are related to query, the best first, from the given
// scopes or else from the scope "". The query is plain text. If the embeddings server fails or is
// slow, words alone decide.
func (x *Index) Search(ctx context.Context, query string, limit int, scopes ...string) ([]Passage, llm.Usage, error) {
	x.use.RLock()
	defer x.use.RUnlock()
	query = strings.TrimSpace(clip(query, maxQuery))
	if err := x.usable(ctx); err != nil || query == "" || limit <= 0 {
		return nil, llm.Usage{}, err
	}
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	var byMeaning []string
	var usage llm.Usage
	if x.vectors != nil {
		byMeaning, usage = x.vectors.rank(ctx, query, scopes, max(limit, candidates))
	}
	byWords, err := x.words.rank(ctx, query, scopes, max(limit, candidates))
	if err != nil {
		return nil, usage, fmt.Errorf("searching: %w", err)
	}
	hits, err := x.load(fuse(limit, byWords, byMeaning), scopes)
	return hits, usage, err
}

// load leaves out passages that were removed, or moved to another scope, since they were ranked.
func (x *Index) load(found []match[string], scopes []string) ([]Passage, error) {
	var hits []Passage
	for _, m := range found {
		p, ok, err := x.words.passage(m.id)
		if err != nil {
			return nil, fmt.Errorf("reading a passage: %w", err)
		}
		if ok && slices.Contains(scopes, p.Scope) {
			hits = append(hits, p)
		}
	}
	return hits, nil
}

// Close waits for calls that are under way, and stops the index's goroutines.
func (x *Index) Close() error {
	x.use.Lock()
	defer x.use.Unlock()
	if x.closed {
		return nil
	}
	x.closed = true
	if x.vectors != nil {
		x.vectors.close()
	}
	return x.words.close()
}

func (x *Index) usable(ctx context.Context) error {
	if x.closed {
		return errClosed
	}
	return context.Cause(ctx)
}

type match[ID cmp.Ordered] struct {
	id    ID
	score float64
}

// best sorts matches in place and returns the first n.
func best[ID cmp.Ordered](matches []match[ID], n int) []match[ID] {
	slices.SortFunc(matches, func(a, b match[ID]) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id))
	})
	return matches[:min(n, len(matches))]
}

// fuse merges rankings by reciprocal rank, which needs no common scale of scores.
func fuse(limit int, rankings ...[]string) []match[string] {
	fused := map[string]match[string]{}
	for _, ranking := range rankings {
		for i, id := range ranking {
			fused[id] = match[string]{id, fused[id].score + 1/float64(fusionRank+1+i)}
		}
	}
	return best(slices.Collect(maps.Values(fused)), limit)
}

// clip returns the whole characters in a text's first n bytes.
func clip(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }
