package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"bobbin/adapters/discord"
	"bobbin/adapters/slack"
	"bobbin/agent"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/secret"
	"bobbin/memory"
	"bobbin/tools"
)

const (
	// idleConnections is how many connections to each host are kept for the next call.
	idleConnections = 256
	// dialTimeout is short so that a silent host soon gives way to a retry or a fallback.
	dialTimeout = 5 * time.Second
)

// wiring builds the parts that the config asks for.
type wiring struct {
	process
	config    config.Config
	secrets   *secret.Redactor
	level     slog.LevelVar
	log       *slog.Logger
	transport *http.Transport
}

func newWiring(p process, path string) (*wiring, error) {
	cfg, err := config.Load(path, p.env)
	if err != nil {
		return nil, err
	}
	w := &wiring{process: p, config: cfg, secrets: secret.NewRedactor(cfg.Secrets)}
	if err := w.level.UnmarshalText([]byte(cfg.Log.Level)); err != nil {
		return nil, err
	}
	out, options := w.secrets.Writer(p.stderr), &slog.HandlerOptions{Level: &w.level}
	if w.log = slog.New(slog.NewTextHandler(out, options)); cfg.Log.Format == "json" {
		w.log = slog.New(slog.NewJSONHandler(out, options))
	}
	w.transport = http.DefaultTransport.(*http.Transport).Clone()
	w.transport.MaxIdleConns, w.transport.MaxIdleConnsPerHost = 0, idleConnections
	w.transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return w, nil
}

func (w *wiring) platforms() (platforms []chat.Platform) {
	cfg := w.config
	if cfg.Slack.BotToken != "" {
		platforms = append(platforms, slack.New(cfg.Slack, cfg.Agent.CatchUp.Duration, w.transport, w.log))
	}
	if cfg.Discord.Token != "" {
		platforms = append(platforms, discord.New(cfg.Discord, cfg.Agent.CatchUp.Duration, w.transport, w.log))
	}
	return platforms
}

// parts returns all that an agent needs, once it is known which model to ask.
func (w *wiring) parts(ctx context.Context, store memory.Store, platforms ...chat.Platform) (agent.Parts, error) {
	builtin, err := tools.Builtin(w.config.Tools, w.transport)
	if err != nil {
		return agent.Parts{}, err
	}
	registry, err := tools.NewRegistry(w.config.Tools, w.secrets.Redact, w.log, builtin...)
	if err != nil {
		return agent.Parts{}, err
	}
	model := llm.New(w.config.Model, w.transport, w.log)
	return agent.Parts{
		Config: w.config, Store: store, Model: model, Tools: registry, Platforms: platforms,
		Redact: w.secrets.Redact, Log: w.log,
	}, model.Check(ctx)
}
