package slack

import (
	"net/http"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

func TestCheckNamesEachFaultAndItsFix(t *testing.T) {
	type setUp = func(*workspace, *config.Slack)
	handle := func(method string, h http.HandlerFunc) setUp {
		return func(w *workspace, _ *config.Slack) { w.Handle(method, h) }
	}
	for name, tc := range map[string]struct {
		spoil   setUp
		verdict chat.Verdict
		want    string
	}{
		"all is well":      {func(*workspace, *config.Slack) {}, chat.Sound, "Slack consumers: nothing else"},
		"unused scope":     {func(w *workspace, _ *config.Slack) { w.Withhold(groupsScope) }, chat.Sound, "scopes: none"},
		"unreachable":      {handle("auth.test", status(503)), chat.Broken, "cannot reach.*proxy"},
		"wrong address":    {func(_ *workspace, c *config.Slack) { c.APIURL += "v2/" }, chat.Broken, "404.*slack.api_url"},
		"wrong bot token":  {func(_ *workspace, c *config.Slack) { c.BotToken = "xoxb-wrong" }, chat.Broken, "invalid_auth.*SLACK_BOT_TOKEN"},
		"person's token":   {handle("auth.test", replyWith(`{"ok":true,"user_id":"U1"}`)), chat.Broken, "person.*SLACK_BOT_TOKEN"},
		"wrong app token":  {func(_ *workspace, c *config.Slack) { c.AppToken = "xapp-wrong" }, chat.Broken, "invalid_auth.*SLACK_APP_TOKEN"},
		"swapped tokens":   {func(_ *workspace, c *config.Slack) { c.BotToken, c.AppToken = c.AppToken, c.BotToken }, chat.Broken, "SLACK_APP_TOKEN"},
		"vital scope":      {func(w *workspace, _ *config.Slack) { w.Withhold("chat:write") }, chat.Broken, "chat:write.*reinstall"},
		"scope for groups": {func(w *workspace, c *config.Slack) { c.Groups = true; w.Withhold(groupsScope) }, chat.Broken, groupsScope},
		"lesser scope":     {func(w *workspace, _ *config.Slack) { w.Withhold("reactions:read") }, chat.Flawed, "reactions:read.*reinstall"},
		"no socket":        {handle(open, status(503)), chat.Broken, "cannot open a socket.*WebSockets"},
		"Socket Mode off":  {func(w *workspace, _ *config.Slack) { w.TurnAway("link_disabled") }, chat.Broken, "Socket Mode: it is off; switch"},
		"too many sockets": {func(w *workspace, _ *config.Slack) { w.TurnAway("too_many_websockets") }, chat.Broken, "all the connections.*stop"},
		"in no channel":    {handle("users.conversations", replyWith(`{"ok":true,"channels":[]}`)), chat.Flawed, "no channel.*/invite @bobbin"},
		"no list":          {handle("users.conversations", slacksim.Limit(time.Minute)), chat.Flawed, "could not be listed"},
		"no description":   {handle("conversations.info", status(503)), chat.Flawed, "C00000002 could not be checked"},
		"not invited":      {func(w *workspace, _ *config.Slack) { w.Leave(2) }, chat.Broken, "channel: .*not in #channel2.*/invite"},
		"approvals closed": {func(w *workspace, _ *config.Slack) { w.Leave(1) }, chat.Broken, "approvals: .*not in #channel1.*/invite"},
		"approvals gone":   {func(_ *workspace, c *config.Slack) { c.ApprovalsChannel = "CNONE" }, chat.Broken, "approvals: CNONE does not exist"},
		"archived":         {func(w *workspace, _ *config.Slack) { w.Shut(w.ChannelID(2), "is_archived") }, chat.Broken, "#channel2.*unarchive"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.configure(func(c *config.Slack) { c.ApprovalsChannel = w.ChannelID(1); tc.spoil(w, c) })
			sim.WantFinding(t, w.bot.Check(t.Context(), []string{w.ChannelID(2), "510000000000000000"}, 0), tc.verdict, tc.want)
		})
	}
}

func TestCheckCountsARunningBotAndAcknowledgesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.inbox.Fail(errBlank) // so that an envelope stays unacknowledged, and is sent to the next socket
	w.start()
	w.Say(sim.Post{Text: "hi"})
	sim.WantFinding(t, w.bot.Check(t.Context(), nil, 0), chat.Broken, "Slack consumers: .*: 1,.*app of its own")
	if w.Unacked() != 1 || !w.Connected() {
		t.Errorf("%d envelopes wait, connected: %t", w.Unacked(), w.Connected())
	}
}

func TestConnectedEndsWhenTheSocketFallsSilent(t *testing.T) {
	w := newWorkspace(t)
	if w.bot.silence = time.Second; w.bot.Connected() {
		t.Error("connected before Listen")
	}
	w.start()
	sim.Await(t, "the greeting", w.bot.Connected)
	w.Handle(open, status(503))
	w.Deafen()
	sim.Await(t, "the watchdog", func() bool { return !w.bot.Connected() })
	w.Handle(open, nil)
	sim.Await(t, "a new socket", w.bot.Connected)
}
