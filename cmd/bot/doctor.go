package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/control"
	"bobbin/internal/doctor"
	"bobbin/internal/secret"
)

const writeHandler = "try a write"

type doctorCommand struct {
	Offline bool `help:"Check only the config, whose variables may be unset. For CI."`
}

func (c doctorCommand) Run(ctx context.Context, p process, named configPath) error {
	path := string(named)
	if c.Offline {
		cfg, unset, err := config.Lint(path, p.env)
		return doctor.Run(ctx, p.stdout, secret.NewRedactor(cfg.Secrets).Redact, doctor.Config(path, unset, err), doctor.Approvals(cfg))
	}
	w, err := newWiring(p, path)
	if err != nil {
		return doctor.Run(ctx, p.stdout, secret.NewRedactor(nil).Redact, doctor.Config(path, nil, err))
	}
	defer w.transport.CloseIdleConnections()
	w.log = slog.New(slog.DiscardHandler) // the findings say it all
	cfg, running := w.config, w.running(ctx)
	storeCheck, bots := w.checkStore(ctx, running)
	if running {
		storeCheck = doctor.Writable(storeCheck, func(ctx context.Context) error { return w.callBot(ctx, writeHandler, io.Discard) })
	}
	return doctor.Run(ctx, p.stdout, w.secrets.Redact, slices.Concat(
		[]doctor.Check{doctor.Config(path, nil, nil), doctor.Approvals(cfg), storeCheck, doctor.Console(cfg.Console, running)},
		w.platformChecks(bots),
		doctor.Models(cfg, w.transport),
		[]doctor.Check{doctor.Embeddings(cfg.Embeddings, w.transport), doctor.Docs(cfg.Docs), doctor.MCP(cfg.Tools, w.transport)},
	)...)
}

// checkStore opens the store as the bot would, and also tells how many bots are running on it.
func (w *wiring) checkStore(ctx context.Context, running bool) (_ doctor.Check, bots int) {
	if w.config.Store.URL != "" {
		db, err := w.openStore(ctx)
		if err == nil {
			bots = peersOf(db).Nodes() - 1
			err = db.Close()
		}
		return doctor.Database(fmt.Sprint(db), bots, err), bots
	}
	if running {
		bots = 1
	}
	return doctor.File(w.config.Store.Path, running, func() error {
		file, err := w.openStore(ctx)
		if err != nil {
			return err
		}
		return file.Close()
	}), bots
}

// running tells whether a bot answers on the store's control socket. A refusal is an answer.
func (w *wiring) running(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	err := w.callBot(ctx, "", io.Discard)
	return !errors.Is(err, control.ErrUnreachable) && ctx.Err() == nil
}

func (w *wiring) platformChecks(bots int) (checks []doctor.Check) {
	channels := slices.Clone(w.config.Access.Channels)
	for _, profile := range w.config.Profiles {
		channels = append(channels, profile.Channels...)
	}
	channels = slices.DeleteFunc(channels, func(id string) bool { return id == access.Direct })
	for _, service := range w.services() {
		checks = append(checks, func(ctx context.Context) []chat.Finding { return service.Check(ctx, channels, bots) })
	}
	if len(checks) == 0 {
		checks = append(checks, doctor.Found(chat.Finding{Subject: "platforms", Verdict: chat.Flawed,
			Detail: "none is set up, so the bot answers only in its console; set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_BOT_TOKEN"}))
	}
	return checks
}
