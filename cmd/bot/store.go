package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/memory/postgres"
)

// store is a *bolt.Store or a *postgres.Store.
type store interface {
	memory.Store
	io.Closer
}

func (w *wiring) openStore(ctx context.Context) (store, error) {
	cfg := w.config.Store
	if cfg.URL == "" {
		return bolt.Open(cfg.Path)
	}
	_ = os.MkdirAll(filepath.Dir(cfg.Path), 0o700) // for the socket and the index, which say so if they lack it
	return postgres.Open(ctx, cfg.URL, w.log)
}

func (w *wiring) storeName() string {
	if w.config.Store.URL != "" {
		return "the database at store.url"
	}
	return w.config.Store.Path
}

// findFile keeps a command from making a store where there is none.
func (w *wiring) findFile() error {
	if _, err := os.Stat(w.config.Store.Path); err != nil {
		return fmt.Errorf("found no store: %w: check --config and store.path", err)
	}
	return nil
}

// scrub clears away what an erasure has deleted, as far as the store can, and says how far that is.
func scrub(ctx context.Context, s store) (did, caveat string, _ error) {
	if db, ok := s.(*postgres.Store); ok {
		return "vacuumed the database", "No query finds their words now, but PostgreSQL's files may hold them until the space is reused or VACUUM FULL " +
			"has run, and so do its write-ahead log, WAL archives, replicas' files and backups until those are recycled.\n", db.Vacuum(ctx)
	}
	return "compacted the store", "", s.(*bolt.Store).Compact()
}
