package main

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"

	"bobbin/adapters/terminal"
	"bobbin/internal/config"
	"bobbin/memory/bolt"
)

type chatCommand struct {
	Question []string `arg:"" optional:"" passthrough:"all" help:"Answer this and exit."`
}

// Run uses a store of its own, which it throws away, so it can run beside the bot.
func (c chatCommand) Run(ctx context.Context, w *wiring) (err error) {
	dir, err := os.MkdirTemp("", "bobbin-chat-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := bolt.Open(filepath.Join(dir, "chat.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	if w.level.Level() == slog.LevelInfo {
		w.level.Set(slog.LevelWarn)
	}
	w.config.Schedules = config.Schedules{}                                            // nothing would be left to fire them
	w.config.Limits = config.Limits{ParallelTurns: 1, UserTurnsPerMinute: math.MaxInt} // they guard the operator against others

	parts, err := w.assemble(ctx, store, terminal.New(terminal.Options{
		Question: strings.Join(c.Question, " "), In: w.stdin, Out: w.stdout, Aside: w.stderr,
	}))
	if err != nil {
		return err
	}
	return parts.serve(ctx)
}
