package postgres

import (
	"context"
	"sync"
	"time"

	"bobbin/memory"
)

// lockedPause is the wait before another try at a thread that is due, but that cannot be taken yet.
const lockedPause = 20 * time.Millisecond

// lane is this node's guess at when a memory.Lane will hold a thread. Notifications, claims and polls feed it.
type lane struct {
	likely chan struct{}

	mu    sync.Mutex // guards the rest
	timer *time.Timer
	at    time.Time // when the timer fires
}

func newLane() *lane { return &lane{likely: make(chan struct{}, 1)} }

func (l *lane) stir() { signal(l.likely) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// expect stirs the lane after a wait, unless it is to be stirred sooner. Nil is never.
func (l *lane) expect(wait *time.Duration) {
	if wait == nil || *wait > 2*pulseEvery { // a later poll will see it
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if at := now.Add(*wait); !l.at.After(now) {
		l.at, l.timer = at, time.AfterFunc(*wait, l.stir)
	} else if at.Before(l.at) {
		l.at = at
		l.timer.Reset(*wait)
	}
}

// peek finds how long it is until a lane holds a thread.
func (b *batch) peek(lane memory.Lane, wait **time.Duration) {
	if lane == memory.Arrivals {
		one(b.Queue(`SELECT greatest(due - clock_timestamp(), '0') FROM threads WHERE due < now() + '1 minute' ORDER BY due LIMIT 1`), wait)
	} else {
		one(b.Queue(`SELECT interval '0' FROM tickets k WHERE NOT (SELECT dirty FROM threads WHERE key = k.thread) LIMIT 1`), wait)
	}
}

// Await implements memory.Store.
func (s *Store) Await(ctx context.Context, lane memory.Lane) error {
	s.join(ctx)
	select {
	case <-s.lanes[lane].likely:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// How each lane chooses its next thread, and how that is then taken.
const (
	nextArrival = `
		WITH next AS (SELECT key, dirty FROM threads WHERE due <= now() AND (epoch = 0 OR $2) ORDER BY due LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)`
	nextInLine = `
		WITH next AS (
			SELECT key, dirty FROM tickets k JOIN threads t ON t.key = k.thread WHERE NOT dirty
			ORDER BY round, several, serial LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
		), served AS (
			DELETE FROM tickets WHERE thread = (SELECT key FROM next) RETURNING setval('serving', greatest(round, (SELECT last_value FROM serving)))
		)`
	takeNext = `
		UPDATE threads t SET epoch = nextval('epochs'), commits = 0, dirty = true, due = clock_timestamp() + $1
		FROM next WHERE t.key = next.key RETURNING t.thread, t.epoch, next.dirty, t.last_input`
)

// Claim implements memory.Store.
func (s *Store) Claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	var l memory.Lease
	var lastInput uint64
	var wait *time.Duration
	asked := time.Now()
	err := s.do(ctx, func(b *batch) {
		next, args := nextInLine, []any{leaseLasts}
		if lane == memory.Arrivals {
			next, args = nextArrival, append(args, s.mayTakeOver())
		}
		one(b.Queue(next+takeNext, args...), record(&l.Thread), &l.Epoch, &l.Recovered, &lastInput)
		b.peek(lane, &wait)
	})
	if wait != nil && *wait == 0 && l.Epoch == 0 {
		*wait = lockedPause
	}
	if s.lanes[lane].expect(wait); err != nil || l.Epoch == 0 {
		return memory.Lease{}, false, err
	}
	return s.leases.begin(ctx, l, lastInput, asked), true, nil
}

// InLine implements memory.Store.
func (s *Store) InLine(ctx context.Context, person string) (own, all int, err error) {
	err = s.do(ctx, func(b *batch) {
		one(b.Queue(`SELECT count(*) FILTER (WHERE person = $1), count(*) FROM tickets`, []byte(person)), &own, &all)
	})
	return own, all, err
}
