package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"bobbin/internal/llm"
	"bobbin/internal/pace"
)

const (
	maxBatch  = 32
	batchWait = 2 * time.Minute // enough for a local model on a processor
	saveEvery = time.Minute
)

// fetch works off the pending passages whenever there are some, until ctx ends.
func (v *vectors) fetch(ctx context.Context) {
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := v.drain(ctx); err != nil && ctx.Err() == nil {
			again = time.After(v.failed(err))
		}
		v.save()
		select {
		case <-v.wake:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// drain halves a batch that is refused, since servers limit both the number of texts and their length.
func (v *vectors) drain(ctx context.Context) error {
	tokens, cost := 0, 0
	defer func() {
		if tokens > 0 && v.file.path != "" {
			v.log.Info("passages were embedded", "tokens", tokens, "cost", float64(cost)/1e6)
		}
	}()
	for size, saved := maxBatch, time.Now(); ; {
		texts, err := v.next(size)
		if err != nil || len(texts) == 0 {
			return err
		}
		usage, err := v.embed(ctx, texts)
		tokens, cost = tokens+usage.Total(), cost+usage.Cost
		switch {
		case err == nil:
			size = min(size+1, maxBatch)
		case refused(err) && len(texts) > 1:
			size = len(texts) / 2
		case refused(err) && !slices.Contains(yardsticks(), texts[0]):
			v.log.Warn("the embeddings model refused a passage, which only its words will find")
			v.learn(texts, [][]float32{nil})
		default:
			return err
		}
		if time.Since(saved) > saveEvery {
			v.save()
			saved = time.Now()
		}
	}
}

// next returns at most size texts to embed. Yardsticks go first, and prove that the server works.
func (v *vectors) next(size int) ([]string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer v.announce()
	var texts []string
	want := func(text string) {
		if _, ok := v.known[v.key(text)]; !ok && len(texts) < size && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	for id := range v.pending {
		if len(texts) == size {
			break
		}
		if _, ok := v.known[v.passages[id].key]; ok {
			delete(v.pending, id)
			continue
		}
		for _, text := range yardsticks() {
			want(text)
		}
		p, found, err := v.words.passage(id)
		if err != nil {
			return nil, err
		}
		if found && embedded(p) != "" { // or else an update is under way, and will rouse us
			want(embedded(p))
		}
	}
	return texts, nil
}

func (v *vectors) embed(ctx context.Context, texts []string) (llm.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, batchWait)
	defer cancel()
	got, usage, err := v.embedder.Embed(ctx, texts)
	if err == nil {
		v.succeeded(len(got[0]))
		v.learn(texts, got)
	}
	return usage, err
}

func (v *vectors) learn(texts []string, got [][]float32) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, text := range texts {
		k := v.key(text)
		v.known[k] = quantize(k, got[i])
	}
	v.unsaved = true
}

func (v *vectors) announce() {
	close(v.progress)
	v.progress = make(chan struct{})
}

// succeeded notices by its dimensions a new model that goes by the old name.
func (v *vectors) succeeded(dimensions int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.failures, v.retry = 0, time.Time{}
	if old, ok := v.known[v.key(yardsticks()[0])]; ok && len(old.Values) != dimensions {
		v.log.Info("the embeddings model has changed, so passages are embedded again", "model", v.embedder.Name())
		clear(v.known)
		for id := range v.passages {
			v.pending[id] = true
		}
		v.rouse()
	}
}

// failed returns how long to leave the server alone.
func (v *vectors) failed(err error) time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer v.announce()
	if v.failures++; v.failures == 1 {
		v.log.Warn("the embeddings model failed, so search goes by words until it is back", "error", err)
	}
	wait := pace.Backoff{First: time.Second, Max: time.Minute}.After(v.failures)
	v.retry = time.Now().Add(wait)
	return wait
}

// refused tells whether the server objected to these texts, and may take others.
func refused(err error) bool {
	e, ok := errors.AsType[*llm.Error](err)
	return ok && e.OfRequest
}
