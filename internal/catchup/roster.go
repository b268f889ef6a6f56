package catchup

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// A node renews its place on the roster every beat. One that is alone has nobody to tell, and
	// spares the disk.
	beat, loneBeat = 4 * time.Second, time.Minute
	missedBeats    = 3
	// lastEcho is when the gap of a node that fell silent is read once more: until the platform gives
	// up on that node's socket, events still go there.
	lastEcho = time.Minute

	rosterKey = "cursors"
)

// roster holds each node's cursor, by a name that lasts for one Open.
type roster map[string]place

type place struct {
	Cursor time.Time `json:"cursor"`
	Until  time.Time `json:"until"` // when its node counts as gone
}

// keep stores this node's cursor, and takes over those of the nodes that are gone. Both happen in
// one update, so that the roster never loses the start of a gap. To take over from a node that
// lives only repeats work.
func (t *Tracker) keep(ctx context.Context) error {
	t.keeping.Lock()
	defer t.keeping.Unlock()
	alone := t.state.Nodes() <= 1
	var own place
	var heir bool
	err := t.state.Update(ctx, rosterKey, func(old string) (string, error) {
		nodes := roster{}
		_ = json.Unmarshal([]byte(old), &nodes) // without it, the reading starts at Oldest
		t.mu.Lock()
		own, heir = place{t.cursor, time.Now().Add(missedBeats * beatFor(alone))}, false
		t.mu.Unlock()
		if t.kept.IsZero() {
			own.Cursor = nodes.earliest()
		}
		delete(nodes, t.name)
		for name, other := range nodes {
			if alone || other.Until.Before(time.Now()) {
				own.Cursor, heir = earliest(own.Cursor, other.Cursor), true
				delete(nodes, name)
			}
		}
		if heir { // also if the update then fails: it may have been made
			t.inherit(own.Cursor)
		}
		nodes[t.name] = own
		text, err := json.Marshal(nodes)
		return string(text), err
	})
	if err != nil {
		return fmt.Errorf("save the catch-up cursor: %w", err)
	}
	if t.kept.IsZero() {
		t.cursor = own.Cursor // Run has yet to begin
	} else if heir {
		t.echo = time.Now().Add(lastEcho)
	}
	t.kept = time.Now()
	return nil
}

// inherit opens a gap that began at another node's cursor.
func (t *Tracker) inherit(cursor time.Time) {
	t.update(func() { t.cursor, t.gaps, t.legacies = earliest(t.cursor, cursor), t.gaps+1, t.legacies+1 })
}

// attend keeps this node on the roster until ctx ends, however long a reading takes.
func (t *Tracker) attend(ctx context.Context) {
	for tick := time.Tick(beat); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if !t.due() {
			continue
		}
		if err := t.keep(ctx); err != nil && ctx.Err() == nil {
			t.log.Debug("will try again", "error", err)
		}
	}
}

// due tells whether to renew this node's place, and opens the gap of a last echo if it is time.
func (t *Tracker) due() bool {
	t.keeping.Lock()
	defer t.keeping.Unlock()
	if !t.echo.IsZero() && time.Now().After(t.echo) {
		t.echo = time.Time{}
		t.Missed()
	}
	alone, was := t.state.Nodes() <= 1, t.alone
	t.alone = alone
	return !alone || !was || time.Since(t.kept) >= loneBeat
}

func beatFor(alone bool) time.Duration {
	if alone {
		return loneBeat
	}
	return beat
}

func (r roster) earliest() (cursor time.Time) {
	first := true
	for _, p := range r {
		if first || p.Cursor.Before(cursor) {
			cursor, first = p.Cursor, false
		}
	}
	return cursor
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
