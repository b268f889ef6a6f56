package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bobbin/internal/sim/modelsim"
)

// command runs another command with the bot's config.
func (b *bot) command(ctx context.Context, stdin string, args ...string) (status int, stdout, stderr string) {
	var out, errs output
	p := b.process(args...)
	p.stdin, p.stdout, p.stderr = strings.NewReader(stdin), &out, &errs
	return p.main(ctx), out.String(), errs.String()
}

func TestChatAnswersItsArgumentBesideARunningBot(t *testing.T) {
	t.Parallel()
	b := newBot(t, "slack")
	b.start()
	b.model.Script(callThenEcho(call("calc", `{"expression":"2*3"}`)))
	if status, stdout, stderr := b.command(t.Context(), "", "chat", "2*3*4", "\x1b[2Jis?"); status != 0 || stdout != "Re: 2*3*4 [2Jis?\n" ||
		stderr != "💭 Let me check.\n✓ calc  2*3\n" {
		t.Errorf("status %d, output %q, errors %q", status, stdout, stderr)
	}
	status, _, stderr := b.command(t.Context(), "", "run")
	if contains(t, stderr, "in use by another process"); status != 1 {
		t.Errorf("a second bot on the same store exited with %d", status)
	}
}

func TestChatHoldsAConversation(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	status, stdout, stderr := b.command(t.Context(), "one\r\n\nreset\ntwo\nthree", "chat")
	if status != 0 || stdout != "Re: one\nRe: two\nRe: three\n" {
		t.Errorf("status %d, output %q, errors %q", status, stdout, stderr)
	}
	contains(t, stderr, "afresh")
	contains(t, b.lastRequest().Raw, "Re: two")
	lacks(t, b.lastRequest().Raw, "Re: one")
}

func TestChatFailsWithTheCause(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	b.model.Script(modelsim.InTurn(modelsim.Failure(http.StatusUnauthorized, "invalid_api_key", "Wrong key "+apiKey)))
	status, stdout, stderr := b.command(t.Context(), "", "chat", "hello")
	if contains(t, stderr, "api_key"); status != 1 || stdout != "" {
		t.Errorf("status %d, output %q", status, stdout)
	}
	lacks(t, stderr, apiKey)
}

func TestChatStopsItsTurnWhenInterrupted(t *testing.T) {
	t.Parallel()
	b := newBot(t, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	b.model.Script(func(r modelsim.Request) modelsim.Reply {
		interrupt()
		return hang(r)
	})
	_, _, stderr := b.command(ctx, "", "chat", "hello")
	contains(t, stderr, "Stopped.")
}

func TestABadStartEndsInOneMessageWithTheFix(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		platform string
		spoil    func(*bot)
		want     string
	}{
		"no platform":     {"", func(*bot) {}, "SLACK_BOT_TOKEN"},
		"a mistyped key":  {"slack", func(b *bot) { b.tables["agent"] = "max_step = 3" }, "max_steps"},
		"no model server": {"slack", func(b *bot) { b.tables["model"] = fmt.Sprintf("base_url = %q", b.deadAddress()) }, "base_url"},
		"a taken address": {"slack", func(b *bot) { b.tables["console"] = fmt.Sprintf("listen = %q", b.serve(nil).Listener.Addr()) }, "console.listen"},
		"a Slack token":   {"slack", spoilToken("bot_token"), "token"},
		"a Discord token": {"discord", spoilToken("token"), "token"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBot(t, test.platform)
			test.spoil(b)
			status, _, stderr := b.command(t.Context(), "")
			if contains(t, stderr, test.want); status != 1 || strings.Count(stderr, "\n") != 1 {
				t.Errorf("status %d after %q", status, stderr)
			}
		})
	}
}

func TestChatAsksBeforeAWrite(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]string{"y\n": `{"text":"v1"}` + "\n", "\n": "", "": ""} {
		b := newBot(t, "")
		written := b.addWrite("deploy", "group:on-call")
		b.model.Script(callThenEcho(call("deploy", `{"text":"v1"}`)))
		_, stdout, stderr := b.command(t.Context(), word, "chat", "-1", "go")
		if contains(t, stderr, `"text": "v1"`, "Approve? [y/N]"); written.String() != want || stdout != "Re: -1 go\n" {
			t.Errorf("after %q it wrote %q and answered %q", word, written, stdout)
		}
	}
}
