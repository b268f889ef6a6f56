// Package pace keeps calls within rate limits and spaces out retries.
package pace

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// Rate allows N calls in any span of Per. The zero Rate allows any number.
type Rate struct {
	N   int
	Per time.Duration
}

// Share returns one process's part of a rate that several spend. Where there are more of them than
// calls, each gets one call in a longer span.
func (r Rate) Share(processes int) Rate {
	switch {
	case r.N == 0 || processes <= 1:
		return r
	case processes > r.N:
		return Rate{1, r.Per * time.Duration(processes) / time.Duration(r.N)}
	}
	return Rate{r.N / processes, r.Per}
}

// Window counts recent calls against a Rate. It is safe for concurrent use.
type Window struct {
	Rate Rate
	// Among, if it is set, tells how many processes share the Rate at present.
	Among func() int

	mu    sync.Mutex
	calls []time.Time // the latest Rate.N at most, oldest first
}

// Share returns the rate that this process may spend.
func (w *Window) Share() Rate {
	if w.Among == nil {
		return w.Rate
	}
	return w.Rate.Share(w.Among())
}

// Room returns how many calls may be made now.
func (w *Window) Room() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.room(w.Share())
}

// Add counts a call, whether or not there was room for it.
func (w *Window) Add() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add()
}

// Take counts a call and returns 0 if there is room for it, or else the time until there is.
func (w *Window) Take() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if share := w.Share(); w.room(share) == 0 {
		return max(time.Until(w.calls[len(w.calls)-share.N].Add(share.Per)), time.Nanosecond)
	}
	w.add()
	return 0
}

// Wait counts a call as soon as there is room for it.
func (w *Window) Wait(ctx context.Context) error {
	for wait := w.Take(); wait > 0; wait = w.Take() {
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
	return nil
}

func (w *Window) room(share Rate) int {
	if share.N == 0 {
		return math.MaxInt
	}
	edge := time.Now().Add(-share.Per)
	if first := slices.IndexFunc(w.calls, edge.Before); first >= 0 {
		w.calls = w.calls[first:]
	} else {
		w.calls = w.calls[:0]
	}
	return max(0, share.N-len(w.calls))
}

func (w *Window) add() {
	w.calls = append(w.calls, time.Now())
	w.calls = w.calls[max(0, len(w.calls)-w.Rate.N):]
}
