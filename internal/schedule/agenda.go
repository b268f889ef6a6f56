package schedule

import (
	"sync"
	"time"
)

// agenda says when each record is next worth reading. It may be early, since the store decides what fires.
type agenda struct {
	changed chan struct{}

	mu  sync.Mutex           // guards due
	due map[string]time.Time // by the record's key
}

func newAgenda() *agenda {
	return &agenda{changed: make(chan struct{}, 1), due: map[string]time.Time{}}
}

// expect never puts a record off, so callers need not agree on an order.
func (a *agenda) expect(key string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old, ok := a.due[key]; ok && !at.Before(old) {
		return
	}
	a.due[key] = at
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// take removes the keys that are due, and tells how long the others leave to sleep.
func (a *agenda) take(now time.Time) (keys []string, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wait = maxSleep
	for key, at := range a.due {
		if at.After(now) {
			wait = min(wait, at.Sub(now))
			continue
		}
		keys = append(keys, key)
		delete(a.due, key)
	}
	return keys, wait
}
