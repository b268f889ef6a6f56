package pace

import (
	"maps"
	"sync"
	"time"
)

// Gate remembers which of a server's rate-limit buckets it has said to leave alone, so that one
// refusal holds back every caller. The zero Gate is open, and it is safe for concurrent use.
type Gate struct {
	mu    sync.Mutex
	until map[string]time.Time
}

// Close keeps a bucket closed for at least d.
func (g *Gate) Close(bucket string, d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(g.until, func(_ string, until time.Time) bool { return until.Before(now) })
	if g.until == nil {
		g.until = map[string]time.Time{}
	}
	if until := now.Add(d); until.After(g.until[bucket]) {
		g.until[bucket] = until
	}
}

// Closed returns the time until all of the buckets are open, which is 0 if they are now.
func (g *Gate) Closed(buckets ...string) (wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, bucket := range buckets {
		if until, ok := g.until[bucket]; ok {
			wait = max(wait, time.Until(until))
		}
	}
	return wait
}
