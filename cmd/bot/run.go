package main

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context, w *wiring) (err error) {
	services := w.services()
	if len(services) == 0 && w.config.Console.Listen == "" {
		return errors.New("no chat platform is set up: set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_BOT_TOKEN; " +
			"or try the agent in this terminal with `bot chat`")
	}
	store, err := w.awaitStore(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	parts, err := w.build(store, services)
	if err == nil && len(services) > 0 { // with the console alone, its chat page says what to set
		err = parts.checkModels(ctx)
	}
	if err != nil {
		return err
	}

	handlers := w.handlers(store)
	if w.config.Console.Listen == "" {
		defer w.serveControl(ctx, handlers)()
		return parts.serve(ctx)
	}
	server, err := w.openConsole(&parts)
	if err != nil {
		return err
	}
	handlers[loginHandler] = printLoginLink(server)
	defer w.serveControl(ctx, handlers)()
	w.announce(ctx, server)

	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // it outlasts the turns that people watch
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Run(serving) })
	group.Go(func() error {
		defer stop()
		return parts.serve(ctx)
	})
	return group.Wait()
}

// unlessStopped drops an error that came of being told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return nil
}
