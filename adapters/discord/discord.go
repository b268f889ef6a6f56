// Package discord connects the bot to Discord: events from the gateway, calls to the REST API,
// and Discord's dialect, limits and errors.
package discord

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/cache"
	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/pace"
)

const (
	name         = "discord"
	contentLimit = 2000
	textLimit    = contentLimit - pingRoom

	// recentSize bounds each cache of things that matter only while a turn runs.
	recentSize = 20_000
)

// Adapter is Discord as a chat.Service.
type Adapter struct {
	cfg     config.Discord
	api     *api
	cdn     *cdn
	dir     *directory
	servers *servers
	catchUp time.Duration
	timing  timing
	log     *slog.Logger

	connected atomic.Bool

	homes   *cache.Cache[chat.MessageID, string]   // by thread, the channel that its replies go to
	deleted *cache.Cache[chat.MessageID, struct{}] // the bot's own deletions, which echo back
	scanned *cache.Cache[search, chat.MessageID]   // how far a Find got before it failed
	gone    *cache.Cache[string, struct{}]         // channels whose names were refused
}

var _ chat.Service = (*Adapter)(nil)

// New returns an adapter that answers messages missed for up to catchUp. It does no I/O.
func New(cfg config.Discord, catchUp time.Duration, transport http.RoundTripper, log *slog.Logger) *Adapter {
	api, log := newAPI(cfg, transport), log.With("platform", name)
	return &Adapter{
		api: api, cdn: newCDN(cfg.APIURL, transport), dir: newDirectory(api), servers: newServers(cfg.Guilds, log),
		cfg: cfg, catchUp: catchUp, timing: defaultTiming, log: log,
		homes:   cache.New[chat.MessageID, string](recentSize, time.Hour),
		deleted: cache.New[chat.MessageID, struct{}](recentSize, time.Minute),
		gone:    cache.New[string, struct{}](recentSize, time.Hour),
		scanned: cache.New[search, chat.MessageID](recentSize, time.Hour),
	}
}

// Traits implements chat.Platform. The rates leave room within Discord's 50 requests a second for
// ten new threads and their answers.
func (a *Adapter) Traits() chat.Traits {
	return chat.Traits{
		Name:         name,
		Approvals:    a.cfg.ApprovalsChannel,
		Dialect:      markdown.Dialect{Limit: textLimit, Headings: 3},
		LiteralLimit: literalLimit,
		MaxParts:     10,
		Edits:        pace.Rate{N: 12, Per: time.Second},
		EditGap:      2 * time.Second,
		Posts:        pace.Rate{N: 20, Per: time.Second},
		Typing:       pace.Rate{N: 10, Per: time.Second},
		TypingLasts:  10 * time.Second,
	}
}

// Listen implements chat.Platform. It does not wait for the second that discordgo sleeps away
// after a connection has ended; nothing is submitted in that time.
func (a *Adapter) Listen(ctx context.Context, in chat.Inbox, state chat.State) error {
	if err := a.listen(ctx, in, state); ctx.Err() == nil {
		return err
	}
	return nil
}

func (a *Adapter) listen(ctx context.Context, in chat.Inbox, state chat.State) error {
	var budget *identifyBudget
	if err := catchup.Insist(ctx, a.log, func() (err error) {
		if err = a.servers.recall(ctx, state); err == nil {
			budget, err = loadIdentifyBudget(ctx, state, a.timing.identifyGap)
		}
		return err
	}); err != nil {
		return err
	}
	tracker, err := catchup.Open(ctx, in, state, a.catchUp, a.log)
	if err != nil {
		return err
	}
	missed := newBacklog(a, tracker)
	live := newListener(a, state, tracker)
	socket := &gateway{api: a.api, events: live, budget: budget, up: &a.connected, timing: a.timing, log: a.log}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return socket.run(ctx) })
	group.Go(func() error { live.run(ctx); return nil })
	group.Go(func() error { live.acknowledge(ctx); return nil })
	group.Go(func() error { tracker.Run(ctx, missed); return nil })
	return group.Wait()
}

// Connected tells whether a session is ready, on a socket that has missed no heartbeat.
func (a *Adapter) Connected() bool { return a.connected.Load() }

// Resolve implements chat.Platform. Discord's messages carry their names, and it tells no zones.
func (a *Adapter) Resolve(_ context.Context, e chat.Event) chat.Event { return e }
