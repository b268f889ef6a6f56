// Package slack connects the bot to one Slack workspace: events come in by Socket Mode, and
// messages go out by the Web API.
package slack

import (
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/markdown"
	"bobbin/internal/pace"
)

const platform = "slack"

// Adapter is Slack as a chat.Service.
type Adapter struct {
	cfg     config.Slack
	catchUp time.Duration
	log     *slog.Logger
	http    *http.Client // has no timeout, since every call has a deadline
	api     *slackgo.Client
	gate    pace.Gate

	connected atomic.Bool

	identity  *cache.Cache[struct{}, identity]
	profiles  *cache.Cache[string, profile]
	elsewhere *cache.Cache[string, struct{}] // people whom an event placed in another team
	groups    *cache.Cache[struct{}, directory]
	members   *cache.Cache[string, []string] // of the groups that came without them
	files     *cache.Cache[string, file]
	names     *cache.Cache[string, string] // of channels

	state atomic.Pointer[chat.State] // nil until Listen

	// spareLookups counts every call of users.info. Once it is full, only askers are looked up.
	spareLookups pace.Window
	// threadReads counts every reading of a thread. Once it is full, History and Find go on, a sweep slows,
	// and the readings that live messages wait for stop. Those two each have less, so that neither
	// starves the other. Direct messages are read under another of Slack's limits.
	threadReads, sweepReads, liveReads, directReads pace.Window

	silence time.Duration // how long a socket may carry nothing, not even a ping
}

var _ chat.Service = (*Adapter)(nil)

// New returns an adapter that answers missed questions up to the age of catchUp. It does no I/O.
func New(cfg config.Slack, catchUp time.Duration, transport http.RoundTripper, log *slog.Logger) *Adapter {
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	a := &Adapter{
		cfg: cfg, catchUp: catchUp, log: log, http: client,
		api:          slackgo.New(cfg.BotToken, slackgo.OptionAPIURL(cfg.APIURL), slackgo.OptionHTTPClient(client)),
		identity:     cache.New[struct{}, identity](1, 24*time.Hour),
		profiles:     cache.New[string, profile](10_000, time.Hour),
		elsewhere:    cache.New[string, struct{}](10_000, 24*time.Hour),
		groups:       cache.New[struct{}, directory](1, groupsLast),
		members:      cache.New[string, []string](1000, groupsLast),
		files:        cache.New[string, file](1000, 10*time.Minute),
		names:        cache.New[string, string](10_000, time.Hour),
		spareLookups: pace.Window{Rate: pace.Rate{N: 50, Per: time.Minute}}, // half of Slack's limit
		threadReads:  pace.Window{Rate: pace.Rate{N: 40, Per: time.Minute}},
		sweepReads:   pace.Window{Rate: pace.Rate{N: 30, Per: time.Minute}},
		liveReads:    pace.Window{Rate: pace.Rate{N: 20, Per: time.Minute}},
		directReads:  pace.Window{Rate: pace.Rate{N: 30, Per: time.Minute}},
		silence:      30 * time.Second,
	}
	for _, w := range []*pace.Window{&a.spareLookups, &a.threadReads, &a.sweepReads, &a.liveReads, &a.directReads} {
		w.Among = a.nodes
	}
	return a
}

// Traits implements chat.Platform. The rates are a little under Slack's.
func (a *Adapter) Traits() chat.Traits {
	return chat.Traits{
		Name: platform, Approvals: a.cfg.ApprovalsChannel,
		// Slack takes 50 blocks, but only 13,200 characters with each heading counted as 100 more.
		Dialect:      markdown.Dialect{Limit: 10_000, Blocks: 32, Headings: 6, Rules: true, Tables: true, Tags: true},
		LiteralLimit: 3000,
		MaxParts:     4,
		Edits:        pace.Rate{N: 45, Per: time.Minute},
		EditGap:      2500 * time.Millisecond,
		Posts:        pace.Rate{N: 270, Per: time.Minute},
		ChannelPosts: pace.Rate{N: 5, Per: 5 * time.Second},
		Typing:       pace.Rate{N: 540, Per: time.Minute},
		TypingLasts:  2 * time.Minute,
	}
}
