package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"bobbin/internal/config"
	"bobbin/internal/eval"
	"bobbin/internal/llm"
	"bobbin/memory"
	"bobbin/memory/bolt"
)

type evalCommand struct {
	Cases string `arg:"" help:"A TOML file of cases, such as examples/cases.toml."`
}

// Run keeps even the documents' index apart from the live one, so it can run beside the bot.
func (c evalCommand) Run(ctx context.Context, w *wiring) error {
	cases, err := eval.Load(c.Cases)
	if err != nil {
		return err
	}
	if w.level.Level() > slog.LevelDebug {
		w.log = slog.New(slog.DiscardHandler) // the report gives each cause, and a log would break its lines
	}
	return w.onScratchStore(func(store memory.Store, path string) error {
		w.config.Store.Path, w.config.Schedules.Jobs, w.config.Access.Deny = path, nil, nil
		parts, err := w.assemble(ctx, store)
		if err == nil {
			err = parts.reachModels(ctx, cases)
		}
		if err != nil {
			return err
		}
		if err := eval.Attach(&parts.Parts, cases, func(ctx context.Context) error { return w.awaitIndex(ctx, parts) }, w.stdout); err != nil {
			return err
		}
		return parts.serve(ctx)
	})
}

// reachModels tries each model that the cases need once, so that they do not all wait out its retries.
func (a assembly) reachModels(ctx context.Context, cases []eval.Case) error {
	tried := map[*llm.Client]bool{}
	for _, c := range cases {
		profile, _ := c.Profile(a.Config.Profiles)
		if client := cmp.Or(a.clients[profile], a.clients[""]); !tried[client] {
			tried[client] = true
			if err := client.Reach(ctx); err != nil {
				return fmt.Errorf("no case was run: %w", err)
			}
		}
	}
	return nil
}

// awaitIndex fails if any documents could not be indexed, since the cases would blame the model.
func (w *wiring) awaitIndex(ctx context.Context, parts assembly) error {
	if len(w.config.Docs) > 0 {
		fmt.Fprintln(w.stderr, "Indexing the documents...")
	}
	if err := parts.library.Ready(ctx); err != nil {
		return err
	}
	for _, health := range parts.library.Health() {
		if health.Problem != "" {
			return fmt.Errorf("docs.%s: %s", health.Name, health.Problem)
		}
	}
	return nil
}

// onScratchStore runs the operator's own work on a store that it throws away, quietly and with no limits.
func (w *wiring) onScratchStore(work func(store memory.Store, path string) error) (err error) {
	if w.level.Level() == slog.LevelInfo {
		w.level.Set(slog.LevelWarn)
	}
	w.config.Limits = config.Limits{ParallelTurns: 1, UserTurnsPerMinute: math.MaxInt} // they guard the operator against others
	dir, err := os.MkdirTemp("", "bobbin-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "bot.db")
	store, err := bolt.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(work(store, path), store.Close())
}
