package catchup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// A node renews its place on the roster every beat, and reads the others' every glance. One that
	// is alone has nobody to tell, and spares the disk.
	glance, beat, loneBeat = time.Second, 4 * time.Second, time.Minute
	missedBeats            = 3
	// takeover is how long the roster may take to show that a node is in trouble.
	takeover = (missedBeats + 1) * beat
	// lastEcho is when the gap of a node that fell silent is read once more: until the platform gives
	// up on that node's socket, events still go there.
	lastEcho = time.Minute

	rosterKey = "cursors"
)

// roster holds each node's cursor, by a name that lasts for one Open.
type roster map[string]place

type place struct {
	Cursor time.Time `json:"cursor"`
	Missed time.Time `json:"missed,omitzero"` // the end of the gaps that its node has yet to read, which may lie ahead
	Until  time.Time `json:"until"`           // when its node counts as gone
}

// entry is what this node last wrote on the roster.
type entry struct {
	at, missed time.Time
	alone      bool
}

// peers is what this node knows of the others. The store says who is alive, and the roster who is behind.
type peers struct {
	scattered bool // what one node misses, all miss

	nodes       int       // at the last count
	accompanied time.Time // when that was last more than one
	stood       time.Time // when this node last took stock
	suspect     time.Time // until when one may be losing events that the roster does not show
	echo        time.Time // when to read once more for one that is gone

	glanced        time.Time // when the roster was last read
	cursor, missed time.Time // the earliest and the latest on it
}

func (p *peers) count(nodes int) {
	if nodes < p.nodes {
		p.suspect = time.Now().Add(takeover)
	}
	if p.nodes = nodes; nodes > 1 {
		p.accompanied = time.Now()
	}
}

// alone waits a beat, so that a peer's brief stall costs no reading of everything.
func (p *peers) alone() bool { return time.Since(p.accompanied) > beat }

// Stray reports that the platform sends events to a connection which is no living node's.
func (t *Tracker) Stray() { t.update(func() { t.peers.echo = time.Now().Add(lastEcho) }) }

// attend keeps this node on the roster and watches the others until ctx ends, however long a reading takes.
func (t *Tracker) attend(ctx context.Context) {
	for tick := time.Tick(glance); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if err := t.watch(ctx); err != nil && ctx.Err() == nil {
			t.log.Debug("will try again", "error", err)
			t.update(func() { t.peers.suspect = time.Now().Add(takeover) }) // the store may fail the others too
		}
	}
}

func (t *Tracker) watch(ctx context.Context) error {
	t.keeping.Lock()
	kept := t.kept
	t.keeping.Unlock()
	now := t.standing()
	switch due := now.at.Sub(kept.at) > beatFor(now.alone)-glance/2; {
	case due, now.alone != kept.alone, !now.alone && !now.missed.Equal(kept.missed):
		return t.keep(ctx)
	case now.alone:
		return nil
	}
	text, err := t.state.Get(ctx, rosterKey)
	if err != nil {
		return fmt.Errorf("read the catch-up cursors: %w", err)
	}
	t.note(t.others(text))
	return nil
}

// standing returns what the roster should say of this node, and opens the gap of a stall or a last echo.
func (t *Tracker) standing() entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peers.count(t.state.Nodes())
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
	if now.missed = t.peers.echo; t.gaps > t.closed {
		now.missed = latest(now.missed, t.missed)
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
		nodes[t.name] = place{t.cursor, now.missed, now.at.Add(missedBeats * beatFor(now.alone))}
		t.mu.Unlock()
		text, err := json.Marshal(nodes)
		return string(text), err
	})
	if err != nil {
		return fmt.Errorf("save the catch-up cursor: %w", err)
	}
	delete(nodes, t.name)
	t.note(nodes)
	t.kept = now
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

func (t *Tracker) note(others roster) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peers.glanced, t.peers.cursor, t.peers.missed = time.Now(), t.cursor, time.Time{}
	for _, other := range others {
		t.peers.cursor, t.peers.missed = earliest(t.peers.cursor, other.Cursor), latest(t.peers.missed, other.Missed)
	}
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
