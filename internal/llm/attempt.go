package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"bobbin/internal/config"
)

const (
	// longestAttempt ends a reply that drips for ever.
	longestAttempt = time.Hour
	// After a reply's finish reason, its usage is waited for this long.
	usageGrace = time.Second
	// After the stream's last event, the end of the body, which frees the connection for reuse.
	drainGrace = 50 * time.Millisecond
)

var errDeadline = errors.New("deadline")

// decoder reads the payloads of one API's stream into an output.
type decoder interface {
	// decode tells whether the payload was the stream's last.
	decode(payload []byte) (last bool, err error)
	// close adds the calls and the echo.
	close()
}

// attempt sends a request once, and adds what it may cost to the job's usage.
func (j *job) attempt(ctx context.Context, b *builder, r request) (Reply, *failure) {
	e := b.endpoint
	out := &output{draft: &j.draft, tools: j.tools, labelled: e.Protocol == config.Text}
	out.think.expected = e.thinksFirst.Load()
	var d decoder = &chatDecoder{out: out, prefix: r.prefix}
	if e.responses {
		d = &responsesDecoder{out: out}
	}

	err := e.stream(ctx, b.body(r), d, out)
	if err == nil || out.size > 0 || ctx.Err() != nil || errors.Is(err, errDeadline) {
		used := out.estimate(b.counted(r.tokens))
		used.Cost = cost(e.Model, used)
		j.usage.Add(used)
		e.gauge.observe(r, out.usage.Input)
	}
	var reply Reply
	var f *failure
	switch {
	case errors.Is(err, errDeadline):
		f = e.tooSlow(out)
	case err != nil:
		f = asFailure(err)
	default:
		d.close()
		reply, f = out.reply(b.author())
		e.thinksFirst.Store(out.think.unopened)
		b.ollama = out.ollama
	}
	j.draft.set(reply.Message.Text)
	return reply, f
}

// stream reads a reply up to its finish reason, without which it may be incomplete.
func (e *endpoint) stream(ctx context.Context, body []byte, d decoder, out *output) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.FirstTokenTimeout.Duration, func() { cancel(errDeadline) })
	defer watchdog.Stop()

	events, err := openStream(ctx, e.sdk, e.responses, body)
	if err == nil {
		defer events.Close()
		if err = e.read(events, d, out, watchdog); errors.Is(err, io.EOF) {
			watchdog.Reset(drainGrace)
			events.drain()
			err = &failure{retry: true, said: "the stream ended before the reply did"}
		}
	}
	switch {
	case out.finish != "":
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// read returns io.EOF at the stream's end, and nil if the rest of it is not wanted.
func (e *endpoint) read(events *eventStream, d decoder, out *output, watchdog *time.Timer) error {
	began := time.Now()
	for {
		payload, err := events.next()
		if err != nil {
			return err
		}
		size, finished := out.size, out.finish != ""
		last, err := d.decode(payload)
		switch {
		case err != nil:
			return err
		case last:
			return io.EOF
		case out.enough():
			return nil
		case out.size == size && finished == (out.finish != ""):
			// Only tokens are a sign of life: a queue or a stuck model can send empty chunks for ever.
		case out.finish != "":
			watchdog.Reset(min(usageGrace, e.SilenceTimeout.Duration))
		default:
			watchdog.Reset(min(e.SilenceTimeout.Duration, longestAttempt-time.Since(began)))
		}
	}
}

func (e *endpoint) tooSlow(out *output) *failure {
	what, key, limit := "no first token", "first_token_timeout", e.FirstTokenTimeout
	if out.size > 0 {
		what, key, limit = "no further token", "silence_timeout", e.SilenceTimeout
	}
	return &failure{retry: true, slow: true,
		said: fmt.Sprintf("%s in %s", what, limit.Duration), fix: "if the model is only slow, raise model." + key}
}
