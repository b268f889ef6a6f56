package discord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

// The gateway's close codes that call for more than reconnecting.
const (
	closeBadToken         = 4004
	closeBadSequence      = 4007
	closeSessionTimedOut  = 4009
	closeBadShard         = 4010
	closeShardingRequired = 4011
	closeBadVersion       = 4012
	closeBadIntents       = 4013
	closeIntentNotAllowed = 4014
)

const (
	baseIntents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages |
		discordgo.IntentGuildMessageReactions | discordgo.IntentDirectMessageReactions
	// contentFlags are the application's flags of which either grants the message-content intent.
	contentFlags = 1<<18 | 1<<19

	// identifyReserve is how many of the day's Identifies are left for other processes to race for.
	identifyReserve = 5
	// maxResumes is how often in a row resuming may fail before the session is given up.
	maxResumes = 3
	// A connection that works holds the backoff to shakyFailures, and clears it if it lasts stableAfter.
	shakyFailures = 3
	stableAfter   = time.Minute
)

// What the operator is told, by the log and by Check alike.
const (
	fixNetwork = "check the network, any proxy, and discord.api_url"
	noContent  = "the Message Content intent is off, so the bot can read only mentions and direct messages: " +
		"no follow-ups without a mention, no help channels, and no earlier messages of a thread. " +
		"Turn it on under Bot, Privileged Gateway Intents in Discord's Developer Portal, and restart"
)

// timing is how patient and how hasty the adapter is.
type timing struct {
	handshake   time.Duration // for the socket to open, and then for READY or RESUMED
	reconnect   pace.Backoff
	identifyGap time.Duration
	catchUp     pace.Rate
	standing    time.Duration // for all that Standing waits for, the first READY included
}

var defaultTiming = timing{
	handshake:   10 * time.Second,
	reconnect:   pace.Backoff{First: 500 * time.Millisecond, Max: 20 * time.Second},
	identifyGap: 5 * time.Second,
	catchUp:     pace.Rate{N: 10, Per: time.Second},
	standing:    5 * time.Second,
}

// gateway keeps the bot connected. Its fields belong to run.
type gateway struct {
	api    *api
	events *listener
	budget *identifyBudget
	up     *atomic.Bool // events flow
	timing timing
	log    *slog.Logger

	session  *session // nil if the next connection must identify
	failures int
	down     bool // the operator has been told of an outage

	hasContent    bool // the session asks for the message-content intent
	contentDenied bool // the gateway has refused that, whatever the application's flags say
	contentWarned bool
}

// run reconnects until ctx ends, or Discord refuses the bot for good.
func (g *gateway) run(ctx context.Context) error {
	for {
		worked, err := g.connect(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		g.events.enqueue(ctx, dispatch{kind: connectionLost})
		expected, fatal := g.judge(err)
		switch {
		case fatal != nil:
			return fatal
		case worked, g.down, expected && g.failures <= 2*shakyFailures:
			g.log.Debug("reconnecting to Discord", "reason", err)
		default:
			g.down = true
			g.log.Warn("cannot reach Discord; will keep trying", "error", err, "fix", fixNetwork)
		}
		g.failures++
		if err := pace.Sleep(ctx, max(g.timing.reconnect.After(g.failures), chat.Classify(err).RetryAfter)); err != nil {
			return err
		}
	}
}

// connect makes one connection, and returns whether events flowed on it and why it ended.
func (g *gateway) connect(ctx context.Context) (worked bool, err error) {
	if s := g.session; s == nil || !s.started || s.resumes >= maxResumes {
		if g.session, err = g.newSession(ctx); err != nil {
			return false, err
		}
	}
	s := g.session
	s.resumes++
	remote, err := s.dial(ctx, g.timing.handshake)
	if err != nil {
		return false, err
	}
	if !s.started {
		if err := g.budget.spend(ctx); err != nil {
			g.log.Warn("could not store the count of Discord sessions", "error", err)
		}
	}
	start := time.Now()
	err = s.serve(ctx, remote, g.timing.handshake, func() {
		g.up.Store(true)
		if g.down {
			g.log.Info("Discord can be reached again")
		}
		worked, g.down, g.failures = true, false, min(g.failures, shakyFailures)
	})
	g.up.Store(false)
	if worked && time.Since(start) > stableAfter {
		g.failures = 0
	}
	return worked, err
}

// judge acts on the reason why a connection ended, and tells whether Discord meant it to.
func (g *gateway) judge(err error) (expected bool, fatal error) {
	switch {
	case errors.Is(err, errBadToken), closedWith(err, closeBadToken):
		return false, errBadToken
	case closedWith(err, closeShardingRequired, closeBadShard):
		return false, fmt.Errorf("the bot is in more Discord servers than one connection may serve (%w): keep it to fewer than 2,500", err)
	case closedWith(err, closeIntentNotAllowed) && g.hasContent:
		g.session, g.contentDenied = nil, true
		return true, nil
	case closedWith(err, closeBadVersion, closeBadIntents, closeIntentNotAllowed):
		return false, fmt.Errorf("this version of the bot is no longer accepted by Discord (%w): upgrade it", err)
	case errors.Is(err, errInvalidSession), closedWith(err, closeBadSequence, closeSessionTimedOut):
		g.session = nil
		return true, nil
	}
	return errors.Is(err, errReconnect), nil
}

func closedWith(err error, codes ...int) bool {
	closed, ok := errors.AsType[*websocket.CloseError](err)
	return ok && websocket.IsCloseError(closed, codes...)
}

// newSession waits until an Identify is allowed, and prepares it.
func (g *gateway) newSession(ctx context.Context) (*session, error) {
	if wait := g.budget.overdrawn(); wait > 0 {
		g.log.Warn("connecting to Discord too often, which would get the token reset; waiting. Is the bot restarting in a loop?", "wait", wait.Round(time.Second))
	}
	if err := g.budget.await(ctx); err != nil {
		return nil, err
	}
	info, err := get[discordgo.GatewayBotResponse](ctx, g.api, discordgo.EndpointGatewayBot)
	if err != nil {
		return nil, err
	}
	if limit := info.SessionStartLimit; limit.Total > 0 && limit.Remaining <= identifyReserve {
		wait := time.Duration(limit.ResetAfter) * time.Millisecond
		g.log.Warn("Discord's sessions for today are used up; waiting. Is another program using this token?", "wait", wait.Round(time.Second))
		g.down = true
		return nil, later(errors.New("no sessions are left today"), wait)
	}
	return newSession(g.api.token(), info.URL, g.intents(ctx), g.events), nil
}

// intents asks for message content unless Discord is known to refuse it.
func (g *gateway) intents(ctx context.Context) discordgo.Intent {
	app, err := get[application](ctx, g.api, discordgo.EndpointApplication("@me"))
	if g.hasContent = !g.contentDenied && (err != nil || app.readsContent()); g.hasContent {
		return baseIntents | discordgo.IntentMessageContent
	}
	if !g.contentWarned {
		g.contentWarned = true
		g.log.Warn(noContent)
	}
	return baseIntents
}
