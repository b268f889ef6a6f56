package main

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/console"
	"bobbin/internal/control"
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
	defer w.serveControl(ctx, store)()
	parts, err := w.assemble(ctx, store, platforms...)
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
	group.Go(func() error { return parts.serve(ctx) })
	return group.Wait()
}

// serveControl lets commands reach the store while this process has it locked.
func (w *wiring) serveControl(ctx context.Context, store *bolt.Store) (stop func()) {
	server, err := control.Listen(w.controlPath(), w.handlers(store))
	if err != nil {
		w.log.Warn("could not make the control socket, so backup, export and erase need the bot stopped", "error", err)
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { server.Run(ctx) })
	return func() {
		cancel()
		serving.Wait()
	}
}
