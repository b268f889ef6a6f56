package storetest

import (
	"bobbin/internal/chat"
	"bobbin/memory"
)

func followsClues(s *suite) {
	const id = "a&<\"\\北\u2028" // of which JSON escapes all but two
	clue := memory.Spelling(id)
	s.commit(s.own("entry"), memory.Change{Entries: []memory.Entry{
		{Seq: 1, Text: string(memory.Attachments)},
		{Seq: 2, Files: []chat.Attachment{{Name: "a.txt"}}},
		{Seq: 3, Author: chat.Person{ID: id}},
		{Seq: 4, Cites: []string{thread("entry").Who(id)}},
		{Seq: 5, Author: chat.Person{ID: id + "2"}},
	}})
	s.commit(s.own("state"), memory.Change{State: memory.State{Founders: []string{id}}})
	s.commit(s.own("file"), memory.Change{Files: []memory.File{{Message: "m", ID: "f", Text: id}}})
	foreign := s.asked("foreign", id)
	foreign.Event.Thread.Platform = "test2"
	s.enqueue(foreign, s.asked("input", "ann"), s.said("input", id))

	found, err := s.store.Search(s.ctx, "test", clue)
	s.must(err)
	expect(s, "threads", found, []chat.Thread{thread("entry"), thread("input"), thread("state")})

	expect(s, "entries with files", s.seqs("entry", memory.View{Holding: memory.Attachments}), []uint64{2})
	expect(s, "entries with the id", s.seqs("entry", memory.View{Holding: clue}), []uint64{3, 4})
	expect(s, "those in a narrower view", s.seqs("entry", memory.View{Holding: clue, From: 2, Before: 4, Pinned: []uint64{1}}), []uint64{1, 3})

	for key, text := range map[string]string{"a": "other", "b": `"` + string(clue), "c": "other", "d": string(clue), "e": string(clue)} {
		s.must(s.store.Set(s.ctx, key, text))
	}
	expect(s, "values", s.keys(memory.Span{Holding: clue, Limit: 2}), "b d")
	expect(s, "values backwards", s.keys(memory.Span{Holding: clue, Reverse: true, After: "e"}), "d b")
}

func (s *suite) seqs(in string, v memory.View) (seqs []uint64) {
	s.Helper()
	entries, err := s.store.Entries(s.ctx, thread(in), v)
	s.must(err)
	for _, e := range entries {
		seqs = append(seqs, e.Seq)
	}
	return seqs
}
