package discord

import (
	"net/http"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestCheckNamesEachFaultAndItsFix(t *testing.T) {
	const approvals, configured, category = 1, 2, `[{"id":"510000000000000002","type":4},{"id":"510000000000000001"}]`
	set := func(change func(*discordsim.Settings)) func(*world) { return func(w *world) { w.Set(change) } }
	answer := func(part string, status int, body string) func(*world) {
		return func(w *world) { w.intercept(part, respond(status, body)) }
	}
	deny := func(p discordsim.Permission, channels ...int) func(*world) {
		return func(w *world) {
			for _, n := range channels {
				w.Deny(n, p)
			}
		}
	}
	for name, tc := range map[string]struct {
		spoil   func(*world)
		verdict chat.Verdict
		want    string
	}{
		"all is well":      {func(*world) {}, chat.Sound, "sees 21 in Simulated"},
		"hidden channels":  {deny(discordsim.View|discordsim.Send, 5, 6), chat.Sound, "sees 19"},
		"a forum's posts":  {deny(discordsim.Send|discordsim.CreateThreads, discordsim.Forum), chat.Sound, "sees 21"},
		"a category":       {answer("/channels", 200, category), chat.Sound, "channel: .*all that it needs"},
		"unreachable":      {answer("/users/@me", 503, ""), chat.Broken, "cannot reach.*proxy"},
		"wrong token":      {set(func(s *discordsim.Settings) { s.Token = "other" }), chat.Broken, "token: .*Reset Token"},
		"no content":       {set(func(s *discordsim.Settings) { s.ContentFlag = false }), chat.Flawed, "Message Content.*Privileged Gateway Intents"},
		"no application":   {answer("/applications", 503, ""), chat.Flawed, "intents: could not be checked"},
		"an endpoint":      {set(func(s *discordsim.Settings) { s.Endpoint = "set" }), chat.Broken, "Interactions Endpoint URL.*clear it"},
		"no socket":        {answer("/gateway/bot", 200, `{"url":"none"}`), chat.Broken, "gateway: .*WebSockets"},
		"few sessions":     {set(func(s *discordsim.Settings) { s.IdentifiesLeft = 100 }), chat.Flawed, "sessions: 100 of.*24h.*stop"},
		"no sessions":      {set(func(s *discordsim.Settings) { s.IdentifiesLeft = 2 }), chat.Broken, "sessions: 2 of"},
		"in no server":     {func(w *world) { w.Leave(discordsim.GuildID) }, chat.Broken, "in none.*client_id=" + discordsim.BotID},
		"in two servers":   {func(w *world) { w.Join(discordsim.OtherGuildID, time.Now().Add(time.Hour)) }, chat.Flawed, discordsim.GuildID + "; list.*discord.guilds"},
		"not in a server":  {func(w *world) { w.cfg.Guilds = []string{discordsim.GuildID, discordsim.OtherGuildID} }, chat.Broken, "not in " + discordsim.OtherGuildID},
		"no survey":        {answer("/channels", 503, ""), chat.Flawed, "server: could not be checked"},
		"overwrites":       {deny(discordsim.SendInThreads|discordsim.AttachFiles, 5, 6), chat.Flawed, "lacks Send Messages in Threads, Attach Files in #channel5, #channel6; allow"},
		"many overwrites":  {deny(discordsim.AttachFiles, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14), chat.Flawed, "and 2 more"},
		"configured, hid":  {deny(discordsim.View, configured), chat.Broken, "channel: #channel2.*lacks View Channel; allow"},
		"configured, mute": {deny(discordsim.Send|discordsim.CreateThreads, configured), chat.Broken, "#channel2.*Send Messages, Create Public Threads"},
		"configured, less": {deny(discordsim.CreateThreads, configured), chat.Flawed, "#channel2.*Create Public Threads"},
		"approvals mute":   {deny(discordsim.Send, approvals), chat.Broken, "approvals: #channel1.*lacks Send Messages;"},
		"approvals forum":  {func(w *world) { w.cfg.ApprovalsChannel = w.ChannelID(discordsim.Forum) }, chat.Broken, "not a text channel"},
		"approvals abroad": {func(w *world) { w.cfg.ApprovalsChannel = w.ChannelID(discordsim.Elsewhere) }, chat.Broken, "approvals: .*served server"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.cfg.ApprovalsChannel = w.ChannelID(approvals)
			tc.spoil(w)
			w.forget()
			sim.WantFinding(t, w.bot.Check(t.Context(), []string{w.ChannelID(configured), "C00000001"}, 0), tc.verdict, tc.want)
			equal(t, w.Stats().Identifies, 0)
		})
	}
}

func TestCheckWorksOutPermissionsFromRoles(t *testing.T) {
	w := newWorld(t)
	w.Deny(3, discordsim.Send)
	check := func(permissions string) []chat.Finding {
		guild := respond(200, `{"id":"`+discordsim.GuildID+`","roles":[{"id":"`+discordsim.RoleID+`","permissions":"`+permissions+`"}]}`)
		w.intercept("GET", func(rw http.ResponseWriter, r *http.Request) bool {
			return r.URL.Path == "/api/v9/guilds/"+discordsim.GuildID && guild(rw, r)
		})
		return w.bot.Check(t.Context(), nil, 0)
	}
	sim.WantFinding(t, check("8"), chat.Sound, "sees 21") // an administrator, whom no overwrite binds
	w.Deny(3, 0)
	sim.WantFinding(t, check("0"), chat.Flawed, "lacks View Channel in every channel")
}

func TestConnectedEndsWhenHeartbeatsGoUnanswered(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *discordsim.Settings) { s.Heartbeat = 100 * time.Millisecond })
	equal(t, w.bot.Connected(), false)
	w.listen()
	w.await("readiness", w.bot.Connected)
	w.Set(func(s *discordsim.Settings) { s.Handshakes = []discordsim.Handshake{{Stall: true}} })
	w.Deafen()
	w.await("a socket that is not ready", func() bool { return w.Stats().Connections > 1 })
	equal(t, w.bot.Connected(), false)
	w.Cut()
	w.await("a resumed session", w.bot.Connected)
}
