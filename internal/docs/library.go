// Package docs keeps the operator's documents and the moderators' promoted answers indexed, and
// lets the model search them.
package docs

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/extract"
	"bobbin/internal/pace"
	"bobbin/internal/search"
)

const (
	// The pause between two looks for changes is restFactor times what a look takes, within bounds.
	shortestRest = 2 * time.Second
	longestRest  = time.Minute
	restFactor   = 100
)

// listing is a page's version, which changes with its content, or else why it cannot be read.
type listing struct {
	version string
	err     error
}

// Health is the state of a collection.
type Health struct {
	Name            string
	Pages, Passages int
	Problem         string // with its fix, if the collection could not be brought up to date
	Skipped         []Skipped
}

// Skipped is a file that could not be read.
type Skipped struct{ Path, Reason string }

// Library is all the collections of documents. It is safe for concurrent use.
type Library struct {
	collections []*collection // by name
	help        help
	dir         string
	embedder    search.Embedder
	redact      func(string) string
	log         *slog.Logger
	rest        time.Duration // the shortest
	ready       chan struct{} // closed after the first pass

	mu    sync.RWMutex  // held to read while index is searched
	index *search.Index // nil unless Run has it open
}

// New returns a library whose index is cached in dir. The embedder may be nil. Pages pass through
// redact before they are stored or embedded.
func New(cfg map[string]config.Docs, dir string, extractor *extract.Extractor, embedder search.Embedder, redact func(string) string, log *slog.Logger) *Library {
	l := &Library{dir: dir, embedder: embedder, redact: redact, log: log, rest: shortestRest, ready: make(chan struct{})}
	for _, name := range slices.Sorted(maps.Keys(cfg)) {
		from := folder{cfg[name], name, extractor, within(cfg, name)}
		l.collections = append(l.collections, newCollection(from, redact, log.With("docs", name)))
	}
	return l
}

// Run indexes the documents and keeps them fresh until ctx ends. With neither documents nor help
// channels, it returns at once.
func (l *Library) Run(ctx context.Context) {
	l.follow(ctx)
	if !l.help.on() {
		return
	}
	<-ctx.Done()
	if err := l.help.index.Close(); err != nil {
		l.log.Warn("the index of promoted answers did not close cleanly", "error", err)
	}
}

// follow opens the index again whenever it fails.
func (l *Library) follow(ctx context.Context) {
	passed := sync.OnceFunc(func() { close(l.ready) })
	defer passed()
	for failures := 1; len(l.collections) > 0; failures++ {
		err := l.keepFresh(ctx, passed)
		if ctx.Err() != nil {
			return
		}
		l.log.Error("the index of documents failed, and will be opened again; check the disk, or delete the folder", "folder", l.dir, "error", err)
		for _, c := range l.collections {
			c.publish("its index failed: " + err.Error())
		}
		if pace.Sleep(ctx, pace.Backoff{First: l.rest, Max: longestRest}.After(failures)) != nil {
			return
		}
	}
}

func (l *Library) keepFresh(ctx context.Context, passed func()) error {
	index, err := search.Open(l.dir, l.embedder, l.log)
	if err != nil {
		return err
	}
	l.serve(index)
	defer func() {
		l.serve(nil)
		if err := index.Close(); err != nil {
			l.log.Warn("the index of documents did not close cleanly", "error", err)
		}
	}()
	if err := l.resume(ctx, index); err != nil {
		return err
	}
	for {
		var looking time.Duration
		for _, c := range l.collections {
			took, err := c.refresh(ctx, index)
			if err != nil {
				return err
			}
			looking += took
		}
		passed()
		if err := pace.Sleep(ctx, min(max(looking*restFactor, l.rest), longestRest)); err != nil {
			return err
		}
	}
}

func (l *Library) serve(index *search.Index) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.index = index
}

// resume learns what the index holds, and removes collections that are no longer configured.
func (l *Library) resume(ctx context.Context, index *search.Index) error {
	ids, err := index.IDs(ctx)
	if err != nil {
		return err
	}
	for _, c := range l.collections {
		clear(c.pages)
	}
	var strays []string
	for _, text := range ids {
		id := parseID(text)
		if c := l.scoped(id.scope); c != nil {
			c.pages[id.path] = page{id.version, c.pages[id.path].passages + 1}
		} else {
			strays = append(strays, text)
		}
	}
	return index.Update(ctx, nil, strays)
}

func (l *Library) scoped(scope string) *collection {
	for _, c := range l.collections {
		if c.scope == scope {
			return c
		}
	}
	return nil
}

// Ready waits until Run has been through all documents once, or has ended.
func (l *Library) Ready(ctx context.Context) error {
	select {
	case <-l.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Health returns the state of each collection, by name.
func (l *Library) Health() []Health {
	var all []Health
	for _, c := range l.collections {
		all = append(all, *c.health.Load())
	}
	return all
}
