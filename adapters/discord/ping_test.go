package discord

import (
	"strings"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestPingsExactlyThoseNamed(t *testing.T) {
	w := newWorld(t)
	staff, onCall, other := w.SetRole(discordsim.GuildID, "Staff"), w.SetRole(discordsim.GuildID, "on-call"), w.SetRole(discordsim.GuildID, "other")
	w.SetGroup(staff) // a role named as another's id
	q := w.ask(0)
	m := q.answer("@everyone <@" + w.UserID(1) + "> <@" + w.UserID(2) + "> <@&" + other + ">")
	m.Literal, m.Ping = true, []string{
		"user:" + w.UserID(1), "user:" + w.UserID(1), "group:" + staff, "group:On-Call",
		"user:U024BE7LH", "user:12", "group:S0614TZR7", "group:@everyone", "group:" + discordsim.GuildID, "everyone",
	}
	posted := w.post(q.thread, m)
	equal(t, w.Notified(posted), []string{staff, onCall, w.UserID(1)})
	equal(t, strings.HasSuffix(posted.Text, ">\n"+m.Text), true)
	equal(t, w.find(q, m), posted.ID)

	direct := chat.Thread{Channel: w.Say(sim.Post{Text: "psst", Direct: true}).Channel, Direct: true}
	equal(t, w.Notified(w.post(direct, m)), []string{w.UserID(1)})
}

func TestPingsFitBesideTheLongestText(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	m := q.answer(strings.Repeat("*", literalLimit))
	m.Literal = true
	for person := range 200 {
		m.Ping = append(m.Ping, "user:"+w.UserID(person))
	}
	posted := w.post(q.thread, m)
	equal(t, len(w.Notified(posted)) >= 8 && strings.HasSuffix(posted.Text, m.Text), true)
	m.Key, m.Text = "short", "hi"
	equal(t, len(w.Notified(w.post(q.thread, m))), 90)
}

func TestAnApprovalRequestAtTheTopOfAChannel(t *testing.T) {
	w := newWorld(t)
	role := w.SetRole(discordsim.GuildID, "on-call")
	for range pageSize + 1 {
		w.Say(sim.Post{Text: "chatter", Channel: 5})
	}
	top := question{thread: chat.Thread{Platform: name, Channel: w.ChannelID(5)}}
	request := func(call string) chat.Message {
		return chat.Message{Key: call, Kind: chat.Notice, Literal: true, Text: "deploy v_1?", Ping: []string{"group:on-call"}, Buttons: []chat.Button{
			{Label: "Approve", Action: "approve", Value: call}, {Label: "Deny", Action: "deny", Value: call},
		}}
	}
	file := chat.Message{Key: "file", Kind: chat.Notice, Literal: true, Text: "The call", File: &chat.File{Name: "call.json", Text: "{}"}}
	attached, posted := w.post(top.thread, file), w.post(top.thread, request("a:1"))
	equal(t, posted.Root, posted.ID)
	equal(t, w.Notified(posted), []string{role})
	w.forget()
	equal(t, w.find(top, file), attached.ID)
	equal(t, w.find(top, request("a:1")), posted.ID)
	equal(t, w.find(top, request("a:2")), "")

	w.listen()
	w.Press(4, posted, "Deny")
	w.await("the acknowledgement", func() bool { return w.Stats().Acknowledged == 1 })
	press := w.in.Events()[len(w.in.Events())-1]
	equal(t, press.Button, chat.Button{Action: "deny", Value: "a:1"})
	equal(t, press.Thread, threadOf(5, ""))

	equal(t, w.bot.Edit(t.Context(), top.thread, chat.MessageID(posted.ID), chat.Message{Kind: chat.Notice, Literal: true, Text: "Denied."}), nil)
	decided := w.seen(posted.ID)
	equal(t, decided.Text, "Denied.")
	equal(t, decided.Buttons, nil)
}
