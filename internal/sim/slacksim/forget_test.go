package slacksim

import (
	"net/url"
	"testing"
	"time"

	"bobbin/internal/sim"
)

func TestAForgottenThreadLeavesNothingBehind(t *testing.T) {
	s := New(t)
	root := s.Say(sim.Post{Text: "old"})
	s.Say(sim.Post{In: &root})
	s.Forget(time.Now().Add(time.Second))
	history := s.history(url.Values{"channel": {root.Channel}, "inclusive": {"1"}}).body["messages"].([]Object)
	if len(history)+len(s.under[root.ID])+len(s.under[root.Channel]) > 0 {
		t.Errorf("the history is %v, and the index %v", history, s.under)
	}
}
