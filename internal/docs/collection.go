package docs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"bobbin/internal/search"
)

const (
	// format is numbered anew whenever pages are cut differently, so that all are indexed again.
	format = "1"
	// batchSize is how many passages are indexed at a time, which bounds memory.
	batchSize = 500
)

// passageID says all that is needed to tell whether a passage is current, so the index needs no
// second record that could disagree with it.
type passageID struct{ scope, path, version string }

func (id passageID) numbered(n int) string {
	return strings.Join([]string{id.scope, id.path, id.version, strconv.Itoa(n)}, "\x00")
}

func parseID(text string) (id passageID) {
	if parts := strings.Split(text, "\x00"); len(parts) == 4 {
		id = passageID{parts[0], parts[1], parts[2]}
	}
	return id
}

// collection is one [docs.NAME].
type collection struct {
	folder folder
	scope  string // holds the path, so that a collection never inherits what was indexed from another folder
	redact func(string) string
	log    *slog.Logger
	health atomic.Pointer[Health]

	// Only Library.Run uses these. They are by path.
	pages   map[string]page
	skipped map[string]listing
}

type page struct {
	version  string
	passages int
}

// batch is changes to whole pages that have not reached the index yet.
type batch struct {
	add    []search.Passage
	remove []string
}

func newCollection(from folder, redact func(string) string, log *slog.Logger) *collection {
	c := &collection{
		folder: from, scope: strconv.Quote(from.name) + format + from.Path, redact: redact, log: log,
		pages: map[string]page{}, skipped: map[string]listing{},
	}
	c.publish("")
	return c
}

// refresh indexes what has changed, and returns how long it took to find that out. A folder that
// cannot be listed may only be unmounted, so its pages stay.
func (c *collection) refresh(ctx context.Context, index *search.Index) (time.Duration, error) {
	start := time.Now()
	listed, err := c.folder.list(ctx)
	looking := time.Since(start)
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case err != nil:
		if err.Error() != c.health.Load().Problem {
			c.log.Error("documents cannot be read", "error", err)
		}
		c.publish(err.Error())
		return looking, nil
	}
	before := maps.Clone(c.pages)
	if err := c.apply(ctx, index, listed); err != nil {
		return 0, err
	}
	if h := c.publish(""); !maps.Equal(before, c.pages) {
		c.log.Info("documents were indexed", "pages", h.Pages, "passages", h.Passages, "skipped", len(h.Skipped), "took", time.Since(start).Round(time.Millisecond))
	}
	return looking, nil
}

func (c *collection) apply(ctx context.Context, index *search.Index, listed map[string]listing) error {
	var b batch
	for path, indexed := range c.pages {
		if now, ok := listed[path]; !ok || now.err != nil {
			c.drop(&b, path, indexed)
		}
	}
	maps.DeleteFunc(c.skipped, func(path string, _ listing) bool { _, ok := listed[path]; return !ok })
	for _, path := range c.changed(listed) {
		now := listed[path]
		if now.err == nil {
			now.err = c.read(ctx, &b, path, now.version)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		c.note(path, now)
		if len(b.add) < batchSize {
			continue
		}
		if err := index.Update(ctx, b.add, b.remove); err != nil {
			return err
		}
		b = batch{}
		c.publish("")
	}
	return index.Update(ctx, b.add, b.remove)
}

// changed returns, in order, the pages that are worth reading or reporting.
func (c *collection) changed(listed map[string]listing) []string {
	var paths []string
	for path, now := range listed {
		skip := c.skipped[path]
		_, passing := errors.AsType[*fs.PathError](skip.err)
		if now.err != nil || now.version != c.pages[path].version && (now.version != skip.version || passing) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (c *collection) read(ctx context.Context, b *batch, path, version string) error {
	c.drop(b, path, c.pages[path])
	sections, err := c.folder.read(ctx, path)
	if err != nil {
		return err
	}
	id, n := passageID{c.scope, path, version}, 0
	for _, s := range sections {
		title := c.redact(s.title)
		for _, text := range split(c.redact(s.text)) { // in this order, since half a secret is not recognised
			b.add = append(b.add, search.Passage{ID: id.numbered(n), Scope: c.scope, Title: title, Text: text, Anchor: s.anchor})
			n++
		}
	}
	c.pages[path] = page{version, n}
	return nil
}

func (c *collection) drop(b *batch, path string, indexed page) {
	for n := range indexed.passages {
		b.remove = append(b.remove, passageID{c.scope, path, indexed.version}.numbered(n))
	}
	delete(c.pages, path)
}

// note records how reading a page went, and reports each failure once.
func (c *collection) note(path string, now listing) {
	if now.err == nil {
		delete(c.skipped, path)
		return
	}
	if known := c.skipped[path].err; known == nil || known.Error() != now.err.Error() {
		c.log.Warn("a document was skipped", "file", path, "reason", now.err)
	}
	c.skipped[path] = now
}

func (c *collection) publish(problem string) Health {
	h := Health{Name: c.folder.name, Pages: len(c.pages), Problem: problem}
	for _, p := range c.pages {
		h.Passages += p.passages
	}
	for _, path := range slices.Sorted(maps.Keys(c.skipped)) {
		h.Skipped = append(h.Skipped, Skipped{path, c.skipped[path].err.Error()})
	}
	c.health.Store(&h)
	return h
}
