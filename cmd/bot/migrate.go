package main

import (
	"context"
	"errors"
	"fmt"

	"bobbin/memory/bolt"
	"bobbin/memory/postgres"
)

type migrateCommand struct{}

func (migrateCommand) Run(ctx context.Context, w *wiring) (err error) {
	cfg := w.config.Store
	if cfg.URL == "" {
		return errors.New("there is no database to copy into: set store.url to an empty PostgreSQL database")
	}
	if err := w.findFile(); err != nil {
		return err
	}
	file, err := bolt.Open(cfg.Path)
	if errors.Is(err, bolt.ErrInUse) {
		return fmt.Errorf("the store %s is %w: stop the bot first", cfg.Path, bolt.ErrInUse)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	db, err := postgres.Open(ctx, cfg.URL, w.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	n, err := db.Import(ctx, file.Dump)
	if err != nil {
		return fmt.Errorf("copy into %s: %w", db, err)
	}
	_, err = fmt.Fprintf(w.stdout, "Copied %s into %s, and checked every record.\n"+
		"Threads: %d (%d unfinished). Entries: %d. Waiting inputs: %d. Files: %d. Names of events: %d. Meters: %d. Values: %d.\n"+
		"The file is no longer used, and bot erase will not reach it: delete it once the nodes run well.\n",
		cfg.Path, db, n.Threads, n.Unfinished, n.Entries, n.Inputs, n.Files, n.Names, n.Meters, n.Values)
	return err
}
