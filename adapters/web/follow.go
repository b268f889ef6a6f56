package web

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
	"bobbin/internal/pace"
)

// maxWait is how long a request waits for its reply. The turn goes on without it.
const maxWait = 10 * time.Minute

// Not every ending is posted, so a request also looks in the store, ever more seldom.
var looks = pace.Backoff{First: 20 * time.Millisecond, Max: time.Second}

// wait is what a request waits for.
type wait struct {
	name     string         // the caller's id for it
	id       chat.MessageID // the message or press whose reply it wants
	question bool           // the store keeps a note on it, unless the thread's queue was full
	turn     chat.MessageID // the turn that it is known to be part of
	posted   []reply        // the thread's replies since it began, while they may be its own
}

func (w *wait) owns(turn chat.MessageID) bool { return turn != "" && (turn == w.id || turn == w.turn) }

func (w *wait) reply() (reply, bool) {
	i := slices.IndexFunc(w.posted, func(r reply) bool { return w.owns(r.Turn) })
	if i < 0 {
		return reply{}, false
	}
	return w.posted[i], true
}

// ask submits an event, and ends the response with its reply.
func (x *exchange) ask(ctx context.Context, e chat.Event, w wait) error {
	if err := x.submit(e); err != nil {
		return err
	}
	r, err := x.follow(ctx, &w)
	if err == nil {
		r.ID = w.name
		x.out.finish(r)
	}
	return err
}

func (x *exchange) follow(ctx context.Context, w *wait) (reply, error) {
	look, count := time.NewTimer(looks.First), 0
	for deadline := time.Now().Add(maxWait); time.Now().Before(deadline); {
		select {
		case <-x.news:
			if x.relay(w) {
				count = 0
				look.Reset(0)
			}
			if r, _ := w.reply(); r.Kind == chat.Answer {
				return r, nil
			}
			x.gather(ctx)
		case <-look.C:
			if r, err := x.consult(ctx, w); r.Kind != "" || err != nil {
				return r, err
			}
			count++
			look.Reset(looks.After(count))
			x.out.breathe()
		case <-x.stopped:
			return reply{}, errNotRunning
		case <-ctx.Done():
			return reply{}, errNotRunning
		}
	}
	return reply{Kind: pending, Turn: w.turn}, nil
}

// relay passes on the progress of a request's own turn, and tells whether anything was posted.
// Whatever a slow client has lost, the store still has the ending.
func (x *exchange) relay(w *wait) (posted bool) {
	changes, _ := x.take()
	for _, c := range changes {
		switch {
		case c.outlook != nil:
			if x.running = *c.outlook; w.owns(x.running.Turn) {
				x.out.show(x.running)
			}
		case c.reply != nil:
			if posted = true; c.reply.Kind != approval { // which ends the wait only once the turn can do no more
				w.posted = append(w.posted, *c.reply)
			}
		}
	}
	return posted
}

// gather lets a draft grow for a moment, so that it goes in pieces of more than a token.
func (x *exchange) gather(ctx context.Context) {
	if x.out.streams && x.out.shown.Draft != "" {
		_ = pace.Sleep(ctx, draftGap)
	}
}

// consult returns the reply that ends a wait, which has no Kind if there is none yet.
func (x *exchange) consult(ctx context.Context, w *wait) (reply, error) {
	receipt, err := x.answers.Receipt(ctx, x.thread, w.id)
	if err != nil {
		return reply{}, err
	}
	w.turn = cmp.Or(receipt.Turn, w.turn)
	x.relay(w) // all that the store knows to be posted has now been heard
	if receipt.State == chat.Underway && w.owns(x.running.Turn) {
		x.out.show(x.running)
	}
	r, heard := w.reply()
	if !heard {
		r = stored(receipt)
	}
	w.posted = w.posted[max(0, len(w.posted)-maxBacklog):]
	switch state := receipt.State; {
	case state == chat.Underway:
		return reply{}, nil
	case state == chat.Undecided:
		r = replyOf(receipt.Requests[slices.IndexFunc(receipt.Requests, func(m chat.Message) bool { return w.owns(m.Question.ID) })])
		if w.owns(x.running.Turn) {
			r.Steps = x.running.Steps
		}
	case state == chat.Forbidden:
		return reply{}, errForbidden
	case state == chat.OverLimit || state == chat.Unknown && w.question:
		return reply{}, problem{cmp.Or(r.Text, errLimit.Text), errLimit.Status}
	}
	return r, nil
}

func stored(receipt chat.Receipt) reply {
	text := strings.Join(markdown.Split(receipt.Reply.Text, dialect()), "")
	return reply{Kind: cmp.Or(receipt.Reply.Kind, none), Turn: receipt.Turn, Text: text, Steps: receipt.Steps}
}

// events streams all that happens in the thread.
func (x *exchange) events(ctx context.Context) error {
	receipt, err := x.answers.Receipt(ctx, x.thread, x.running.Turn)
	if err != nil {
		return err
	}
	x.out.streams = true
	x.out.breathe()
	if x.running.Turn != "" && (receipt.State == chat.Underway || receipt.State == chat.Undecided) { // else it ended in silence
		x.out.show(x.running)
	}
	for _, m := range receipt.Requests {
		x.out.event("reply", replyOf(m))
	}
	for {
		select {
		case <-x.news:
			if err := x.broadcast(); err != nil {
				return err
			}
			x.gather(ctx)
		case <-time.After(keepAlive):
			x.out.breathe()
		case <-x.stopped:
			return errNotRunning
		case <-ctx.Done():
			return nil
		}
	}
}

func (x *exchange) broadcast() error {
	changes, lost := x.take()
	for _, c := range changes {
		switch {
		case c.outlook != nil:
			x.out.show(*c.outlook)
		case c.reply != nil:
			x.out.event("reply", c.reply)
		default:
			x.out.event("closed", c.closed)
		}
	}
	if lost {
		return errBehind
	}
	return nil
}
