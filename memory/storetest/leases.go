package storetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

func hasOneOwner(s *suite) {
	s.enqueue(s.asked("a", "ann"), s.asked("b", "bob"), s.asked("a", "ann"))
	first, second := s.claim(memory.Arrivals), s.claim(memory.Arrivals)
	expect(s, "threads claimed", []chat.Thread{first.Thread, second.Thread}, []chat.Thread{thread("a"), thread("b")})
	expect(s, "recovered", first.Recovered, false)
	s.enqueue(s.asked("a", "ann"))
	s.expectEmpty(memory.Arrivals)

	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Millisecond)
	defer cancel()
	if err := s.store.Await(ctx, memory.Line); !errors.Is(err, context.DeadlineExceeded) {
		s.Errorf("waiting on an empty lane ended with %v", err)
	}
}

func keepsLeaseForInput(s *suite) {
	lease := s.own("a")
	seen := s.inputs("a")
	stop := s.asked("a", "ann")
	stop.Kind = memory.Stop
	s.enqueue(stop)
	<-lease.Alarm

	fresh := s.commit(lease, memory.Change{Taken: seen, Seen: seen[0].Seq, Release: &memory.Release{}})
	expect(s, "inputs that came meanwhile", fresh, s.inputs("a"))
	expect(s, "their number", len(fresh), 1)
	s.must(lease.Context.Err())
	s.finish(lease, memory.Release{})
	<-lease.Context.Done()
	s.expectEmpty(memory.Arrivals)
}

func fencesOldLeases(s *suite) {
	old := s.own("a")
	s.store.Abandon(old)
	<-old.Context.Done()
	current := s.claim(memory.Arrivals)
	if !current.Recovered || current.Epoch <= old.Epoch {
		s.Errorf("the lease after %+v is %+v", old, current)
	}
	s.store.Abandon(old)
	_, err := s.store.Commit(s.ctx, old, memory.Change{State: memory.State{Last: 9}, Taken: s.inputs("a")})
	expect(s, "the old lease's commit is refused", errors.Is(err, memory.ErrLeaseLost), true)
	state, err := s.store.Load(s.ctx, thread("a"))
	s.must(err)
	expect(s, "state", state, memory.State{})
	expect(s, "waiting inputs", len(s.inputs("a")), 1)
	s.finish(current, memory.Release{})
}

func wakes(s *suite) {
	s.finish(s.own("far"), memory.Release{Wake: time.Now().Add(time.Hour)})
	wake := time.Now().Add(50 * time.Millisecond)
	s.finish(s.own("near"), memory.Release{Wake: wake})
	lease := s.claim(memory.Arrivals)
	if lease.Thread != thread("near") || lease.Recovered || time.Now().Before(wake) {
		s.Errorf("claimed %+v, %s before its time", lease, time.Until(wake))
	}
	s.expectEmpty(memory.Arrivals)
	s.enqueue(s.asked("far", "ann"))
	expect(s, "the thread that input woke", s.claim(memory.Arrivals).Thread, thread("far"))
}

func survivesCrash(s *suite) {
	s.finish(s.own("done"), memory.Release{})
	lease := s.own("a")
	s.commit(lease, memory.Change{State: SampleState(), Entries: SampleEntries(), Files: []memory.File{SampleFile()}})
	s.enqueue(SampleInput())
	s.must(s.store.Set(s.ctx, "cursor", "42"))
	s.store = s.crash()

	lease = s.claim(memory.Arrivals)
	expect(s, "the recovered thread", lease.Thread, thread("a"))
	expect(s, "recovered", lease.Recovered, true)
	s.expectEmpty(memory.Arrivals)
	state, err := s.store.Load(s.ctx, thread("a"))
	s.must(err)
	expect(s, "state", state, SampleState())
	entries, err := s.store.Entries(s.ctx, thread("a"), memory.View{})
	s.must(err)
	expect(s, "entries", entries, SampleEntries())
	file, _, err := s.store.File(s.ctx, thread("a"), "m1", "f")
	s.must(err)
	expect(s, "file", file, SampleFile())
	expect(s, "the second waiting input", s.inputs("a")[1].Event, SampleInput().Event)
	for key, want := range map[string]string{"cursor": "42", "unset": ""} {
		got, err := s.store.Get(s.ctx, key)
		s.must(err)
		expect(s, key, got, want)
	}
}

func showsViews(s *suite) {
	lease, change := s.own("a"), memory.Change{}
	for seq := range uint64(300) {
		change.Entries = append(change.Entries, memory.Entry{Seq: seq + 1, Message: chat.MessageID(fmt.Sprint(seq + 1)), Text: "298"})
	}
	change.Files = []memory.File{{Message: "2", ID: "f", Text: "gone"}, {Message: "29", ID: "f", ImageType: "image/png", Image: []byte{0, 1}}}
	s.commit(lease, change)
	s.commit(lease, memory.Change{Erased: []chat.MessageID{"298", "2"}})
	expect(s, "entries in view", s.seqs("a", memory.View{From: 297, Pinned: []uint64{1, 2, 299}}), []uint64{1, 297, 299, 300})
	expect(s, "entries in a view with an end", s.seqs("a", memory.View{From: 10, Before: 13, Pinned: []uint64{3}}), []uint64{3, 10, 11, 12})
	for message, want := range map[chat.MessageID]memory.File{"2": {}, "29": change.Files[1]} {
		file, found, err := s.store.File(s.ctx, thread("a"), message, "f")
		s.must(err)
		expect(s, "file", file, want)
		expect(s, "found", found, want.ID != "")
	}
}

