package catchup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
	"bobbin/internal/sim"
)

const maxAge = 6 * time.Hour

// sweeper is a platform that scatters, and whose threads are all empty.
type sweeper func(ctx context.Context, since time.Time) error

func (s sweeper) Sweep(ctx context.Context, since time.Time) error                   { return s(ctx, since) }
func (sweeper) Scatters() bool                                                       { return true }
func (sweeper) Thread(context.Context, chat.Thread, time.Time) ([]chat.Event, error) { return nil, nil }

// life runs a tracker while during does, and returns the times that it read from.
func life(t *testing.T, in *sim.Inbox, read func(context.Context) error, during func(*Tracker)) (since []time.Time) {
	tracker, err := Open(t.Context(), in, in, maxAge, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		tracker.Run(ctx, sweeper(func(ctx context.Context, from time.Time) error {
			since = append(since, from)
			return read(ctx)
		}))
	})
	tracker.Connected()
	synctest.Wait()
	during(tracker)
	synctest.Wait()
	cancel()
	wg.Wait()
	return since
}

func succeed(context.Context) error { return nil }

func listenForAnHour(tracker *Tracker) {
	for range 120 {
		tracker.Heard()
		time.Sleep(30 * time.Second)
	}
}

func TestTheCursorFollowsOnlyAWholeRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := &sim.Inbox{}
		if since := life(t, in, succeed, listenForAnHour); len(since) > 0 {
			t.Errorf("the very first start read from %v", since)
		}
		stopped := time.Now()
		time.Sleep(time.Hour)

		// Live events flow for an hour, but the process dies before the reading has finished.
		crashed := life(t, in, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, listenForAnHour)
		again := life(t, in, succeed, func(*Tracker) {})
		if gap := stopped.Sub(again[0]); !again[0].Equal(crashed[0]) || gap < lag || gap > lag+2*loneBeat {
			t.Errorf("stopped at %v, then read from %v and %v", stopped, crashed, again)
		}

		time.Sleep(48 * time.Hour)
		if since := life(t, in, succeed, func(*Tracker) {}); time.Since(since[0]) != maxAge {
			t.Errorf("after two days it read from %v", since)
		}
	})
}

func TestEveryKindOfGapIsRead(t *testing.T) {
	for name, gap := range map[string]func(*sim.Inbox, *Tracker){
		"a lost connection": func(_ *sim.Inbox, tracker *Tracker) {
			tracker.Disconnected()
			time.Sleep(time.Hour)
			tracker.Connected()
		},
		"a deaf connection": func(_ *sim.Inbox, tracker *Tracker) {
			time.Sleep(time.Hour)
			tracker.Disconnected()
			tracker.Connected()
		},
		"a failed commit": func(in *sim.Inbox, tracker *Tracker) {
			in.Fail(errors.New("disk full"))
			tracker.Submit(chat.Event{}, func() { panic("acknowledged") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, failures := &sim.Inbox{}, 2
				var opened time.Time
				since := life(t, in, func(context.Context) error {
					if failures--; failures >= 0 {
						return errors.New("down")
					}
					return nil
				}, func(tracker *Tracker) {
					listenForAnHour(tracker)
					opened = time.Now()
					gap(in, tracker)
					listenForAnHour(tracker)
				})
				if len(since) != 3 || !since[2].Before(opened) {
					t.Errorf("a gap at %v was read from %v", opened, since)
				}
			})
		})
	}
}

// flaky is a state that refuses two updates in three.
type flaky struct {
	chat.State
	updates int
}

func (f *flaky) Update(ctx context.Context, key string, change func(string) (string, error)) error {
	if f.updates++; f.updates%3 != 0 {
		return errors.New("away")
	}
	return f.State.Update(ctx, key, change)
}

func TestOpenWaitsForTheStoreUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for patience, opens := range map[time.Duration]bool{time.Millisecond: false, time.Minute: true} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			in := new(sim.Inbox)
			_, err := Open(ctx, in, &flaky{State: in}, maxAge, slog.New(slog.DiscardHandler))
			if cancel(); (err == nil) != opens {
				t.Errorf("within %v: %v", patience, err)
			}
		}
	})
}

func TestOnlyAYoungSweepStartsAgainForANewGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ends []time.Duration
		began := time.Now()
		life(t, &sim.Inbox{}, func(ctx context.Context) error {
			err := pace.Sleep(ctx, time.Minute)
			ends = append(ends, time.Since(began))
			return err
		}, func(tracker *Tracker) {
			for range 3 {
				tracker.Missed()
				time.Sleep(20 * time.Second)
			}
			time.Sleep(time.Hour)
		})
		if want := []time.Duration{20 * time.Second, 81 * time.Second, 141 * time.Second}; !slices.Equal(ends, want) {
			t.Errorf("sweeps ended at %v, want %v", ends, want)
		}
	})
}
