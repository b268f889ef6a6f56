package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/tools"

	"github.com/google/jsonschema-go/jsonschema"
)

var errCrashed = errors.New("the process is dead")

// fuse kills a bot at one of the instants before and after each of its commits and sends.
// From then on nothing that the bot does has any effect.
type fuse struct {
	left atomic.Int32
	full atomic.Bool // while it is set, every commit fails
	dead context.Context
	kill context.CancelFunc
}

func newFuse(instants int) *fuse {
	f := &fuse{}
	f.left.Store(int32(instants))
	f.dead, f.kill = context.WithCancel(context.Background())
	return f
}

func (f *fuse) burns() bool {
	if f.left.Add(-1) == 0 {
		f.kill()
	}
	return f.dead.Err() != nil
}

func around[T any](f *fuse, effect func() (T, error)) (none T, _ error) {
	if f.burns() {
		return none, errCrashed
	}
	if result, err := effect(); !f.burns() {
		return result, err
	}
	return none, errCrashed
}

type fusedStore struct {
	memory.Store
	*fuse
}

func (s fusedStore) Enqueue(ctx context.Context, inputs []memory.Input) ([]memory.Fate, error) {
	if s.full.Load() {
		return nil, errors.New("no space left on device")
	}
	return around(s.fuse, func() ([]memory.Fate, error) { return s.Store.Enqueue(ctx, inputs) })
}

func (s fusedStore) Commit(ctx context.Context, l memory.Lease, c memory.Change) ([]memory.Input, error) {
	if s.full.Load() {
		return nil, errors.New("no space left on device")
	}
	return around(s.fuse, func() ([]memory.Input, error) { return s.Store.Commit(ctx, l, c) })
}

func (s fusedStore) Claim(_ context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	return s.Store.Claim(s.dead, lane)
}

type fusedPlatform struct {
	chat.Platform
	*fuse
}

func (p fusedPlatform) Post(ctx context.Context, t chat.Thread, m chat.Message) (chat.MessageID, error) {
	return around(p.fuse, func() (chat.MessageID, error) { return p.Platform.Post(context.WithoutCancel(ctx), t, m) })
}

func (p fusedPlatform) Edit(ctx context.Context, t chat.Thread, id chat.MessageID, m chat.Message) error {
	_, err := around(p.fuse, func() (bool, error) { return true, p.Platform.Edit(context.WithoutCancel(ctx), t, id, m) })
	return err
}

// startFused starts the bot with a fuse, and with these tools in place of its own.
func (b *bot) startFused(f *fuse, own ...tools.Tool) {
	b.t.Helper()
	b.startWired(func(w *wiring, store memory.Store) (assembly, error) {
		parts, err := w.assemble(b.t.Context(), fusedStore{store, f}, fusedPlatform{w.services()[0], f})
		sim.Must(b.t, err)
		parts.Tools, err = tools.NewRegistry(w.config.Tools, w.secrets.Redact, w.log, own...)
		return parts, err
	})
}

// startWired starts a bot that the test puts together.
func (b *bot) startWired(assemble func(*wiring, memory.Store) (assembly, error)) {
	b.t.Helper()
	p := b.process()
	w, err := newWiring(p, p.args[1])
	sim.Must(b.t, err)
	store, err := bolt.Open(w.config.Store.Path)
	sim.Must(b.t, err)
	parts, err := assemble(w, store)
	sim.Must(b.t, err)
	b.launch(func(ctx context.Context) {
		defer w.transport.CloseIdleConnections()
		if err := errors.Join(parts.serve(ctx), store.Close()); err != nil {
			b.t.Error(err)
		}
	})
}

func countingTool(name string, writes bool, runs *atomic.Int32) tools.Tool {
	return tools.Tool{
		Name: name, Writes: writes, Schema: &jsonschema.Schema{Type: "object"}, Allow: access.List{access.Everyone},
		Approvers: access.List{access.Asker},
		Run: func(context.Context, tools.Call) (tools.Result, error) {
			runs.Add(1)
			return tools.Result{Text: name + " ran"}, nil
		},
	}
}

// The turn has a read, a write with its approval, a thinking message and an answer in two parts.
func TestACrashAtAnyInstantLeavesOneAnswer(t *testing.T) {
	t.Parallel()
	const instants = 52 // more than the turn has, as the last case checks
	for name := range platforms {
		for instant := 1; instant <= instants; instant++ {
			t.Run(fmt.Sprint(name, "/", instant), func(t *testing.T) {
				t.Parallel()
				if crashed := crashOnce(t, newBot(t, name), newFuse(instant)); crashed && instant == instants {
					t.Error("the turn has more instants than are tested")
				}
			})
		}
	}
}

