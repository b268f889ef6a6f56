package main

import "testing"

func TestChatDoesNotTakeAConfigFlagForPartOfTheQuestion(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	status, _, stderr := b.command(t.Context(), "", "chat", "hello", "--config", "local.toml")
	if contains(t, stderr, "put --config before"); status != 1 || len(b.model.Requests()) > 0 {
		t.Errorf("status %d, after %d requests", status, len(b.model.Requests()))
	}
}
