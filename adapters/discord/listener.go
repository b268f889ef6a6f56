package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"bobbin/internal/catchup"
	"bobbin/internal/chat"
	"bobbin/internal/lenient"
)

const (
	queueSize = 256
	// lookupTimeout bounds how long one event can hold up those behind it.
	lookupTimeout = 2 * time.Second
)

// The state of the connection travels among its events, so that the catch-up cursor never
// overtakes one that is still queued.
const (
	heartbeatAcknowledged = "heartbeat acknowledged"
	connectionLost        = "connection lost"
)

// dispatch is one event from the gateway.
type dispatch struct {
	kind string
	data json.RawMessage
}

// listener turns the gateway's events into the inbox's, one at a time and in order.
type listener struct {
	*Adapter
	state   chat.State
	tracker *catchup.Tracker
	queue   chan dispatch
	presses chan interaction // stored, and waiting to be acknowledged
	greeted bool
}

func newListener(a *Adapter, state chat.State, tracker *catchup.Tracker) *listener {
	return &listener{
		Adapter: a, state: state, tracker: tracker,
		queue: make(chan dispatch, queueSize), presses: make(chan interaction, queueSize),
	}
}

// enqueue blocks while the queue is full.
func (l *listener) enqueue(ctx context.Context, d dispatch) {
	select {
	case l.queue <- d:
	case <-ctx.Done():
	}
}

func (l *listener) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-l.queue:
			if err := l.handle(ctx, d); err != nil && ctx.Err() == nil {
				l.log.Warn("could not read an event", "event", d.kind, "error", err)
				l.tracker.Missed()
			}
		}
	}
}

func (l *listener) handle(ctx context.Context, d dispatch) error {
	if d.kind == connectionLost {
		l.tracker.Disconnected()
		return nil
	}
	l.tracker.Heard()
	switch d.kind {
	case "MESSAGE_CREATE":
		return on(ctx, d, l.message)
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		return on(ctx, d, l.deletion)
	case "INTERACTION_CREATE":
		return on(ctx, d, l.press)
	case "MESSAGE_REACTION_ADD", "MESSAGE_REACTION_REMOVE":
		return on(ctx, d, func(ctx context.Context, r *reaction) error {
			return l.rate(ctx, r, d.kind == "MESSAGE_REACTION_REMOVE")
		})
	case "READY":
		return on(ctx, d, l.ready)
	case "RESUMED":
		l.tracker.Connected()
	case "GUILD_CREATE":
		return on(ctx, d, l.join)
	case "GUILD_DELETE":
		return on(ctx, d, l.leave)
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		return on(ctx, d, noting(func(c channel) { l.dir.channels.Put(c.ID, c) }))
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE":
		return on(ctx, d, noting(l.dir.changeRole))
	}
	return nil
}

// noting makes a handler of a function that only takes note of an event.
func noting[T any](take func(T)) func(context.Context, *T) error {
	return func(_ context.Context, data *T) error {
		take(*data)
		return nil
	}
}

// on hands an event's data to a handler, which may have to look something up.
func on[T any](ctx context.Context, d dispatch, handle func(context.Context, *T) error) error {
	var data T
	if err := lenient.Decode(d.data, &data); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if err := handle(ctx, &data); !failed(err, chat.Gone) {
		return err
	}
	return nil
}

func (l *listener) ready(ctx context.Context, r *ready) error {
	l.dir.me.Put(struct{}{}, r.User)
	l.servers.start(r.Guilds)
	if !l.greeted {
		l.greeted = true
		l.log.Info("connected to Discord", "as", r.User.Username, "servers", len(r.Guilds),
			"invite", inviteLink(cmp.Or(r.Application.ID, r.User.ID)))
	}
	err := l.chooseServer(ctx)
	l.tracker.Missed() // a new session replays nothing
	l.tracker.Connected()
	return err
}

func (l *listener) join(ctx context.Context, g *guild) error {
	l.servers.join(g.presence)
	if l.servers.admits(g.ID) || len(l.servers.reachable()) == 0 { // it may yet be chosen
		l.dir.join(*g)
	}
	return l.chooseServer(ctx)
}

func (l *listener) leave(ctx context.Context, p *presence) error {
	if !p.Unavailable {
		l.servers.leave(p.ID)
	}
	return l.chooseServer(ctx)
}

// chooseServer stores which server to serve, if that has just become clear.
func (l *listener) chooseServer(ctx context.Context) error {
	id := l.servers.choose()
	if id == "" {
		return nil
	}
	l.tracker.Missed() // its events were dropped until now
	return l.state.Set(ctx, firstServerKey, id)
}

func (l *listener) message(ctx context.Context, m *message) error {
	self, err := l.dir.self(ctx)
	if err != nil || m.Author.ID == self || !m.spoken() || !l.servers.admits(m.GuildID) {
		return err
	}
	l.dir.meet(seat{m.GuildID, m.Author.ID}, m.Member, m.ID)
	c, err := l.dir.locate(ctx, m)
	if err != nil {
		return err
	}
	e, err := l.said(ctx, c, m)
	if err == nil && !blank(e) {
		l.tracker.Submit(e, nil)
	}
	return err
}

// deletion is the data of a single or a bulk deletion.
type deletion struct {
	message
	IDs []chat.MessageID `json:"ids"`
}

func (l *listener) deletion(ctx context.Context, d *deletion) error {
	if !l.servers.admits(d.GuildID) {
		return nil
	}
	c, err := l.dir.locate(ctx, &d.message)
	if err != nil {
		return err
	}
	for _, id := range append(d.IDs, d.ID) {
		if _, own := l.deleted.Get(id); id != "" && !own {
			l.tracker.Submit(chat.Event{Kind: chat.Deleted, Thread: c.thread(id), ID: id, Time: time.Now()}, nil)
		}
	}
	return nil
}
