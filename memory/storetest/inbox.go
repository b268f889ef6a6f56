package storetest

import (
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

func storesOnce(s *suite) {
	first, twin := s.asked("a", "ann"), s.asked("b", "ann")
	first.Event.Alias, twin.Event.Alias = "same", "same"
	deletion := memory.Input{Kind: memory.Deletion, Event: chat.Event{Kind: chat.Deleted, Thread: thread("a"), ID: first.Event.ID}}
	expect(s, "fates", s.enqueue(first, first, twin, deletion), []memory.Fate{memory.Stored, memory.Duplicate, memory.Duplicate, memory.Stored})

	got := s.inputs("a")
	expect(s, "the stored event", got[0].Event, first.Event)
	s.finish(s.claim(memory.Arrivals), memory.Release{})
	s.store = s.crash()
	expect(s, "the fate of a copy after the answer", s.enqueue(first), []memory.Fate{memory.Duplicate})
	s.expectEmpty(memory.Arrivals)
}

func keepsOutTheDeleted(s *suite) {
	late := s.asked("a", "ann")
	deletion := memory.Input{Kind: memory.Deletion, Event: chat.Event{Kind: chat.Deleted, Thread: late.Event.Thread, ID: late.Event.ID}}
	s.enqueue(s.asked("a", "ann"), deletion)
	expect(s, "a message after its deletion", s.enqueue(late), []memory.Fate{memory.Duplicate})
}

func ignoresChatter(s *suite) {
	before, call, after := s.said("a", "ann"), s.asked("a", "ann"), s.said("a", "ann")
	bot := s.asked("a", "robot")
	bot.Event.Author.Bot = true
	expect(s, "fates", s.enqueue(before, after, bot), []memory.Fate{memory.Unrelated, memory.Unrelated, memory.Unrelated})
	s.expectEmpty(memory.Arrivals)
	expect(s, "fates once catch-up finds the mention", s.enqueue(before, call, before, after),
		[]memory.Fate{memory.Unrelated, memory.Stored, memory.Unrelated, memory.Stored})
}

func followsTheFloor(s *suite) {
	call, followUp, aside, alert, again := s.asked("a", "ann"), s.said("a", "ann"), s.said("a", "ann"), s.asked("a", "robot"), s.said("a", "ann")
	aside.Event.Aside, alert.Event.Author.Bot = true, true
	missed, other, afterOther := s.said("a", "ann"), s.said("a", "bob"), s.said("a", "ann")
	otherCall, otherFollowUp := s.asked("a", "bob"), s.said("a", "bob")
	s.enqueue(call, followUp, aside, alert, again, other, afterOther, otherCall, otherFollowUp, missed)
	command := s.asked("a", "cy")
	command.Kind = memory.Command
	s.enqueue(command, s.said("a", "cy"))

	var kinds []memory.InputKind
	for _, in := range s.inputs("a") {
		kinds = append(kinds, in.Kind)
	}
	const q, c = memory.Question, memory.Context
	expect(s, "kinds", kinds, []memory.InputKind{q, q, c, c, q, c, c, q, q, q, memory.Command, c})
}

func boundsTheInbox(s *suite) {
	var flood []memory.Input
	for range memory.MaxWaiting {
		flood = append(flood, s.asked("a", "ann"))
	}
	s.enqueue(flood...)
	extra, stop := s.asked("a", "ann"), s.asked("a", "ann")
	stop.Kind = memory.Stop
	expect(s, "fates", s.enqueue(extra, stop, s.asked("a", "bob")), []memory.Fate{memory.Overflow, memory.Stored, memory.Stored})
	s.finish(s.claim(memory.Arrivals), memory.Release{})
	expect(s, "the fate once there is room", s.enqueue(extra), []memory.Fate{memory.Stored})
}

func listsThreads(s *suite) {
	s.enqueue(s.asked("old", "ann"))
	since := time.Now()
	foreign := s.asked("foreign", "ann")
	foreign.Event.Thread.Platform = "test2"
	for _, in := range []memory.Input{s.asked("a", "ann"), s.asked("b", "ann"), s.asked("a", "ann"), foreign} {
		s.enqueue(in)
	}
	got, err := s.store.Threads(s.ctx, "test", since)
	s.must(err)
	expect(s, "threads", got, []chat.Thread{thread("a"), thread("b")})
	got, err = s.store.Threads(s.ctx, "", time.Time{})
	s.must(err)
	expect(s, "threads of all platforms", len(got), 4)
	s.finish(s.claim(memory.Arrivals), memory.Release{})
	s.finish(s.claim(memory.Arrivals), memory.Release{Line: "ann"})
	s.claim(memory.Arrivals)
	got, err = s.store.Unfinished(s.ctx)
	s.must(err)
	expect(s, "threads that are in line, held or waiting", len(got), 3)
}

func expires(s *suite) {
	keep := func(name string, r memory.Release) {
		lease := s.own(name)
		s.commit(lease, memory.Change{Entries: []memory.Entry{{Seq: 1, Text: name}}})
		s.finish(lease, r)
	}
	keep("old", memory.Release{})
	keep("waiting", memory.Release{Wake: time.Now().Add(time.Hour)})
	before := time.Now()
	keep("older", memory.Release{}) // its key begins with the key of "old"
	s.must(s.store.Expire(s.ctx, before))

	for name, want := range map[string]int{"old": 0, "waiting": 1, "older": 1} {
		entries, err := s.store.Entries(s.ctx, thread(name), memory.View{})
		s.must(err)
		expect(s, "entries of "+name, len(entries), want)
	}
	expect(s, "the fate of chatter in an expired thread", s.enqueue(s.said("old", "ann")), []memory.Fate{memory.Unrelated})
}
