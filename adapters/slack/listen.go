package slack

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// steadyAfter is how long a connection must last for the next one to be made at once.
	steadyAfter = 5 * time.Second
	// flapsToWarn is how many brief connections in a row are more than chance.
	flapsToWarn = 3
	// recountAfter is how long nodes that start together may take to know of each other.
	recountAfter = 1500 * time.Millisecond
)

var redial = pace.Backoff{First: 250 * time.Millisecond, Max: 20 * time.Second}

// listener is the state of one call of Listen. It belongs to that call's goroutine.
type listener struct {
	*Adapter
	tracker *catchup.Tracker
	me      identity // zero until Slack has accepted the bot token

	greeted     bool   // the log says that the bot is connected
	unreachable bool   // the log says that it cannot connect
	flaps       int    // brief connections in a row
	dismissal   string // why Slack ended the last one, if it said

	recount func() bool // calls off the comparison of connections with nodes
}

// Listen implements chat.Platform.
func (a *Adapter) Listen(ctx context.Context, in chat.Inbox, state chat.State) error {
	a.state.Store(&state)
	tracker, err := catchup.Open(ctx, in, state, a.catchUp, a.log)
	if err == nil {
		var catchingUp sync.WaitGroup
		defer catchingUp.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		catchingUp.Go(func() { tracker.Run(ctx, &archive{a, tracker}) })
		err = (&listener{Adapter: a, tracker: tracker}).run(ctx)
	}
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// nodes tells how many processes share Slack's limits. Turns may ask before Listen has begun.
func (a *Adapter) nodes() int {
	if state := a.state.Load(); state != nil {
		return (*state).Nodes()
	}
	return 1
}

// Connected tells whether Slack has greeted a socket that has neither closed nor fallen silent.
func (a *Adapter) Connected() bool { return a.connected.Load() }

// run connects again and again, until ctx ends or only the operator can help.
func (l *listener) run(ctx context.Context) error {
	for failures := 0; ; {
		lasted, err := l.attempt(ctx)
		if l.connected.Store(false); l.recount != nil {
			l.recount()
		}
		l.tracker.Disconnected()
		if _, ok := errors.AsType[setupError](err); ok || ctx.Err() != nil {
			return err
		}
		if lasted >= steadyAfter {
			failures, l.flaps = 0, 0
			continue
		}
		failures++
		l.report(err)
		if err := pace.Sleep(ctx, max(redial.After(failures), classify(err).RetryAfter)); err != nil {
			return err
		}
	}
}

// setupError is a failure to connect that no retry will cure.
type setupError struct{ error }

// attempt makes one connection and returns how long it lasted, or why it could not be made.
func (l *listener) attempt(ctx context.Context) (time.Duration, error) {
	if l.me.user == "" {
		if err := l.identify(ctx); err != nil {
			return 0, err
		}
	}
	lasted, err := l.connect(ctx)
	if unauthorized(err) {
		return 0, setupError{appTokenFault(err)}
	}
	return lasted, err
}

func (l *listener) identify(ctx context.Context) (err error) {
	l.me, err = l.self(ctx)
	if fault := l.botTokenFault(err); fault != nil {
		return setupError{fault}
	} else if err != nil {
		return err
	}
	switch scopes := l.me.checkScopes(); scopes.Verdict {
	case chat.Broken:
		return setupError{errors.New(scopes.Detail)}
	case chat.Flawed:
		l.log.Warn(scopes.Detail)
	}
	return nil
}

// report logs, once for each spell, why there is no connection: err, or else that it did not last.
func (l *listener) report(err error) {
	if err == nil {
		if l.flaps++; l.flaps == flapsToWarn {
			fix := map[string]string{linkDisabled: fixSocketMode, tooManySockets: fixConsumers}[l.dismissal]
			l.log.Warn("Slack closes each connection at once; will keep trying", "reason", l.dismissal, "fix", cmp.Or(fix, fixNetwork))
		}
	} else if !l.unreachable {
		l.unreachable, l.greeted = true, false
		l.log.Warn("cannot reach Slack; will keep trying", "error", err, "fix", fixNetwork)
	}
}

// greet takes Slack's first frame on a connection.
func (l *listener) greet(connections int) {
	l.connected.Store(true)
	l.tracker.Connected()
	if l.greeted {
		return
	}
	l.greeted, l.unreachable = true, false
	l.log.Info("connected to Slack", "workspace", l.me.teamName, "as", "@"+l.me.name)
	l.recount = time.AfterFunc(recountAfter, func() {
		if connections > l.tracker.Nodes() {
			l.tracker.Stray()
			l.log.Warn("the Slack app has other connections, and each event goes to only one of them",
				"connections", connections, "fix", "unless the bot has just restarted, give each deployment an app of its own")
		}
	}).Stop
}