func (s *suite) lineUp(person string, threads ...string) {
	for _, name := range threads {
		s.finish(s.own(name), memory.Release{Line: person})
	}
}

func (s *suite) serve(n int) (served []chat.MessageID) {
	for range n {
		served = append(served, s.claim(memory.Line).Thread.ID)
	}
	return served
}

func linesUpFairly(s *suite) {
	s.lineUp("ann", "a1", "a2", "a3", "a4")
	s.lineUp("dee", "d1")
	expect(s, "served first", s.serve(2), []chat.MessageID{"d1", "a1"})
	s.lineUp("bob", "b1", "b2")
	s.lineUp("cy", "c1")
	own, all, err := s.store.InLine(s.ctx, "bob")
	s.must(err)
	expect(s, "in line", []int{own, all}, []int{2, 6})
	expect(s, "served next", s.serve(6), []chat.MessageID{"c1", "a2", "b1", "a3", "b2", "a4"})
	s.expectEmpty(memory.Line)
}

func keepsPlace(s *suite) {
	s.lineUp("ann", "a")
	s.lineUp("bob", "b")
	s.lineUp("cy", "c")
	s.lineUp("ann", "a")
	s.finish(s.own("b"), memory.Release{})
	expect(s, "served", s.serve(2), []chat.MessageID{"a", "c"})
	s.expectEmpty(memory.Line)
}

func meters(s *suite) {
	now := time.Now().UTC().Truncate(time.Second)
	hold := func(meter string, amount int) memory.Hold {
		return memory.Hold{Charge: memory.Charge{Meter: meter, Amount: amount, At: now, Until: now.Add(time.Hour)}, Limit: 100}
	}
	reserve := func(l memory.Lease, holds ...memory.Hold) *memory.Refusal {
		refusal, err := s.store.Reserve(s.ctx, l, holds...)
		s.must(err)
		return refusal
	}
	a, b := s.own("a"), s.own("b")
	expect(s, "a first hold", reserve(a, hold("m", 150)), nil)
	expect(s, "a hold that replaces it", reserve(a, hold("m", 100)), nil)
	expect(s, "a hold beside it", reserve(b, hold("other", 100), hold("m", 1)), &memory.Refusal{Meter: "m", Until: now.Add(time.Hour)})
	expect(s, "a hold beside half of a refused one", reserve(a, hold("other", 100)), nil)
	s.commit(a, memory.Change{Charges: []memory.Charge{hold("m", 60).Charge}})
	expect(s, "a hold after a smaller charge", reserve(b, hold("m", 50)), nil)
	s.commit(a, memory.Change{Charges: []memory.Charge{hold("m", 40).Charge}})
	s.finish(a, memory.Release{})
	expect(s, "a hold after the other's lease", reserve(b, hold("other", 1)), nil)

	s.store = s.crash()
	s.must(s.store.Expire(s.ctx, time.Time{}))
	b = s.claim(memory.Arrivals)
	expect(s, "a hold on a spent meter", reserve(b, hold("m", 1)), &memory.Refusal{Meter: "m", Spent: true, Until: now.Add(time.Hour)})
	now = now.Add(time.Hour)
	expect(s, "a hold in the next period", reserve(b, hold("m", 1)), nil)
}

func chargesConcurrently(s *suite) {
	const n = 40
	charge := memory.Charge{Meter: "m", Amount: 1, At: time.Now(), Until: time.Now().Add(time.Hour)}
	leases := make([]memory.Lease, 2*n)
	for i := range leases {
		leases[i] = s.own(fmt.Sprint(i))
	}
	var wg sync.WaitGroup
	for i, lease := range leases {
		lost := i%2 == 1 // these fail, perhaps in a transaction that they share with the others
		if lost {
			s.store.Abandon(lease)
		}
		wg.Go(func() {
			if _, err := s.store.Commit(s.ctx, lease, memory.Change{Charges: []memory.Charge{charge}}); (err != nil) != lost {
				s.Errorf("commit %d: %v", i, err)
			}
		})
	}
	wg.Wait()
	for limit, refused := range map[int]bool{n: true, n + 1: false} {
		refusal, err := s.store.Reserve(s.ctx, leases[0], memory.Hold{Charge: charge, Limit: limit})
		s.must(err)
		expect(s, fmt.Sprint("refused at a limit of ", limit), refusal != nil, refused)
	}
}
