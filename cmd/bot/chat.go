package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bobbin/adapters/terminal"
	"bobbin/internal/config"
	"bobbin/memory"
)

type chatCommand struct {
	Question []string `arg:"" optional:"" passthrough:"all" help:"Answer this and exit."`
}

// Run uses a store of its own, which it throws away, so it can run beside the bot.
func (c chatCommand) Run(ctx context.Context, w *wiring) error {
	if slices.ContainsFunc(c.Question, func(word string) bool { return word == "--config" || strings.HasPrefix(word, "--config=") }) {
		return errors.New("put --config before the question, or the question would go to another config's model")
	}
	w.config.Schedules = config.Schedules{} // nothing would be left to fire them
	return w.onScratchStore(func(store memory.Store, _ string) error {
		parts, err := w.assemble(ctx, store, terminal.New(terminal.Options{
			Question: strings.Join(c.Question, " "), In: w.stdin, Out: w.stdout, Aside: w.stderr,
		}))
		if err != nil {
			return err
		}
		return parts.serve(ctx)
	})
}
