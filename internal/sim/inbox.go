package sim

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"bobbin/internal/chat"
)

// Inbox stands in for the agent in an adapter's tests, as both its chat.Inbox and its chat.State.
// The zero Inbox is ready to use.
type Inbox struct {
	Peers int           // how many other nodes it claims to have
	Known []chat.Thread // threads from before its events, all of them active

	mu     sync.Mutex
	events []chat.Event
	state  map[string]string
	err    error
}

// Fail makes Submit fail with err, or work again if it is nil.
func (in *Inbox) Fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.err = err
}

// Events returns the stored events in order, copies included.
func (in *Inbox) Events() []chat.Event {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.events)
}

// Submit implements chat.Inbox.
func (in *Inbox) Submit(e chat.Event, done func(error)) {
	in.mu.Lock()
	err := in.err
	if err == nil {
		in.events = append(in.events, e)
	}
	in.mu.Unlock()
	done(err)
}

// Threads implements chat.Inbox. A thread is known once the bot has been addressed in it.
func (in *Inbox) Threads(_ context.Context, since time.Time) (threads []chat.Thread, _ error) {
	for _, e := range slices.Backward(in.Events()) {
		if e.Addressed && !e.Time.Before(since) && !slices.Contains(threads, e.Thread) {
			threads = append(threads, e.Thread)
		}
	}
	return append(threads, in.Known...), nil
}

// Joined implements chat.Inbox.
func (in *Inbox) Joined(ctx context.Context, t chat.Thread) (bool, error) {
	threads, err := in.Threads(ctx, time.Time{})
	return slices.Contains(threads, t), err
}

// ExpectStored fails a test unless every one of some messages has been stored.
func (in *Inbox) ExpectStored(t testing.TB, messages []Message) {
	t.Helper()
	stored := in.Events()
	for _, m := range messages {
		if !slices.ContainsFunc(stored, func(e chat.Event) bool { return string(e.ID) == m.ID }) {
			t.Fatalf("%+v was not stored", m)
		}
	}
}

// Get implements chat.State.
func (in *Inbox) Get(_ context.Context, key string) (string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.state[key], nil
}

// Set implements chat.State.
func (in *Inbox) Set(ctx context.Context, key, value string) error {
	return in.Update(ctx, key, func(string) (string, error) { return value, nil })
}

// Update implements chat.State.
func (in *Inbox) Update(_ context.Context, key string, change func(string) (string, error)) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.state == nil {
		in.state = map[string]string{}
	}
	value, err := change(in.state[key])
	if err == nil {
		in.state[key] = value
	}
	return err
}

// Nodes implements chat.State.
func (in *Inbox) Nodes() int { return 1 + in.Peers }
