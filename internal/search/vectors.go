package search

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bobbin/internal/llm"
)

const (
	maxEmbedded = 2400 // bytes of a passage
	// queryWait bounds what vectors may add to a search.
	queryWait = 3 * time.Second
	// A search waits for the vectors of this many new passages, and goes on without those of more.
	smallBacklog = 256
	// keepUnused lets a cache on disk outlast a rebuild of the index, or the moving of a page.
	keepUnused = time.Hour
	// leastLead is how much of the way from an unrelated text to the query a passage must have come.
	leastLead = 0.2
)

// yardsticks are unrelated to nearly any query. How similar such texts seem varies with the model and
// their length, so no fixed threshold could tell a related passage from one that is merely the nearest.
func yardsticks() []string {
	return []string{
		"Grey herons",
		"Baroque lute music was usually written in tablature.",
		"Basalt forms columns when thick lava cools slowly, and cracks run down into it from the surface.",
	}
}

// vectors ranks passages by meaning. A goroutine fetches the vectors that are missing.
type vectors struct {
	words    *words
	embedder Embedder
	file     vectorFile
	log      *slog.Logger
	stop     context.CancelFunc
	running  sync.WaitGroup
	wake     chan struct{}

	mu       sync.RWMutex // guards the rest
	passages map[string]placed
	known    map[key]vector
	pending  map[string]bool // ids of passages whose vector is not known
	unsaved  bool
	progress chan struct{} // closed and replaced after each request for passages
	failures int           // in a row
	retry    time.Time     // until when searches leave the server alone
}

type placed struct {
	scope string
	key   key
}

func openVectors(w *words, embedder Embedder, file vectorFile, log *slog.Logger) (*vectors, error) {
	v := &vectors{
		words: w, embedder: embedder, file: file, log: log, wake: make(chan struct{}, 1),
		passages: map[string]placed{}, known: file.load(), pending: map[string]bool{}, progress: make(chan struct{}),
	}
	ids, err := w.ids()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		p, _, err := w.passage(id)
		if err != nil {
			return nil, err
		}
		v.place(p)
	}
	if _, sameModel := v.known[v.key(yardsticks()[0])]; !sameModel && len(v.known) > 0 {
		log.Info("the embeddings model has changed, so passages are embedded again", "model", embedder.Name())
		clear(v.known)
	}
	v.sweep()
	ctx, stop := context.WithCancel(context.Background())
	v.stop = stop
	v.running.Go(func() { v.fetch(ctx) })
	return v, nil
}

func (v *vectors) close() {
	v.stop()
	v.running.Wait()
	v.save()
}

func (v *vectors) key(text string) key { return keyOf(v.embedder.Name(), text) }

func embedded(p Passage) string {
	if p.Title == "" {
		return clip(p.Text, maxEmbedded)
	}
	return clip(p.Title+"\n\n"+p.Text, maxEmbedded)
}

func (v *vectors) update(add []Passage, remove []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	before := len(v.passages)
	for _, id := range remove {
		delete(v.passages, id)
		delete(v.pending, id)
	}
	for _, p := range add {
		v.place(p)
	}
	if len(v.passages) < before+len(add) {
		v.sweep()
	}
	v.rouse()
}

func (v *vectors) place(p Passage) {
	text := embedded(p)
	k := v.key(text)
	v.passages[p.ID] = placed{p.Scope, k}
	if _, ok := v.known[k]; ok || text == "" {
		delete(v.pending, p.ID)
	} else {
		v.pending[p.ID] = true
	}
}

func (v *vectors) rouse() {
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// sweep drops the vectors of texts that are gone: at once, unless they are cached on disk.
func (v *vectors) sweep() {
	used := make(map[key]bool, len(v.passages))
	for _, p := range v.passages {
		used[p.key] = true
	}
	for _, text := range yardsticks() {
		used[v.key(text)] = true
	}
	for k, known := range v.known {
		switch {
		case used[k]:
			known.Unused = time.Time{}
		case v.file.path != "" && known.Unused.IsZero():
			known.Unused, v.unsaved = time.Now(), true
		case time.Since(known.Unused) > keepUnused:
			delete(v.known, k)
			v.unsaved = true
			continue
		}
		v.known[k] = known
	}
}

func (v *vectors) save() {
	v.mu.Lock()
	if !v.unsaved || !v.file.writable {
		v.mu.Unlock()
		return
	}
	all := slices.Collect(maps.Values(v.known))
	v.unsaved = false
	v.mu.Unlock()
	if err := v.file.save(all); err != nil {
		v.log.Warn("the cache of vectors could not be saved", "error", err)
	}
}

// rank returns the ids of the n nearest passages that are related to the query, or none if the server fails.
func (v *vectors) rank(ctx context.Context, query string, scopes []string, n int) ([]string, llm.Usage) {
	v.mu.RLock()
	useless := len(v.passages) == 0 || time.Now().Before(v.retry)
	v.mu.RUnlock()
	if useless {
		return nil, llm.Usage{}
	}
	limited, cancel := context.WithTimeout(ctx, queryWait)
	defer cancel()
	got, usage, err := v.embedder.Embed(limited, []string{query})
	if err != nil {
		if ctx.Err() == nil && !refused(err) {
			v.failed(err)
		}
		return nil, usage
	}
	v.succeeded(len(got[0]))
	v.awaitBacklog(limited)
	return v.nearest(quantize(key{}, got[0]), scopes, n), usage
}

func (v *vectors) awaitBacklog(ctx context.Context) {
	for ctx.Err() == nil {
		v.mu.RLock()
		left, failing, progress := len(v.pending), v.failures > 0, v.progress
		v.mu.RUnlock()
		if left == 0 || left > smallBacklog || failing {
			return
		}
		v.rouse()
		select {
		case <-progress:
		case <-ctx.Done():
		}
	}
}

func (v *vectors) nearest(query vector, scopes []string, n int) []string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	var unrelated float64
	for _, text := range yardsticks() {
		unrelated = max(unrelated, query.cosine(v.known[v.key(text)]))
	}
	const rounding = 1e-6
	least := unrelated + (1-unrelated)*leastLead + rounding
	var matches []match[string]
	for id, p := range v.passages {
		if !slices.Contains(scopes, p.scope) {
			continue
		}
		if similarity := query.cosine(v.known[p.key]); similarity > least {
			matches = append(matches, match[string]{id, similarity})
		}
	}
	var ids []string
	for _, m := range best(matches, n) {
		ids = append(ids, m.id)
	}
	return ids
}
