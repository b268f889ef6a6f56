package catchup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// A node takes stock every glance, and renews its place on the roster every beat. One that
	// is alone has nobody to tell, and spares the disk.
	glance, beat, loneBeat = time.Second, 4 * time.Second, time.Minute
	missedBeats            = 3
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

// entry is what this node last wrote on the roster.
type entry struct {
	at    time.Time
	alone bool
}

// peers is what this node knows of the others. The store says who is alive, and the roster how far behind.
type peers struct {
	scattered bool // what one node misses, all miss

	accompanied time.Time // when the store last counted more than one node
	stood       time.Time // when this node last took stock
	echo        time.Time // when to read once more for one that is gone

	others int       // on the roster, alive or not
	cursor time.Time // the earliest on it
}

// alone waits a beat, so that a peer's brief stall costs no reading of everything.
func (p *peers) alone() bool { return time.Since(p.accompanied) > beat }

// Stray reports that the platform sends events to a connection which is no living node's.
func (t *Tracker) Stray() { t.update(func() { t.peers.echo = time.Now().Add(lastEcho) }) }

// attend keeps this node on the roster until ctx ends, however long a reading takes.
func (t *Tracker) attend(ctx context.Context) {
	for tick := time.Tick(glance); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if err := t.renew(ctx); err != nil && ctx.Err() == nil {
			t.log.Debug("will try again", "error", err)
		}
	}
}

func (t *Tracker) renew(ctx context.Context) error {
	t.keeping.Lock()
	kept := t.kept
	t.keeping.Unlock()
	if now := t.standing(); now.alone == kept.alone && now.at.Sub(kept.at) < beatFor(now.alone)-glance/2 {
		return nil
	}
	return t.keep(ctx)
}

// standing returns what the roster should say of this node, and opens the gap of a stall or a last echo.
func (t *Tracker) standing() entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state.Nodes() > 1 {
		t.peers.accompanied = time.Now()
	}
	now := entry{at: time.Now(), alone: t.peers.alone()}
	// While this node stood still, others may have passed over follow-ups to a question that it held.
	stalled := t.stalled() || now.at.Sub(cmp.Or(t.peers.stood, now.at)) > glance+stall
	if t.peers.stood = now.at; stalled && t.peers.scattered && !now.alone {
		t.openGap()
	}
	if echo := t.peers.echo; !echo.IsZero() && now.at.After(echo) {
		t.peers.echo = time.Time{}
		t.openGap() // which Run finds at its next beat
	}
	return now
}

// keep stores this node's cursor, and takes over those of the nodes that are gone. Both happen in
// one update, so that the roster never loses the start of a gap. To take over from a node that
// lives only repeats work.
func (t *Tracker) keep(ctx context.Context) error {
	t.keeping.Lock()
	defer t.keeping.Unlock()
	var now entry
	var nodes roster
	err := t.state.Update(ctx, rosterKey, func(old string) (string, error) {
		nodes = t.others(old)
		t.inherit(nodes, t.standing().alone)
		now = t.standing()
		t.mu.Lock()
		nodes[t.name] = place{t.cursor, now.at.Add(missedBeats * beatFor(now.alone))}
		t.mu.Unlock()
		text, err := json.Marshal(nodes)
		return string(text), err
	})
	if err != nil {
		return fmt.Errorf("save the catch-up cursor: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept, t.peers.others, t.peers.cursor = now, len(nodes)-1, nodes.earliest()
	return nil
}

// inherit takes the nodes that are gone off a roster, and opens a gap from each one's cursor. That
// stands even if the roster's update then fails, since it may have been made. The caller holds t.keeping.
func (t *Tracker) inherit(others roster, alone bool) {
	starting := t.kept.at.IsZero()
	if starting { // it has a gap of its own, and no other way to know from when
		t.update(func() { t.cursor = others.earliest() })
	}
	for name, other := range others {
		if !alone && other.Until.After(time.Now()) {
			continue
		}
		delete(others, name)
		t.update(func() {
			t.cursor, t.legacies = earliest(t.cursor, other.Cursor), t.legacies+1
			if t.openGap(); t.peers.scattered && !starting {
				t.peers.echo = time.Now().Add(lastEcho)
			}
		})
	}
}

// others decodes a roster, less this node. Without one, a reading starts at Oldest.
func (t *Tracker) others(text string) roster {
	nodes := roster{}
	_ = json.Unmarshal([]byte(text), &nodes)
	delete(nodes, t.name)
	return nodes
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
