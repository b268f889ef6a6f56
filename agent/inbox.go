package agent

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"bobbin/internal/chat"
	"bobbin/internal/journal"
	"bobbin/memory"
)

// inboxSize is how many events may wait for their commit, and so the most that share one.
const inboxSize = 256

// inbox is one platform's way into the store. It is that platform's chat.Inbox and chat.State.
type inbox struct {
	*Agent
	platform string
	log      *slog.Logger
	queue    chan submission
}

type submission struct {
	event chat.Event
	done  func(error)
}

// listen feeds the store from every platform. One that fails leaves the others running, until the
// only ones left are part of this process: nobody would notice that the bot has gone from the chat.
func (a *Agent) listen(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var remote atomic.Int32
	for _, o := range a.outlets {
		if !o.platform.Traits().Local() {
			remote.Add(1)
		}
	}
	var listening errgroup.Group
	for name, o := range a.outlets {
		listening.Go(func() error {
			err := a.newInbox(name).fill(ctx, o.platform)
			if o.platform.Traits().Local() || remote.Add(-1) == 0 {
				stop()
				return err
			}
			if err != nil {
				a.Log.Error("stopped listening until the next start", "platform", name, "error", err)
				a.Live.Stopped(name, err)
			}
			return nil
		})
	}
	return listening.Wait()
}

func (a *Agent) newInbox(platform string) *inbox {
	return &inbox{a, platform, a.Log.With("platform", platform), make(chan submission, inboxSize)}
}

// fill listens to a platform, and stores all that it submits.
func (in *inbox) fill(ctx context.Context, p chat.Platform) (err error) {
	go func() {
		defer close(in.queue)
		err = p.Listen(ctx, in, in)
	}()
	for first := range in.queue {
		batch := []submission{first}
		for range len(in.queue) {
			batch = append(batch, <-in.queue)
		}
		if err := in.enqueue(ctx, batch); err != nil {
			for range len(in.queue) { // they came before the failure was known, and would overtake the batch
				(<-in.queue).done(err)
			}
		}
	}
	return err
}

func (in *inbox) enqueue(ctx context.Context, batch []submission) error {
	inputs, err := in.sift(ctx, batch)
	var fates []memory.Fate
	if err == nil {
		fates, err = in.Store.Enqueue(ctx, inputs)
	}
	if err != nil && ctx.Err() == nil {
		in.log.Error("could not store messages, so they are not acknowledged; check the store's disk or server", "error", err)
		in.Live.Wrote(err)
	}
	for i, fate := range fates {
		switch e := inputs[i].Event; {
		case fate == memory.Stored:
			in.Live.Wrote(nil)
		case fate == memory.Overflow:
			in.log.Warn("dropped a message: too many are waiting in its thread", "thread", e.Thread.Key(), "id", e.ID)
			in.Live.Ignore(in.platform, e.ID, journal.Overflow)
		case fate == memory.Unrelated && e.Kind == chat.Said:
			in.Live.Ignore(in.platform, e.ID, ruleFor(e, journal.NotCalled))
		}
	}
	for _, s := range batch {
		s.done(err)
	}
	return err
}

// sift turns events into inputs. It records ratings, which belong to no thread, and drops what
// catch-up brings of erased people's past.
func (in *inbox) sift(ctx context.Context, batch []submission) (inputs []memory.Input, _ error) {
	for _, s := range batch {
		e := s.event
		erased, err := in.wasErased(ctx, e)
		switch {
		case err != nil || erased:
		case e.Kind != chat.Rated:
			e, err = in.volunteer(ctx, e)
			inputs = append(inputs, in.inputOf(e))
		case !in.Config.Access.Deny.Names(chat.Member{Person: e.Author}):
			err = journal.Rate(ctx, in.Store, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (in *inbox) inputOf(e chat.Event) memory.Input {
	e.Text, e.Title, e.Files = in.Redact(e.Text), in.Redact(e.Title), slices.Clone(e.Files)
	for i, file := range e.Files {
		e.Files[i].Name = in.Redact(file.Name)
	}
	kind := kindOf(e)
	if kind == memory.Decision {
		e = routeDecision(e)
	}
	return memory.Input{Kind: kind, Event: e}
}

// Submit implements chat.Inbox.
func (in *inbox) Submit(e chat.Event, done func(error)) { in.queue <- submission{e, done} }

// Threads implements chat.Inbox.
func (in *inbox) Threads(ctx context.Context, since time.Time) ([]chat.Thread, error) {
	return in.Store.Threads(ctx, in.platform, since)
}

// Joined implements chat.Inbox. Inputs are read first, since a commit moves them into the state.
func (in *inbox) Joined(ctx context.Context, t chat.Thread) (bool, error) {
	if inputs, err := in.Store.Inputs(ctx, t, 0); err != nil || len(inputs) > 0 {
		return err == nil, err
	}
	state, err := in.Store.Load(ctx, t)
	return state.Last > 0, err
}

// Get implements chat.State.
func (in *inbox) Get(ctx context.Context, key string) (string, error) {
	return in.Store.Get(ctx, in.platform+"/"+key)
}

// Set implements chat.State.
func (in *inbox) Set(ctx context.Context, key, value string) error {
	return in.Store.Set(ctx, in.platform+"/"+key, value)
}

// Update implements chat.State.
func (in *inbox) Update(ctx context.Context, key string, change func(string) (string, error)) error {
	return in.Store.Update(ctx, in.platform+"/"+key, change)
}

// Nodes implements chat.State.
func (in *inbox) Nodes() int { return in.Agent.Nodes() }

// kindOf returns what an event asks of the bot, if it is meant for the bot.
func kindOf(e chat.Event) memory.InputKind {
	switch {
	case e.Kind == chat.Deleted:
		return memory.Deletion
	case e.Kind == chat.Pressed && e.Button.Action == chat.StopAction:
		return memory.Stop
	case e.Kind == chat.Pressed:
		return memory.Decision
	case e.Command() == chat.Stop:
		return memory.Stop
	case e.Command() == chat.Reset:
		return memory.Reset
	case e.Command() != "":
		return memory.Command
	}
	return memory.Question
}
