package storetest

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/llm"
	"bobbin/memory"
)

// secret is in all that Ann wrote, in all that was made of it, and in her name.
const secret = "SECRET"

var ann, bob = chat.Person{ID: "ann", Name: secret, Zone: secret}, chat.Person{ID: "bob", Name: "Bob"}

func (s *suite) state(in string) memory.State {
	s.Helper()
	state, err := s.store.Load(s.ctx, thread(in))
	s.must(err)
	return state
}

func (s *suite) entries(in string) []memory.Entry {
	s.Helper()
	entries, err := s.store.Entries(s.ctx, thread(in), memory.View{})
	s.must(err)
	return entries
}

// eraseAnn erases her, and checks that no thread which it names has her secret.
func (s *suite) eraseAnn(changed int, threads ...string) {
	s.Helper()
	n, err := s.store.Erase(s.ctx, "test", "ann")
	s.must(err)
	expect(s, "threads changed", n, changed)
	for _, in := range threads {
		all, err := json.Marshal(memory.Record{State: s.state(in), Entries: s.entries(in), Inputs: s.inputs(in)})
		if s.must(err); strings.Contains(string(all), secret) {
			s.Errorf("her words are left in %s", all)
		}
	}
}

func (s *suite) expectLost(l memory.Lease, c memory.Change) {
	s.Helper()
	_, err := s.store.Commit(s.ctx, l, c)
	expect(s, "the lease is lost", errors.Is(err, memory.ErrLeaseLost) && l.Context.Err() != nil, true)
}

// ownedFor starts a thread for a person, and returns its lease with the inbox emptied.
func (s *suite) ownedFor(in, person string) memory.Lease {
	s.Helper()
	s.enqueue(s.asked(in, person))
	lease := s.claim(memory.Arrivals)
	s.commit(lease, memory.Change{Taken: s.inputs(in)})
	return lease
}

func inOrder(entries ...memory.Entry) []memory.Entry {
	for i := range entries {
		entries[i].Seq = uint64(i + 1)
	}
	return entries
}

func askedBy(p chat.Person, id chat.MessageID, text string) memory.Entry {
	return memory.Entry{Kind: memory.Asked, Turn: id, Message: id, Author: p, Text: text}
}

func stepOf(turn chat.MessageID, text string, status memory.Status, a memory.Approval) memory.Entry {
	return memory.Entry{Kind: memory.Acted, Turn: turn, Text: text, Echo: json.RawMessage(`"` + text + `"`), Calls: []memory.Call{
		{Call: llm.Call{Name: "tool", Arguments: `"` + text + `"`, Result: text}, Status: status, Approval: a},
	}}
}

func citing(e memory.Entry) memory.Entry {
	e.Cites = []string{"test/ann"}
	return e
}

func postOf(key string, kind chat.MessageKind, text string, q chat.Question) memory.Post {
	return memory.Post{Message: chat.Message{Key: key, Kind: kind, Text: text, Question: q}}
}

func erasesEverywhere(s *suite) {
	hers := func(id chat.MessageID) chat.Question { return chat.Question{ID: id, Topic: secret} }
	attached := memory.Entry{Kind: memory.Overheard, Message: "o", Author: ann, Files: []chat.Attachment{{ID: "f", Name: secret + ".txt"}}}
	posted, unposted := memory.Approval{ID: "X", Where: thread("desk"), Message: "request"}, memory.Approval{ID: "Y"}
	s.commit(s.ownedFor("a", "ann"), memory.Change{
		Entries: inOrder(
			askedBy(ann, "1", secret), stepOf("1", secret, memory.Done, memory.Approval{ID: "Z"}), attached,
			askedBy(bob, "2", "cited"), citing(memory.Entry{Kind: memory.Answered, Turn: "2", Text: secret}),
			askedBy(bob, "3", "her file"), stepOf("3", secret+".txt", memory.Done, memory.Approval{}),
			askedBy(bob, "4", "kept"), stepOf("4", "kept", memory.Done, memory.Approval{ID: "W", By: ann}),
		),
		Files: []memory.File{{Message: "o", ID: "f", Text: secret}},
		State: memory.State{
			View: memory.View{From: 8}, Summary: memory.Summary{Text: secret, End: 8},
			Turn:   &memory.Turn{ID: "5", Asker: ann, Questions: []chat.Question{hers("5")}, Step: new(stepOf("5", secret, memory.Awaiting, unposted))},
			Parked: []*memory.Turn{{ID: "6", Asker: ann, Questions: []chat.Question{hers("6")}, Step: new(stepOf("6", secret, memory.Awaiting, posted))}},
			Outbox: memory.Outbox{Unsure: true, Posts: []memory.Post{
				postOf("1-answer", chat.Answer, secret, hers("1")), postOf("Y-file", chat.Notice, secret, chat.Question{}),
				postOf("2-answer", chat.Answer, secret, chat.Question{ID: "2"}), postOf("refused", chat.Notice, "Too fast.", hers("7")),
				{Message: chat.Message{Key: "facts", Text: secret}, Cites: []string{"test/ann"}},
			}},
			Cards: []memory.Card{{Turn: "5", Question: hers("5"), ID: "thinking"}, {Turn: "W", ID: "decided", Ended: true, Summary: secret}},
		},
	})
	waiting := s.asked("a", "ann")
	waiting.Event.Text = secret
	s.enqueue(waiting, s.asked("a", "bob"))
	s.eraseAnn(1, "a")

	state := s.state("a")
	var texts []string
	for _, e := range s.entries("a") {
		texts = append(texts, e.Text)
	}
	expect(s, "entries", texts, []string{"cited", memory.Entry{}.Unsaid().Text, "her file", "kept", "kept"})
	expect(s, "the approver", s.entries("a")[4].Calls[0].Approval.By, chat.Person{ID: "ann"})
	expect(s, "open turns", len(state.Turns()), 0)
	expect(s, "the view", state.View, memory.View{})
	expect(s, "waiting inputs", len(s.inputs("a")), 1)
	expect(s, "cards", state.Cards, []memory.Card{
		{Turn: "5", Question: chat.Question{ID: "5"}, ID: "thinking", Ended: true}, {Turn: "W", ID: "decided", Ended: true},
		{Where: thread("desk"), Turn: "X", ID: "request", Ended: true},
	})
	var keys []string
	for _, p := range state.Outbox.Posts {
		keys = append(keys, p.Key)
	}
	expect(s, "posts", keys, []string{"refused", "2-answer-erased", "facts-erased"})
	expect(s, "the first post is in doubt", state.Outbox.Unsure, false)
	_, found, err := s.store.File(s.ctx, thread("a"), "o", "f")
	s.must(err)
	expect(s, "her file is found", found, false)
	s.eraseAnn(0)
}

