// Package agent answers questions: it takes events from platforms into the store, and runs the
// ReAct loop on each thread that has work.
//
// Start reading at loop.go. A session holds one thread's lease, and derives each next action from
// stored state alone, so a new turn, a restart and the end of a wait are the same code.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/extract"
	"bobbin/internal/facts"
	"bobbin/internal/journal"
	"bobbin/internal/llm"
	"bobbin/internal/pace"
	"bobbin/internal/reply"
	"bobbin/internal/schedule"
	"bobbin/memory"
	"bobbin/tools"
)

// Model decides the next step of a conversation.
type Model interface {
	Complete(ctx context.Context, r llm.Request) (llm.Reply, error)
}

// Parts are what an agent is made of.
type Parts struct {
	Config     config.Config
	Store      memory.Store
	Nodes      func() int       // how many processes share the store
	Models     map[string]Model // by profile; "" is that of every other place
	Summariser Model            // nil: each thread's own model
	Schedules  *schedule.Book
	Facts      *facts.Book
	Files      *extract.Extractor
	Tools      *tools.Registry
	Platforms  []chat.Platform
	Redact     func(string) string // removes secrets from a text
	Live       *journal.Live
	Log        *slog.Logger
}

// Agent is the bot.
type Agent struct {
	Parts
	running  context.Context   // ends when Run is told to stop
	profiles []*profile        // the last is that of every other place
	strays   pace.Window       // warnings of threads whose platform is missing
	outlets  map[string]outlet // by platform name
	zones    *cache.Cache[string, *time.Location]

	// A session holds a worker while it runs a turn. Before and after, it holds one of the desks,
	// so that commands, notices and deliveries never wait for the model.
	workers, desks semaphore
	downloads      semaphore // bounds the memory that attachments take
	digests        semaphore // summaries being written, which take no worker from a question
}

type outlet struct {
	platform chat.Platform
	speaker  *reply.Speaker
}

const (
	deskCount     = 256
	downloadCount = 4
	// drainTime is how long running turns may go on after Run's context ends.
	drainTime = 5 * time.Second
)

// New returns an agent.
func New(p Parts) *Agent {
	a := &Agent{
		Parts: p, profiles: profilesOf(p), outlets: map[string]outlet{},
		strays:  pace.Window{Rate: pace.Rate{N: 1, Per: time.Minute}},
		zones:   cache.New[string, *time.Location](1000, 24*time.Hour),
		workers: make(semaphore, p.Config.Limits.ParallelTurns), desks: make(semaphore, deskCount),
		downloads: make(semaphore, downloadCount), digests: make(semaphore, 1+p.Config.Limits.ParallelTurns/4),
	}
	p.Live.CountRunning(func() int { return len(a.workers) })
	for _, platform := range p.Platforms {
		a.outlets[platform.Traits().Name] = outlet{platform, reply.NewSpeaker(platform, p.Nodes, p.Redact)}
	}
	return a
}

// Run serves until ctx ends or no platform is left, and then returns why the last one failed, if it
// did. Turns that do not finish within a few seconds of that are left for the next start.
func (a *Agent) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a.running = ctx
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()

	var running sync.WaitGroup
	running.Go(func() { a.dispatch(ctx, work, memory.Arrivals, a.desks) })
	running.Go(func() { a.dispatch(ctx, work, memory.Line, a.workers) })
	running.Go(func() { a.expire(ctx) })
	running.Go(func() { a.Schedules.Run(ctx, a.fire) })
	err := a.listen(ctx)

	stop()
	defer time.AfterFunc(drainTime, abort).Stop()
	running.Wait()
	return err
}

// expire removes old threads every hour.
func (a *Agent) expire(ctx context.Context) {
	for ; ctx.Err() == nil; _ = pace.Sleep(ctx, time.Hour) {
		var before time.Time
		if days := a.Config.Store.RetentionDays; days > 0 {
			before = time.Now().AddDate(0, 0, -days)
		}
		if err := a.Store.Expire(ctx, before); err != nil && !errors.Is(err, context.Canceled) {
			a.Log.Error("could not remove expired threads", "error", err)
		}
	}
}
