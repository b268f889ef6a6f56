package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"bobbin/internal/cluster"
	"bobbin/internal/pace"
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
	db, err := postgres.Open(ctx, cfg.URL, w.log)
	if err != nil {
		return nil, err
	}
	if err := w.checkMigrated(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// checkMigrated keeps an empty database from taking the file's place, after which migrate would refuse it.
func (w *wiring) checkMigrated(ctx context.Context, db *postgres.Store) error {
	empty, err := db.Empty(ctx)
	if empty && w.findFile() == nil {
		return fmt.Errorf("%s is empty, but there is a store in %s: run `bot migrate` to copy it, or remove the file to start afresh", db, w.config.Store.Path)
	}
	return err
}

// awaitStore opens the store, and waits for a database that is away.
func (w *wiring) awaitStore(ctx context.Context) (store, error) {
	_ = os.MkdirAll(filepath.Dir(w.config.Store.Path), 0o700) // for the socket and the index, which say so if they lack it
	redial := pace.Backoff{First: 250 * time.Millisecond, Max: 5 * time.Second}
	for failures := 1; ; failures++ {
		s, err := w.openStore(ctx)
		if _, away := errors.AsType[postgres.UnreachableError](err); !away {
			return s, err
		}
		if failures == 1 {
			w.log.Warn("cannot reach the database; will keep trying", "error", err)
		}
		if err := pace.Sleep(ctx, redial.After(failures)); err != nil {
			return nil, err
		}
	}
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

// wiping says what the store's Wipe does, and what it leaves.
func (w *wiring) wiping() (did, caveat string) {
	if w.config.Store.URL == "" {
		return "wiped the store's free pages", ""
	}
	caveat = "No query finds their words now, but PostgreSQL's files may hold them until the space is reused or VACUUM FULL " +
		"has run, and so do its write-ahead log, WAL archives, replicas' files and backups until those are recycled.\n"
	if w.findFile() == nil {
		caveat += "Their words from before the migration are still in " + w.config.Store.Path + ": delete that file.\n"
	}
	return "vacuumed the database", caveat
}

// peersOf returns the other processes that share a store.
func peersOf(store memory.Store) cluster.Peers {
	if shared, ok := store.(cluster.Peers); ok {
		return shared
	}
	return cluster.Alone{}
}
