package llm

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"bobbin/internal/pace"
)

const (
	maxAttempts = 5
	// A reply that came, but was of no use, is paid for.
	maxSamples = 3
	// With a fallback at hand, a model gets one more try, and only a prompt one.
	attemptsBeforeFallback = 2
	waitBeforeFallback     = 2 * time.Second
	// No retry starts later than this after the first failure, unless the provider named the wait.
	patience         = 10 * time.Second
	patienceWhenTold = 65 * time.Second
	// maxChanges bounds how often one request is reshaped to suit a provider.
	maxChanges = 10
)

// job is one call of Complete.
type job struct {
	*Client
	req   Request
	tools toolset
	draft draft
	usage Usage
}

// ask asks one model until it replies or is not worth asking again.
func (j *job) ask(ctx context.Context, e *endpoint, hasFallback bool) (Reply, *failure) {
	var began time.Time
	b := &builder{endpoint: e, scale: e.gauge.scale(), req: j.req, tools: j.tools}
	for attempt := 1; ; attempt++ {
		reply, f := j.negotiate(ctx, b)
		if f == nil || !f.retry || ctx.Err() != nil {
			return reply, f
		}
		if attempt == 1 {
			began = time.Now()
		}
		if attempt >= attemptsWithImages && f.status == http.StatusInternalServerError {
			b.sight = 0
		}
		wait := max(f.wait, j.backoff.After(attempt))
		if !worthRetrying(f, attempt, time.Since(began)+wait, hasFallback) {
			return reply, f
		}
		j.log.Info("asking the model again", "wait", wait.Round(time.Millisecond), "error", e.explain(f))
		if pace.Sleep(ctx, wait) != nil {
			return reply, f
		}
	}
}

// worthRetrying is given the time from the first failure to when the next attempt would start.
func worthRetrying(f *failure, attempts int, lost time.Duration, hasFallback bool) bool {
	switch {
	case hasFallback:
		return attempts < attemptsBeforeFallback && lost <= waitBeforeFallback && !f.slow
	case f.ofRequest:
		return attempts < maxSamples
	case f.wait > 0:
		return attempts < maxAttempts && lost <= patienceWhenTold
	}
	return attempts < maxAttempts && lost <= patience
}

// negotiate sends the request, reshaped for as long as the provider's refusals show how.
func (j *job) negotiate(ctx context.Context, b *builder) (Reply, *failure) {
	if b.model == "" {
		var f *failure
		if b.model, f = b.endpoint.model(ctx); f != nil {
			return Reply{}, f
		}
		b.profile = b.endpoint.profile(b.model)
	}
	var refused []byte
	var f *failure
	for range maxChanges {
		r := b.build()
		// The scale is left out here: it corrects itself only from requests that are sent.
		if r.tokens > b.window && b.window == b.endpoint.ContextTokens {
			return Reply{}, &failure{cause: TooLong, ofRequest: true,
				said: "the prompt, the tools and the question do not fit the window", fix: "raise model.context_tokens or offer fewer tools"}
		}
		if bytes.Equal(r.body, refused) {
			break
		}
		var reply Reply
		if reply, f = j.attempt(ctx, b, r); f == nil {
			f = b.overrun(ctx, r)
		}
		if f == nil {
			j.remember(b)
			reply.Blind = blind(j.req.History, r.cut.images)
			reply.Omitted, reply.Fullness = j.measure(*b, r, reply.Message)
			return reply, nil
		}
		if f.status == http.StatusNotFound {
			b.endpoint.listed.Forget(struct{}{}) // the server may have loaded another model
		}
		if refused = r.body; !b.adapt(f, b.counted(r.tokens), r.images) {
			break
		}
	}
	return Reply{}, f
}

// remember keeps the changes that led to a reply, so that later requests are right the first time.
func (j *job) remember(b *builder) {
	if !b.adapted {
		return
	}
	known, p := b.endpoint.profile(b.model), profile{quirks: b.quirks &^ staleEcho, window: b.window, output: b.output, sight: maxImages}
	if p.window < smallestWindow {
		p.window = known.window
	}
	if p.window < known.window || p.output < known.output {
		j.log.Warn("the model takes less than is configured; lower model.context_tokens and model.max_output_tokens, or give the model more",
			"model", b.model, "context_tokens", p.window, "max_output_tokens", p.output)
	}
	if p.quirks.has(noVision) && !known.quirks.has(noVision) {
		j.log.Warn("the model takes no images; set model.vision = false, or use one that does", "model", b.model)
	}
	b.endpoint.learnt.Put(b.model, p)
}

// measure goes by the main model's configured window: the caller gives omitted messages up for
// good, which a fallback's smaller window or a passing refusal must not cause.
func (j *job) measure(b builder, r request, reply Message) (omitted int, fullness float64) {
	if main := j.endpoints[0]; b.endpoint != main || b.window != main.ContextTokens {
		b.window, b.scale = main.ContextTokens, main.gauge.scale()
		r = b.build()
	}
	added := tokens([]byte(reply.Text))
	for _, call := range reply.Calls {
		added += tokens([]byte(call.Arguments))
	}
	return r.cut.drop, float64(b.counted(r.tokens+added)) / float64(b.window)
}
