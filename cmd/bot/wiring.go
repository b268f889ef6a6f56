package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"bobbin/adapters/discord"
	"bobbin/adapters/slack"
	"bobbin/agent"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/extract"
	"bobbin/internal/llm"
	"bobbin/internal/secret"
	"bobbin/memory"
	"bobbin/tools"
	"bobbin/tools/mcp"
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

// parts returns all that an agent needs, once it is known which models to ask.
func (w *wiring) parts(ctx context.Context, store memory.Store, platforms ...chat.Platform) (agent.Parts, error) {
	cfg := w.config
	p := agent.Parts{
		Config: cfg, Store: store, Platforms: platforms, Files: extract.New(), Redact: w.secrets.Redact, Log: w.log,
		Approvals: map[string]string{"slack": cfg.Slack.ApprovalsChannel, "discord": cfg.Discord.ApprovalsChannel},
	}
	builtin, err := tools.Builtin(cfg.Tools, w.transport, p.Files)
	if err != nil {
		return p, err
	}
	if p.Tools, err = tools.NewRegistry(cfg.Tools, w.secrets.Redact, w.log, builtin...); err != nil {
		return p, err
	}
	p.Models, err = w.models(ctx)
	return p, err
}

// models returns the model of each profile. Those that use the main one share its client, and so
// what it has learnt of the provider.
func (w *wiring) models(ctx context.Context) (map[string]agent.Model, error) {
	main := llm.New(w.config.Model, w.transport, w.log)
	models := map[string]agent.Model{"": main}
	for name, profile := range w.config.Profiles {
		if models[name] = main; !reflect.DeepEqual(profile.Model, w.config.Model) {
			own := llm.New(profile.Model, w.transport, w.log)
			if err := own.Check(ctx); err != nil {
				return nil, fmt.Errorf("profiles.%s: %w", name, err)
			}
			models[name] = own
		}
	}
	return models, main.Check(ctx)
}

// serve runs an agent, and the tool servers that it needs, until the agent stops.
func (w *wiring) serve(ctx context.Context, p agent.Parts) error {
	servers := mcp.New(w.config.Tools.MCP, p.Tools, w.transport, w.log)
	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // they outlast the turns that still use them
	var background sync.WaitGroup
	background.Go(func() { servers.Run(serving) })
	servers.Ready(ctx)
	err := agent.New(p).Run(ctx)
	stop()
	background.Wait()
	return errors.Join(err, p.Files.Close())
}
