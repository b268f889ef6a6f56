package discord

import (
	"encoding/base64"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestLinksLeadBackToTheirMessages(t *testing.T) {
	w := newWorld(t)
	w.listen()
	first := w.ask(0).Message
	for _, p := range []sim.Post{{}, {In: &first}, {Channel: discordsim.Forum}, {Channel: discordsim.Voice}, {Direct: true}} {
		p.Text = "hi"
		m, server := w.Say(p), discordsim.GuildID
		if p.Direct {
			server = "@me"
		}
		e := w.heard(m)
		link := w.bot.Link(e.Thread, e.ID)
		equal(t, link, "https://discord.com/channels/"+server+"/"+m.Channel+"/"+m.ID)
		id, _ := w.bot.Locate(link)
		equal(t, id, e.ID)
	}
	equal(t, w.bot.Link(chat.Thread{Channel: "1"}, chat.MessageID(first.ID)), "")
	_, ok := w.bot.Locate("https://discord.com/channels/1/" + w.ChannelID(0))
	equal(t, ok, false)
}

func TestLocateReadsWhatPeopleCopy(t *testing.T) {
	const id = "123456789012345678"
	w := newWorld(t)
	for link, ok := range map[string]bool{
		" <https://canary.discord.com/channels/1/2/" + id + ">\n": true,
		"https://discordapp.com/channels/@me/2/" + id + "?x=1":    true,
		"discord://-/channels/1/2/" + id:                          true,
		"discord.com/channels/1/" + id:                            true,
		"https://discord.com/channels/1/2/threads/3/" + id:        true,
		"2-" + id: true,
		id:        true,
		"https://notdiscord.com/channels/1/2/" + id: false,
		"https://discord.com/channels/" + id:        false,
		"1798876800.000100":                         false,
	} {
		if got, found := w.bot.Locate(link); found != ok || ok && got != id {
			t.Errorf("%q: got %q, %t", link, got, found)
		}
	}
}

func TestTheInviteLinkComesFromTheToken(t *testing.T) {
	token := base64.RawStdEncoding.EncodeToString([]byte("1234567890123456789")) + ".time.signature"
	const want = "https://discord.com/oauth2/authorize?client_id=1234567890123456789&scope=bot+applications.commands&permissions=309237763072"
	for token, want := range map[string]string{token: want, "Bot " + token: want, "": "", discordsim.Token: "", "aGk.a.b": ""} {
		if got, ok := InviteLink(token); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", token, got, ok)
		}
	}
}

func TestChannelNamesAreAskedForOnceAndNeverWaitedFor(t *testing.T) {
	w := newWorld(t)
	w.Deny(4, discordsim.View)
	name := func(channel int) string { return w.bot.ChannelName(t.Context(), threadOf(channel, "")) }
	for range 2 {
		equal(t, name(3)+name(4), "channel3")
		equal(t, w.calls("/channels/"), 2)
	}
	w.intercept("/channels/", respond(429, `{"retry_after":3600}`))
	equal(t, name(5), "")
}
