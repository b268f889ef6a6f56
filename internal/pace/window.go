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

// Window counts recent calls against a Rate. It is safe for concurrent use.
type Window struct {
	Rate Rate

	mu    sync.Mutex
	calls []time.Time // the latest Rate.N at most, oldest first
}

// Room returns how many calls may be made now.
func (w *Window) Room() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.room()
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
	if w.room() == 0 {
		return max(time.Until(w.calls[0].Add(w.Rate.Per)), time.Nanosecond)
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

func (w *Window) room() int {
	if w.Rate.N == 0 {
		return math.MaxInt
	}
	edge := time.Now().Add(-w.Rate.Per)
	if first := slices.IndexFunc(w.calls, edge.Before); first >= 0 {
		w.calls = w.calls[first:]
	} else {
		w.calls = w.calls[:0]
	}
	return w.Rate.N - len(w.calls)
}

func (w *Window) add() {
	w.calls = append(w.calls, time.Now())
	w.calls = w.calls[max(0, len(w.calls)-w.Rate.N):]
}
