package main

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/console"
	"bobbin/memory/bolt"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context, w *wiring) (err error) {
	platforms := w.platforms()
	if len(platforms) == 0 {
		return errors.New("no chat platform is set up: set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_BOT_TOKEN; " +
			"or try the agent in this terminal with `bot chat`")
	}
	store, err := bolt.Open(w.config.Store.Path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	parts, err := w.parts(ctx, store, platforms...)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	if address := w.config.Console.Listen; address != "" {
		server, err := console.Listen(address)
		if err != nil {
			return err
		}
		w.log.Info("serving /healthz", "address", server.Address())
		group.Go(func() error { return server.Run(ctx) })
	}
	group.Go(func() error { return w.serve(ctx, parts) })
	return group.Wait()
}