func erasureSparesOthers(s *suite) {
	foreign := s.asked("foreign", "ann")
	foreign.Event.Thread.Platform = "test2"
	s.enqueue(foreign)
	s.claim(memory.Arrivals)
	s.ownedFor("namesake", "joann")
	s.enqueue(s.asked("namesake", "joann"))

	written := citing(stepOf("1", secret, memory.Done, memory.Approval{}))
	s.commit(s.ownedFor("a", "bob"), memory.Change{
		Entries: inOrder(askedBy(bob, "1", "kept"), written), Seen: 1 << 60, Release: &memory.Release{Wake: time.Now().Add(time.Hour)},
		State: memory.State{Parked: []*memory.Turn{{
			ID: "1", Asker: bob, Steps: []memory.Entry{written}, Step: new(stepOf("1", secret, memory.Awaiting, memory.Approval{ID: "X", Message: "request"})),
		}}},
	})
	s.eraseAnn(1, "a")
	expect(s, "the thread that is woken", s.claim(memory.Arrivals).Thread, thread("a"))
	state, entries := s.state("a"), s.entries("a")
	expect(s, "his question", entries[0].Text, "kept")
	expect(s, "the calls", []memory.Status{entries[1].Calls[0].Status, state.Parked[0].Step.Calls[0].Status}, []memory.Status{memory.Done, memory.Skipped})
	expect(s, "cards", state.Cards, []memory.Card{{Turn: "X", ID: "request", Ended: true}})
	s.eraseAnn(0)
	if _, err := s.store.Erase(s.ctx, "test", ""); err == nil {
		s.Error("nobody's words, which are the model's, were erased")
	}
}

func erasesOnce(s *suite) {
	lease, before := s.ownedFor("a", "ann"), time.Now()
	s.commit(lease, memory.Change{Entries: inOrder(askedBy(ann, "1", secret))})
	s.enqueue(memory.Input{Kind: memory.Decision, Event: chat.Event{Kind: chat.Pressed, Thread: thread("a"), ID: "press", Author: ann}})
	s.eraseAnn(1, "a")
	s.expectLost(lease, memory.Change{})
	if at, err := time.Parse(time.RFC3339, s.get(memory.ErasedKey("test/ann"))); err != nil || at.Before(before) {
		s.Errorf("erased at %v: %v", at, err)
	}

	lease = s.claim(memory.Arrivals)
	expect(s, "recovered", lease.Recovered, true)
	expect(s, "who pressed", s.inputs("a")[0].Event.Author.ID, "ann")
	s.eraseAnn(0)
	s.finish(lease, memory.Release{})
}

func erasesOrphans(s *suite) {
	lease := s.ownedFor("a", "bob")
	s.commit(lease, memory.Change{Entries: inOrder(askedBy(ann, "1", secret), memory.Entry{Kind: memory.Answered, Turn: "1", Text: secret})})
	s.commit(lease, memory.Change{Erased: []chat.MessageID{"1"}})
	s.finish(lease, memory.Release{})
	s.eraseAnn(1, "a")
	s.expectEmpty(memory.Arrivals)
}

func fencesErasedWords(s *suite) {
	history := memory.Change{Entries: inOrder(memory.Entry{Kind: memory.Overheard, Author: ann, Text: secret})}
	recalled := memory.Change{State: memory.State{Turn: &memory.Turn{Step: new(citing(memory.Entry{}))}}}
	a, b := s.ownedFor("a", "bob"), s.ownedFor("b", "bob")
	s.eraseAnn(0)
	s.commit(a, memory.Change{})
	s.expectLost(a, history)
	s.expectLost(b, recalled)
	s.commit(s.claim(memory.Arrivals), history) // what a later holder reads, she wrote later
}

func deletesFromSummary(s *suite) {
	lease, state := s.own("a"), memory.State{View: memory.View{From: 3}, Summary: memory.Summary{Text: secret, Start: 2, End: 3}}
	s.commit(lease, memory.Change{State: state, Entries: inOrder(askedBy(ann, "1", ""), askedBy(ann, "2", secret), askedBy(ann, "3", ""))})
	s.commit(lease, memory.Change{State: state, Erased: []chat.MessageID{"1", "3"}})
	expect(s, "the state after deletions beside the summary", s.state("a"), state)
	s.commit(lease, memory.Change{State: state, Erased: []chat.MessageID{"2"}})
	expect(s, "the state", s.state("a"), memory.State{View: memory.View{From: 2}, Summary: memory.Summary{Start: 2}})
}
