// Package storetest holds every memory.Store to one contract.
package storetest

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// Open returns a new, empty store, and a function that returns it again as a crash would leave it.
type Open func(t *testing.T) (store memory.Store, crash func() memory.Store)

// Run runs the whole suite.
func Run(t *testing.T, open Open) {
	for name, test := range map[string]func(*suite){
		"an input is stored once":                             storesOnce,
		"a message that comes after its deletion is kept out": keepsOutTheDeleted,
		"chatter outside the bot's threads is not":            ignoresChatter,
		"the last asker needs no mention":                     followsTheFloor,
		"a flood keeps out nobody else":                       boundsTheInbox,
		"a thread has one owner":                              hasOneOwner,
		"new input alarms and keeps the lease":                keepsLeaseForInput,
		"an ended lease commits nothing":                      fencesOldLeases,
		"a released thread returns at its wake time":          wakes,
		"a crash loses nothing that was committed":            survivesCrash,
		"a view shows its pins and its tail":                  showsViews,
		"a clue narrows views, spans and threads":             followsClues,
		"people take turns in the line":                       linesUpFairly,
		"a thread keeps its place in the line":                keepsPlace,
		"holds and charges share a limit":                     meters,
		"concurrent commits all count":                        chargesConcurrently,
		"active threads are listed":                           listsThreads,
		"only old, finished threads expire":                   expires,
		"values are scanned by span":                          scansValues,
		"keys and values are any bytes":                       keepsBytes,
		"concurrent updates all count":                        updatesValues,
		"values are part of a commit":                         commitsValues,
		"only old log values expire":                          expiresValues,
		"a deleted message takes its summary":                 deletesFromSummary,
		"erasure leaves no word and no name":                  erasesEverywhere,
		"erasure lets others' turns go on":                    erasureSparesOthers,
		"erasure takes a lease only once":                     erasesOnce,
		"erasure finds the answer to a deleted question":      erasesOrphans,
		"words read before an erasure are not stored":         fencesErasedWords,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &suite{T: t, ctx: t.Context()}
			s.store, s.crash = open(t)
			test(s)
		})
	}
}

type suite struct {
	*testing.T
	ctx    context.Context
	store  memory.Store
	crash  func() memory.Store
	serial int
}

func thread(name string) chat.Thread {
	return chat.Thread{Platform: "test", Workspace: "w", Channel: "c", ID: chat.MessageID(name)}
}

// said returns a new message that does not mention the bot, later than all before it.
func (s *suite) said(in, person string) memory.Input {
	s.serial++
	return memory.Input{Kind: memory.Question, Event: chat.Event{
		Kind: chat.Said, Thread: thread(in), ID: chat.MessageID(fmt.Sprint("m", s.serial)), Author: chat.Person{ID: person},
		Time: time.Date(2027, 1, 2, 0, 0, s.serial, 0, time.UTC), Text: fmt.Sprint("text ", s.serial),
	}}
}

func (s *suite) asked(in, person string) memory.Input {
	input := s.said(in, person)
	input.Event.Addressed = true
	return input
}

func (s *suite) enqueue(inputs ...memory.Input) []memory.Fate {
	s.Helper()
	fates, err := s.store.Enqueue(s.ctx, inputs)
	s.must(err)
	return fates
}

func (s *suite) inputs(in string) []memory.Input {
	s.Helper()
	inputs, err := s.store.Inputs(s.ctx, thread(in), 0)
	s.must(err)
	return inputs
}

func (s *suite) claim(lane memory.Lane) memory.Lease {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
	defer cancel()
	for {
		s.must(s.store.Await(ctx, lane))
		lease, ok, err := s.store.Claim(s.ctx, lane)
		if s.must(err); ok {
			return lease
		}
	}
}

// own starts a thread and claims it.
func (s *suite) own(in string) memory.Lease {
	s.Helper()
	s.enqueue(s.asked(in, "ann"))
	return s.claim(memory.Arrivals)
}

// finish takes all of a thread's inputs and releases it.
func (s *suite) finish(l memory.Lease, r memory.Release) {
	s.Helper()
	c := memory.Change{Taken: s.inputs(string(l.Thread.ID)), Release: &r}
	for _, in := range c.Taken {
		c.Seen = in.Seq
	}
	s.commit(l, c)
}

func (s *suite) commit(l memory.Lease, c memory.Change) []memory.Input {
	s.Helper()
	fresh, err := s.store.Commit(s.ctx, l, c)
	s.must(err)
	return fresh
}

func (s *suite) expectEmpty(lane memory.Lane) {
	s.Helper()
	lease, ok, err := s.store.Claim(s.ctx, lane)
	if s.must(err); ok {
		s.Fatalf("claimed %s from a lane that should be empty", lease.Thread.Key())
	}
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func expect[T any](s *suite, what string, got, want T) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
