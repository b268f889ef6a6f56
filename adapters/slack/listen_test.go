package slack

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

const open = "apps.connections.open"

func replyWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestAWrongSetUpEndsWithItsFix(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*workspace, *config.Slack)
		want  string
	}{
		"wrong bot token":   {func(_ *workspace, c *config.Slack) { c.BotToken = "xoxb-wrong" }, "invalid_auth.*SLACK_BOT_TOKEN"},
		"wrong app token":   {func(_ *workspace, c *config.Slack) { c.AppToken = "xapp-wrong" }, "invalid_auth.*SLACK_APP_TOKEN"},
		"swapped":           {func(_ *workspace, c *config.Slack) { c.BotToken, c.AppToken = c.AppToken, c.BotToken }, "SLACK_BOT_TOKEN"},
		"two bot tokens":    {func(_ *workspace, c *config.Slack) { c.AppToken = c.BotToken }, "not_allowed_token_type.*SLACK_APP_TOKEN"},
		"wrong address":     {func(_ *workspace, c *config.Slack) { c.APIURL += "v2/" }, "slack.api_url"},
		"cannot write":      {func(w *workspace, _ *config.Slack) { w.Withhold("chat:write") }, "chat:write.*reinstall"},
		"cannot hear":       {func(w *workspace, _ *config.Slack) { w.Withhold("app_mentions:read", "channels:history") }, "app_mentions:read"},
		"cannot see people": {func(w *workspace, _ *config.Slack) { w.Withhold("users:read") }, "users:read.*reinstall"},
		"cannot see groups": {func(w *workspace, c *config.Slack) {
			withGroups(c)
			w.Withhold(groupsScope)
		}, "usergroups:read.*reinstall"},
		"app token scope": {func(w *workspace, _ *config.Slack) { w.Handle(open, slacksim.Fail("missing_scope")) }, "connections:write"},
		"person's token": {func(w *workspace, _ *config.Slack) {
			w.Handle("auth.test", replyWith(`{"ok":true,"user_id":"U1"}`))
		}, "person.*SLACK_BOT_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.configure(func(c *config.Slack) { tc.spoil(w, c) })
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			err := w.bot.Listen(ctx, w.inbox, w.inbox)
			if err == nil || !regexp.MustCompile(tc.want).MatchString(err.Error()) || w.Calls(open) > 1 || w.logs.Count("\n") > 0 {
				t.Errorf("got %v after %d dials and %d log lines, want %s", err, w.Calls(open), w.logs.Count("\n"), tc.want)
			}
		})
	}
}

func TestLesserScopesOnlyWarn(t *testing.T) {
	w := newWorkspace(t)
	w.Withhold("files:write", "im:read", groupsScope)
	w.start()
	if w.logs.Count("im:read, files:write") != 1 {
		t.Error("no warning names the scopes")
	}
}

func TestTheManifestAsksForTheScopesThatAreChecked(t *testing.T) {
	if got := regexp.MustCompile(`\w+:(read|write|history)`).FindAllString(manifest, -1); !slices.Equal(got, scopes) {
		t.Errorf("got %v, want %v", got, scopes)
	}
}

func TestAnOutageIsLoggedOnceAndOutlasted(t *testing.T) {
	for name, tc := range map[string]struct {
		method string
		fault  http.HandlerFunc
	}{
		"down":           {"auth.test", status(http.StatusServiceUnavailable)},
		"captive portal": {"auth.test", replyWith("<html>")},
		"no socket":      {open, status(http.StatusNotFound)},
		"empty reply":    {open, replyWith("{}")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Handle(tc.method, tc.fault)
			w.listen(w.inbox)
			sim.Await(t, "retries", func() bool { return w.Calls(tc.method) >= 3 })
			w.Handle(tc.method, nil)
			sim.Await(t, "a connection", func() bool { return w.logs.Count("connected to Slack") == 1 })
			if n := w.logs.Count("slack.api_url"); n != 1 {
				t.Errorf("the fix was logged %d times", n)
			}
		})
	}
}

func TestDialingWaitsAsTold(t *testing.T) {
	w := newWorkspace(t)
	w.Handle(open, slacksim.Limit(2*time.Second))
	start := time.Now()
	w.listen(w.inbox)
	sim.Await(t, "a second try", func() bool { return w.Calls(open) >= 2 })
	if waited := time.Since(start); waited < 2*time.Second {
		t.Errorf("waited %s", waited)
	}
}

func TestSocketModeSwitchedOffIsNoHotLoop(t *testing.T) {
	w := newWorkspace(t)
	w.TurnAway("link_disabled")
	start := time.Now()
	w.listen(w.inbox)
	sim.Await(t, "four tries", func() bool { return w.Calls(open) >= 4 })
	if took := time.Since(start); took < time.Second || w.logs.Count("switch on Socket Mode") != 1 {
		t.Errorf("four tries in %s, and %d warnings", took, w.logs.Count("Socket Mode"))
	}
	w.TurnAway("")
	sim.Await(t, "a connection", w.Connected)
}

func TestWhatALostConnectionMissedIsFound(t *testing.T) {
	for name, lose := range map[string]func(*slacksim.Server){
		"cut":       (*slacksim.Server).Drop,
		"deaf":      (*slacksim.Server).Deafen,
		"refreshed": func(s *slacksim.Server) { s.Disconnect("refresh_requested") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.bot.silence = 2 * time.Second
			w.start()
			missed := w.Say(sim.Post{Text: "missed", Mention: true, Unheard: true})
			lose(w.Server)
			w.await(missed)
			w.await(w.Say(sim.Post{Text: "live"}))
			if w.logs.Count("\n") != 1 && name != "deaf" {
				t.Errorf("%d log lines", w.logs.Count("\n"))
			}
		})
	}
}

func TestAStalledHandshakeDoesNotDelayShutdown(t *testing.T) {
	w := newWorkspace(t)
	reached := make(chan struct{}, 1)
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		reached <- struct{}{}
		<-r.Context().Done()
	}))
	defer stalled.Close()
	w.Handle(open, replyWith(`{"ok":true,"url":"ws`+strings.TrimPrefix(stalled.URL, "http")+`"}`))
	stop := w.listen(w.inbox)
	<-reached
	start := time.Now()
	if stop(); time.Since(start) > callTimeout/2 {
		t.Error("Listen waited for the handshake")
	}
}