func crashOnce(t *testing.T, b *bot, f *fuse) (crashed bool) {
	var reads, writes atomic.Int32
	own := []tools.Tool{countingTool("read", false, &reads), countingTool("write", true, &writes)}
	filler := strings.Repeat("word ", map[string]int{"slack": 1500, "discord": 300}[b.Name()])
	shown := make(chan struct{})
	release := sync.OnceFunc(func() { close(shown) })
	b.model.Script(func(r modelsim.Request) modelsim.Reply {
		if len(r.Results()) == 0 {
			return modelsim.Reply{Calls: []modelsim.Call{call("read", `{}`), call("write", `{}`)}}
		}
		return modelsim.Reply{Text: "One " + filler + "\n\nTwo " + filler, Until: shown}
	})
	b.startFused(f, own...)
	q := b.ask(0, "go")
	// converse plays the asker, who approves and then waits for the thinking message, until all is said.
	converse := func(f *fuse) {
		var pressed time.Time
		b.await("the answer or the crash", func() bool {
			if request, ok := b.withButton("Approve"); ok && time.Since(pressed) > time.Second {
				pressed = time.Now()
				b.Press(0, request, "Approve")
			}
			if _, ok := b.withButton("Stop"); ok {
				release()
			}
			replies := b.replies(q)
			open := slices.ContainsFunc(replies, func(m sim.Message) bool { return len(m.Buttons) > 0 })
			return f.dead.Err() != nil || !open && slices.ContainsFunc(replies, func(m sim.Message) bool { return strings.HasPrefix(m.Text, "Two") })
		})
		b.stop()
	}
	converse(f)
	crashed = f.dead.Err() != nil
	release()
	next := newFuse(-1)
	b.startFused(next, own...)
	converse(next)

	var got []string
	for _, m := range b.replies(q) {
		if !strings.HasPrefix(m.Text, "2 steps") {
			got = append(got, m.Text[:3])
		}
	}
	if !slices.Equal(got, []string{"May", "One", "Two"}) || len(b.replies(q)) > 4 {
		t.Errorf("the thread shows %q among %d messages", got, len(b.replies(q)))
	}
	told := b.lastRequest().Results()[1]
	if n := writes.Load(); n > 1 || n == 0 && !strings.Contains(told, "Outcome unknown") || reads.Load() == 0 {
		t.Errorf("the write ran %d times and the read %d, and the model was told %q", n, reads.Load(), told)
	}
	if n := len(b.model.Requests()); n > 3 {
		t.Errorf("two steps cost %d requests: more than the interrupted one was paid for again", n)
	}
	return crashed
}

func TestATurnThatKeepsKillingTheBotEndsWithANotice(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.model.Script(hang)
	var q sim.Message
	for life := 1; life <= 11; life++ {
		f := newFuse(-1)
		if b.startFused(f); life == 1 {
			q = b.ask(0, "poison")
		}
		b.awaitRequests(life)
		f.kill()
		b.stop()
	}
	b.start()
	b.expect(q, "Something kept going wrong")
	b.model.Script(echo)
	b.sayIn(q, 0, "again")
	b.expect(q, "Something kept going wrong", "Re: again")
}

func TestAFullDiskLosesNeitherQuestionsNorPaidSteps(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bot) {
		f, release := newFuse(-1), make(chan struct{})
		b.model.Script(echoWhen(release))
		b.startFused(f)
		running := b.ask(0, "running")
		b.awaitRequests(1)
		f.full.Store(true)
		close(release)
		refused := b.Say(sim.Post{Person: 1, Channel: 1, Mention: true, Text: "refused"})
		b.await("both to fail", func() bool { return b.logged("not acknowledged") && b.logged("could not store a step") })
		time.Sleep(100 * time.Millisecond)
		lacks(t, b.everShown(), "Re: ")
		f.full.Store(false)
		b.expect(running, "Re: running")
		b.expect(refused, "Re: refused")
		b.expectRequests(2)
	})
}

// slowDisk hands threads over with a sync that ends when the test says.
type slowDisk struct {
	memory.Store
	synced chan struct{}
}

func (s slowDisk) Claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool, error) {
	lease, ok, err := s.Store.Claim(ctx, lane)
	lease.Syncing = s.synced
	return lease, ok, err
}

func TestNothingIsShownOrSpentBeforeAQuestionIsOnDisk(t *testing.T) {
	t.Parallel()
	b, synced := newBot(t, "slack"), make(chan struct{})
	b.startWired(func(w *wiring, store memory.Store) (assembly, error) {
		return w.assemble(t.Context(), slowDisk{store, synced}, w.services()[0])
	})
	q := b.ask(1, "Hello?")
	b.settle()
	if requests, signs := len(b.model.Requests()), len(b.Record().Typing(q.ID)); requests+signs > 0 {
		t.Errorf("%d requests to the model, and %d signs of life", requests, signs)
	}
	close(synced)
	b.expect(q, "Re: Hello?")
}

// stumblingDisk fails the first write of a message, once the test lets it.
type stumblingDisk struct {
	memory.Store
	stumbled *atomic.Bool
	fail     chan struct{}
}

func (s stumblingDisk) Enqueue(ctx context.Context, inputs []memory.Input) ([]memory.Fate, error) {
	if s.stumbled.CompareAndSwap(false, true) {
		<-s.fail
		return nil, errors.New("connection reset")
	}
	return s.Store.Enqueue(ctx, inputs)
}

func TestAMessageDoesNotOvertakeOneThatIsFailingToBeStored(t *testing.T) {
	t.Parallel()
	b, disk := newBot(t, "slack"), stumblingDisk{stumbled: new(atomic.Bool), fail: make(chan struct{})}
	b.startWired(func(w *wiring, store memory.Store) (assembly, error) {
		disk.Store = store
		return w.assemble(t.Context(), disk, w.services()[0])
	})
	b.Say(sim.Post{Person: 1, Direct: true, Text: "first"})
	b.await("the write", disk.stumbled.Load)
	b.Say(sim.Post{Person: 1, Direct: true, Text: "second"})
	b.settle()
	close(disk.fail)
	contains(t, b.awaitRequests(1).Raw, "first")
}
