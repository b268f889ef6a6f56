package storetest

import (
	"errors"
	"strings"
	"sync"
	"time"

	"bobbin/memory"
)

func (s *suite) keys(span memory.Span) string {
	s.Helper()
	values, err := s.store.Scan(s.ctx, span)
	s.must(err)
	var keys []string
	for _, v := range values {
		expect(s, "the value of "+v.Key, v.Text, s.get(v.Key))
		keys = append(keys, v.Key)
	}
	return strings.Join(keys, " ")
}

func (s *suite) get(key string) string {
	s.Helper()
	value, err := s.store.Get(s.ctx, key)
	s.must(err)
	return value
}

func scansValues(s *suite) {
	expect(s, "an empty store backwards", s.keys(memory.Span{Reverse: true}), "")
	for _, key := range []string{"b/2", "a", "b/", "b/北", "b/gone", "b0", "c/1"} {
		s.must(s.store.Set(s.ctx, key, "of "+key))
	}
	s.must(s.store.Set(s.ctx, "b/gone", ""))
	for span, want := range map[memory.Span]string{
		{}:                                          "a b/ b/2 b/北 b0 c/1",
		{Prefix: "b/"}:                              "b/ b/2 b/北",
		{Prefix: "b/", After: "b/", Limit: 1}:       "b/2",
		{Prefix: "b/", After: "a"}:                  "b/ b/2 b/北",
		{Prefix: "b/", After: "c"}:                  "",
		{Reverse: true, Limit: 2}:                   "c/1 b0",
		{Prefix: "b/", Reverse: true}:               "b/北 b/2 b/",
		{Prefix: "b/", Reverse: true, After: "b/2"}: "b/",
		{Prefix: "b/", Reverse: true, After: "z"}:   "b/北 b/2 b/",
		{Prefix: "0", Reverse: true}:                "",
		{Prefix: "z", Reverse: true}:                "",
	} {
		if got := s.keys(span); got != want {
			s.Errorf("%+v: got %q, want %q", span, got, want)
		}
	}
}

func keepsBytes(s *suite) {
	keys := []string{"k/\x00", "k/B", `k/\x41`, "k/_", "k/a", "k/é", "k/\xfe"}
	for _, key := range keys {
		s.must(s.store.Set(s.ctx, key, key+"\x00\xff"))
		expect(s, "the value", s.get(key), key+"\x00\xff")
	}
	expect(s, "keys", s.keys(memory.Span{Prefix: "k/"}), strings.Join(keys, " "))
}

func updatesValues(s *suite) {
	refusal := errors.New("refused")
	var wg sync.WaitGroup
	for i := range 40 {
		var want error
		if i%2 == 1 {
			want = refusal
		}
		wg.Go(func() {
			err := s.store.Update(s.ctx, "n", func(old string) (string, error) { return old + "x", want })
			expect(s, "the change's error is returned", errors.Is(err, want), true)
		})
	}
	wg.Wait()
	expect(s, "the count", len(s.get("n")), 20)
	s.must(s.store.Update(s.ctx, "n", func(string) (string, error) { return "", nil }))
	expect(s, "keys", s.keys(memory.Span{}), "")
}

func commitsValues(s *suite) {
	lease := s.own("a")
	s.must(s.store.Set(s.ctx, "old", "1"))
	s.commit(lease, memory.Change{Values: map[string]string{"old": "", "new": "2"}})
	s.store.Abandon(lease)
	s.expectLost(lease, memory.Change{Values: map[string]string{"late": "3"}})
	expect(s, "keys", s.keys(memory.Span{}), "new")
}

func expiresValues(s *suite) {
	kept := memory.LogKey("approval", sampleTime.Add(time.Second), "b")
	old := sampleTime.Add(-time.Second)
	for _, key := range []string{memory.LogKey("approval", old, "a"), memory.LogKey("other", old, "x/y"), kept, "plain/" + old.Format(memory.LogTime)} {
		s.must(s.store.Set(s.ctx, key, "{}"))
	}
	s.must(s.store.Expire(s.ctx, sampleTime))
	expect(s, "keys", s.keys(memory.Span{}), kept+" plain/"+old.Format(memory.LogTime))
}
