package facts

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/search"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/tools"
)

var (
	general = chat.Thread{Platform: "slack", Workspace: "T1", Channel: "C1", ID: "1"}
	random  = chat.Thread{Platform: "slack", Workspace: "T1", Channel: "C2", ID: "1"}
	direct  = chat.Thread{Platform: "slack", Workspace: "T1", Channel: "D1", Direct: true}
)

// world is a book on a real store, used through the registry as the agent uses it.
type world struct {
	t        testing.TB
	values   memory.Values
	book     *Book
	registry *tools.Registry
}

func newWorld(t testing.TB, perPlace int, embedder search.Embedder) world {
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	equal(t, err, nil)
	t.Cleanup(func() { equal(t, store.Close(), nil) })
	return on(t, store, perPlace, embedder)
}

func on(t testing.TB, values memory.Values, perPlace int, embedder search.Embedder) world {
	log := slog.New(slog.DiscardHandler)
	book := New(values, perPlace, embedder, log)
	t.Cleanup(book.Close)
	registry, err := tools.NewRegistry(config.Default().Tools, strings.Clone, log, book.Tools()...)
	equal(t, err, nil)
	return world{t, values, book, registry}
}

// speaker is a person in a thread.
type speaker struct {
	world
	call tools.Call
}

func (w world) as(name string, thread chat.Thread) speaker {
	asker := tools.User{Member: chat.Member{Person: chat.Person{ID: name, Name: name}}, Admin: name == "admin"}
	return speaker{w, tools.Call{Thread: thread, Asker: asker}}
}

func (s speaker) use(tool string, arguments any) tools.Result {
	s.call.Arguments, _ = json.Marshal(arguments)
	return s.registry.Run(s.t.Context(), tool, s.call)
}

func (s speaker) replace(id, text string) tools.Result {
	return s.use("remember", rememberArguments{text, id})
}

func (s speaker) remember(text string) tools.Result { return s.replace("", text) }

func (s speaker) recall(query string) tools.Result { return s.use("recall", recallArguments{query}) }

func (s speaker) forget(id string) tools.Result { return s.use("forget", forgetArguments{id}) }

// tell has a fact remembered, and returns its id.
func (s speaker) tell(text string) string {
	s.t.Helper()
	got := s.remember(text)
	expect(s.t, got, false, "Remembered as")
	return strings.Trim(strings.TrimPrefix(got.Text, "Remembered as"), " [].")
}

func (w world) holds(thread chat.Thread, want ...string) {
	w.t.Helper()
	facts, err := w.book.List(w.t.Context(), thread.Place())
	equal(w.t, err, nil)
	equal(w.t, texts(facts), want)
}

func texts(facts []Fact) (all []string) {
	for _, f := range facts {
		all = append(all, f.Text)
	}
	return all
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func expect(t testing.TB, got tools.Result, failed bool, want string) {
	t.Helper()
	if got.Failed != failed || !strings.Contains(got.Text, want) {
		t.Fatalf("got %+v; want failed=%v and %q", got, failed, want)
	}
}

func TestTheStoredFormat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	w.as("Ann", general).tell("Releases leave on Tuesdays.")
	facts, err := w.book.List(t.Context(), general.Place())
	equal(t, err, nil)
	stored, err := w.values.Scan(t.Context(), memory.Span{Prefix: "facts/"})
	equal(t, err, nil)
	equal(t, stored, []memory.Value{{Key: "facts/slack/T1/C1", Text: `{"facts":[{"id":"836f0a9423","text":"Releases leave on Tuesdays.",` +
		`"author":{"id":"Ann","name":"Ann"},"who":"slack/Ann","time":"` + facts[0].Time.Format("2006-01-02T15:04:05Z") + `"}]}`}})
}

func TestFactsNeverCrossPlaces(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	later, otherDirect, otherTeam := general, direct, general
	later.ID, otherDirect.Channel, otherTeam.Workspace = "2", "D2", "T2"
	private, otherPrivate := w.as("admin", general), w.as("admin", later)
	private.call.Asker.Private, otherPrivate.call.Asker.Private = true, true
	places := []speaker{
		w.as("admin", general), w.as("admin", random), w.as("admin", direct), w.as("admin", otherDirect), w.as("admin", otherTeam), private, otherPrivate,
	}
	var ids []string
	for i, s := range places {
		ids = append(ids, s.tell(fmt.Sprint("The code is #", i)))
	}
	for i, s := range places {
		expect(t, s.forget(ids[(i+1)%len(ids)]), false, "No such fact")
		got := s.recall("code")
		expect(t, got, false, fmt.Sprint("#", i))
		equal(t, strings.Count(got.Text, "#"), 1)
	}
	expect(t, w.as("bob", later).recall("code"), false, "#0")
}

func TestEachCallIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	ann := w.as("ann", general)
	id := ann.tell("Lunch is at noon.")
	equal(t, ann.tell("Lunch is at noon."), id)
	expect(t, ann.replace(id, "Lunch is at noon."), false, id)
	w.holds(general, "Lunch is at noon.")

	first := ann.replace("["+id+"]", "Lunch is at one.")
	equal(t, ann.replace(id, "Lunch is at one."), first)
	w.holds(general, "Lunch is at one.")

	id = ann.tell("Lunch is at one.")
	expect(t, ann.forget(id), false, "Forgotten.")
	expect(t, ann.forget(id), false, "already forgotten")
	expect(t, ann.replace(id, "Lunch is at two."), true, "no fact here has that id")
	w.holds(general)
}

func TestOnlyTheAuthorOrAnAdminChangesAFact(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	ann, bob, admin := w.as("ann", general), w.as("bob", general), w.as("admin", general)
	bob.call.Asker.Name = "ann"
	lunch, tea := ann.tell("Lunch is at noon."), ann.tell("Tea is at four.")
	expect(t, bob.forget(lunch), true, "author or an admin")
	expect(t, bob.forget("Lunch is at noon."), true, "author or an admin")
	expect(t, bob.replace(lunch, "There is no lunch."), true, "author or an admin")
	bob.tell("Lunch is at noon.")
	expect(t, bob.forget("Lunch is at noon."), false, "theirs stays")
	w.holds(general, "Lunch is at noon.", "Tea is at four.")

	expect(t, admin.forget(lunch), false, "Forgotten.")
	expect(t, admin.replace(tea, "Tea is at five."), false, "Remembered")
	w.holds(general, "Tea is at five.")
	equal(t, bob.recall("tea").Cites, []string{"slack/admin"})
}

func TestNobodyFillsASharedPlaceAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 4, nil)
	ann, bob := w.as("ann", general), w.as("bob", general)
	id := ann.tell("a1")
	ann.tell("a2")
	expect(t, ann.remember("a3"), true, "which of theirs to forget")
	bob.tell("b1")
	bob.tell("b2")
	expect(t, w.as("cat", general).remember("c1"), true, `Saying "memory" lists them`)
	expect(t, ann.replace(id, "a3"), false, "Remembered")
	w.holds(general, "a2", "b1", "b2", "a3")
}

func TestTheCapHoldsAmongConcurrentCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 4, nil)
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() { w.as("ann", direct).remember(fmt.Sprint("fact ", i)) })
	}
	calls.Wait()
	facts, err := w.book.List(t.Context(), direct.Place())
	equal(t, err, nil)
	equal(t, len(facts), 4)
}

func TestAFactIsOneBoundedLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	ann, longest := w.as("ann", general), strings.Repeat("字", maxChars)
	expect(t, ann.remember(" \n"), true, "1 to 500 characters")
	expect(t, ann.remember(longest+"字"), true, "this has 501")
	ann.tell(longest)
	ann.tell(" one\r\ntwo\u2028three\x00\tfour ")
	w.holds(general, longest, "one two three four")

	day := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	equal(t, Describe([]Fact{
		{ID: "a", Text: "One.", Author: chat.Person{ID: "U1"}, Time: day},
		{ID: "b", Text: "Two.", Author: chat.Person{ID: "U2", Name: "Bo\"\n[c]"}, Time: day},
	}), `[a] "U1" said on 2026-03-04: One.`+"\n"+`[b] "Bo\"\n[c]" said on 2026-03-04: Two.`)
}

func TestEraseAndDeleteLeaveTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	w.as("ann", general).tell("ann 1")
	w.as("ann", general).tell("ann 2")
	w.as("ann", direct).tell("ann 3")
	w.as("anne", general).tell("anne 1")
	id := w.as("bob", random).tell("bob 1")
	for _, want := range []int{3, 0} {
		removed, err := Erase(t.Context(), w.values, "slack/ann")
		equal(t, err, nil)
		equal(t, removed, want)
		equal(t, Delete(t.Context(), w.values, random.Place(), id), nil)
	}
	all, err := All(t.Context(), w.values)
	equal(t, err, nil)
	equal(t, len(all), 1)
	equal(t, texts(all[general.Place()]), []string{"anne 1"})
}

func TestADamagedRecordIsNotOverwritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 10, nil)
	equal(t, w.values.Set(t.Context(), keyPrefix+general.Place(), "{"), nil)
	expect(t, w.as("ann", general).remember("Lunch is at noon."), true, "remember failed")
	_, err := Erase(t.Context(), w.values, "slack/ann")
	equal(t, err != nil, true)
}
