package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"go.uber.org/goleak"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

const day = 24 * time.Hour

var (
	general = chat.Thread{Platform: "slack", Workspace: "T1", Channel: "C1", ID: "1"}
	random  = chat.Thread{Platform: "slack", Workspace: "T1", Channel: "C2", ID: "1"}
	errDown = errors.New("down")
)

// world is a process with a book on a real store, whose inbox takes the occurrences. Its time
// starts on Saturday 2000-01-01 at 00:00 UTC.
type world struct {
	t     *testing.T
	path  string
	cfg   config.Schedules
	store *bolt.Store
	book  *Book
	stop  func()

	skew  atomic.Int64 // of the wall clock
	reads atomic.Int64
	blind atomic.Bool // scans fail
	log   strings.Builder
	// The point at which firing fails, as if the process had died there.
	beforeSubmit, afterSubmit atomic.Bool

	mu     sync.Mutex // guards events
	events []chat.Event
}

func simulate(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, path: filepath.Join(t.TempDir(), "bot.db"), cfg: config.Default().Schedules}
		w.start()
		defer func() { w.stop() }()
		test(w)
	})
}

func (w *world) start() {
	var err error
	w.store, err = bolt.Open(w.path)
	equal(w.t, err, nil)
	var stopBook func()
	w.book, stopBook = w.process()
	w.stop = func() {
		stopBook()
		equal(w.t, w.store.Close(), nil)
	}
}

func (w *world) process() (_ *Book, stop func()) {
	book := New(values{w.store, w}, w.cfg, "UTC", slog.New(slog.NewTextHandler(&w.log, nil)))
	book.now = func() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) }
	stop = sim.Go(w.t, func(ctx context.Context) { book.Run(ctx, w.submit) })
	synctest.Wait()
	return book, stop
}

func (w *world) restartAfter(downtime time.Duration) {
	w.stop()
	time.Sleep(downtime)
	w.beforeSubmit.Store(false)
	w.afterSubmit.Store(false)
	w.start()
}

type values struct {
	memory.Values
	w *world
}

func (v values) Get(ctx context.Context, key string) (string, error) {
	v.w.reads.Add(1)
	return v.Values.Get(ctx, key)
}

func (v values) Scan(ctx context.Context, s memory.Span) ([]memory.Value, error) {
	v.w.reads.Add(1)
	if v.w.blind.Load() {
		return nil, errDown
	}
	return v.Values.Scan(ctx, s)
}

func (v values) Update(ctx context.Context, key string, change func(string) (string, error)) error {
	if v.w.afterSubmit.Load() {
		return errDown
	}
	return v.Values.Update(ctx, key, change)
}

func (w *world) submit(ctx context.Context, e chat.Event) error {
	if w.beforeSubmit.Load() {
		return errDown
	}
	fates, err := w.store.Enqueue(ctx, []memory.Input{{Kind: memory.Question, Event: e}})
	if err == nil && fates[0] == memory.Stored {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}
	return err
}

// pass lets time go by, and returns what has entered the inbox since it was last called.
func (w *world) pass(d time.Duration) (events []chat.Event) {
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	events, w.events = w.events, nil
	return events
}

// fires is pass for a test that knows the times, in UTC.
func (w *world) fires(d time.Duration, want ...string) {
	w.t.Helper()
	var got []string
	for _, e := range w.pass(d) {
		got = append(got, e.Time.UTC().Format("Jan 2 15:04"))
	}
	equal(w.t, got, want)
}

func (w *world) list(thread chat.Thread, s chat.Standing) []Job {
	w.t.Helper()
	jobs, err := w.book.List(w.t.Context(), thread, s)
	equal(w.t, err, nil)
	return jobs
}

// speaker is a person in a thread, who uses the tools through the registry as the agent does.
type speaker struct {
	*world
	tools.Call
}

func (w *world) as(name string) speaker {
	asker := tools.User{Member: chat.Member{Person: chat.Person{ID: name, Name: name}}, Admin: name == "admin"}
	return speaker{w, tools.Call{Thread: general, Asker: asker, Turn: "1", Approved: true}}
}

func (s speaker) in(zone string) speaker {
	s.Asker.Zone = zone
	return s
}

func (s speaker) use(tool string, arguments any) tools.Result {
	registry, err := tools.NewRegistry(config.Default().Tools, strings.Clone, s.book.log, s.book.Tools()...)
	equal(s.t, err, nil)
	s.Arguments, _ = json.Marshal(arguments)
	return registry.Run(s.t.Context(), tool, s.Call)
}

func (s speaker) remind(text, in string) tools.Result {
	return s.use("remind", remindArguments{Text: text, In: in})
}

func (s speaker) schedule(cron string) tools.Result {
	return s.use("schedule", scheduleArguments{"post the weather", cron})
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func (w *world) says(text, want string) {
	w.t.Helper()
	if !strings.Contains(text, want) {
		w.t.Fatalf("%q lacks %q", text, want)
	}
}

func (w *world) refused(got tools.Result, why string) {
	w.t.Helper()
	w.says(got.Text, why)
	equal(w.t, got.Failed && got.Credit == "", true)
}
