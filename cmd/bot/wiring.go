package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"bobbin/adapters/discord"
	"bobbin/adapters/slack"
	"bobbin/agent"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/docs"
	"bobbin/internal/extract"
	"bobbin/internal/facts"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/schedule"
	"bobbin/internal/secret"
	"bobbin/memory"
	"bobbin/tools"
	"bobbin/tools/mcp"
)

const (
	// idleConnections is how many connections to each host are kept for the next call.
	idleConnections = 1024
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
	guard     tools.Guard
}

func newWiring(p process, path string) (*wiring, error) {
	cfg, err := config.Load(path, p.env)
	if err != nil {
		return nil, err
	}
	w := &wiring{process: p, config: cfg, secrets: secret.NewRedactor(cfg.Secrets), guard: tools.PublicOnly()}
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

func (w *wiring) services() (services []chat.Service) {
	cfg := w.config
	if cfg.Slack.BotToken != "" {
		services = append(services, slack.New(cfg.Slack, cfg.Agent.CatchUp.Duration, w.transport, w.log))
	}
	if cfg.Discord.Token != "" {
		services = append(services, discord.New(cfg.Discord, cfg.Agent.CatchUp.Duration, w.transport, w.log))
	}
	return services
}

// assembly is an agent's parts, and what must run beside it.
type assembly struct {
	agent.Parts
	services []chat.Service // among its platforms
	library  *docs.Library
	servers  *mcp.Servers
	clients  map[string]*llm.Client // the distinct models, by profile; "" is the main one
}

// assemble returns all that an agent needs, once it is known which models to ask.
func (w *wiring) assemble(ctx context.Context, store memory.Store, platforms ...chat.Platform) (assembly, error) {
	a, err := w.build(store, nil, platforms...)
	if err != nil {
		return a, err
	}
	return a, a.checkModels(ctx)
}

// build returns all that an agent needs, without contacting anything.
func (w *wiring) build(store memory.Store, services []chat.Service, platforms ...chat.Platform) (a assembly, err error) {
	for _, service := range services {
		platforms = append(platforms, service)
	}
	a.services = services
	cfg := w.config
	embedder := llm.NewEmbedder(cfg.Embeddings, w.transport)
	a.Parts = agent.Parts{
		Config: cfg, Store: store, Platforms: platforms, Files: extract.New(cfg.Store.Path+".pdf", w.log), Redact: w.secrets.Redact, Log: w.log,
		Nodes:     peersOf(store).Nodes,
		Live:      journal.NewLive(),
		Schedules: schedule.New(store, cfg.Schedules, cfg.Agent.TimeZone, w.log),
		Facts:     facts.New(store, cfg.Memory.FactsPerPlace, embedder, w.log),
	}
	a.library = docs.New(cfg.Docs, cfg.Store.Path+".index", a.Files, embedder, w.secrets.Redact, w.log)
	a.library.AddHelp(store, helpProfiles(cfg), linker(services))
	offered, err := tools.Builtin(cfg.Tools, w.transport, w.guard, a.Files)
	if err != nil {
		return a, err
	}
	if tool, ok := a.library.Tool(); ok {
		offered = append(offered, tool)
	}
	if a.Tools, err = tools.NewRegistry(cfg.Tools, w.secrets.Redact, w.log, slices.Concat(offered, a.Facts.Tools(), a.Schedules.Tools(), a.library.HelpTools())...); err != nil {
		return a, err
	}
	a.servers = mcp.New(cfg.Tools.MCP, a.Tools, w.transport, w.log)
	if cfg.Memory.Model.BaseURL != "" {
		a.Summariser = llm.New(cfg.Memory.Model, w.transport, w.log)
	}
	a.Models, a.clients = w.models()
	return a, nil
}

func helpProfiles(cfg config.Config) (names []string) {
	for name, profile := range cfg.Profiles {
		if profile.Help {
			names = append(names, name)
		}
	}
	return names
}

// linker returns a function that gives a thread's link, where its platform has links.
func linker(services []chat.Service) func(chat.Thread) string {
	return func(t chat.Thread) string {
		for _, service := range services {
			if service.Traits().Name == t.Platform {
				return service.Link(t, t.ID)
			}
		}
		return ""
	}
}

// models returns the model of each profile. Those that use the main one share its client, and so
// what it has learnt of the provider.
func (w *wiring) models() (map[string]agent.Model, map[string]*llm.Client) {
	main := llm.New(w.config.Model, w.transport, w.log)
	models, clients := map[string]agent.Model{"": main}, map[string]*llm.Client{"": main}
	for name, profile := range w.config.Profiles {
		if models[name] = main; !reflect.DeepEqual(profile.Model, w.config.Model) {
			clients[name] = llm.New(profile.Model, w.transport, w.log)
			models[name] = clients[name]
		}
	}
	return models, clients
}

// checkModels finds the name of each model that has none.
func (a assembly) checkModels(ctx context.Context) error {
	for name, client := range a.clients {
		if err := client.Check(ctx); err != nil && name != "" {
			return fmt.Errorf("profiles.%s: %w", name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// serve runs the agent, and what its tools need, until the agent stops.
func (a assembly) serve(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // they outlast the turns that still use them
	var background sync.WaitGroup
	background.Go(func() { a.servers.Run(serving) })
	background.Go(func() { a.library.Run(serving) })
	a.servers.Ready(ctx)
	err := agent.New(a.Parts).Run(ctx)
	stop()
	background.Wait()
	a.Facts.Close()
	return errors.Join(err, a.Files.Close())
}
