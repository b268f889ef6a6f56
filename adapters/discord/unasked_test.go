package discord

import (
	"strings"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestAForumPostHasItsTitleTagsAndCategory(t *testing.T) {
	w := newWorld(t)
	w.SetCategory(discordsim.Forum, "77")
	w.listen()
	post := sim.Post{Text: "It crashes", Channel: discordsim.Forum, Title: "No start", Tags: []string{"bug", "linux"}}
	first := w.Say(post)
	reply := w.heard(w.Say(sim.Post{Text: "again", In: &first}))
	equal(t, []string{reply.Title, reply.Category}, []string{"", "77"})
	equal(t, w.heard(w.Say(sim.Post{Text: "hi", Channel: discordsim.Forum, Title: "Untagged"})).Title, "Untagged")
	equal(t, w.heard(w.ask(0).Message).Title, "")

	w.shutDown()
	history, err := w.bot.History(t.Context(), reply.Thread, reply.ID, 10)
	equal(t, err, nil)
	missed := w.Say(post)
	w.listen()
	for _, e := range []chat.Event{w.heard(first), history[0], w.heard(missed)} {
		equal(t, []string{e.Title, e.Text, e.Category}, []string{"No start [bug, linux]", "It crashes", "77"})
	}
}

func TestTheChannelItselfCanBeTheConversation(t *testing.T) {
	w := newWorld(t)
	w.listen()
	top := question{thread: threadOf(2, "")}
	equal(t, w.bot.Typing(t.Context(), top.thread, chat.Question{}, true), nil)
	equal(t, len(w.Record().Typing(w.ChannelID(2))), 1)
	progress, answer := w.post(top.thread, top.thinking("💭")), top.answer("It is **sunny**.")
	w.Press(1, progress, "Stop")
	w.await("the acknowledgement", func() bool { return w.Stats().Acknowledged == 1 })
	equal(t, w.in.Events()[0].Thread, top.thread)
	equal(t, w.bot.Edit(t.Context(), top.thread, chat.MessageID(progress.ID), top.thinking("✓")), nil)
	equal(t, []string{w.find(top, top.thinking("💭")), w.find(top, answer)}, []string{progress.ID, ""})
	posted := w.post(top.thread, answer)
	equal(t, []string{posted.Channel, w.find(top, answer)}, []string{w.ChannelID(2), posted.ID})
	answer.Key, answer.After = "the next day", chat.MessageID(posted.ID)
	equal(t, w.find(top, answer), "")
}

func TestAFullAnswerKeepsItsButtonsAndItsPing(t *testing.T) {
	w := newWorld(t)
	q := w.ask(0)
	m := q.answer(strings.Repeat("x", w.bot.Traits().Dialect.Limit))
	m.Ping, m.Buttons = []string{"user:" + w.UserID(2)}, []chat.Button{{Label: "Solved", Action: "solved", Value: "v"}}
	posted := w.post(q.thread, m)
	equal(t, w.Notified(posted), []string{w.UserID(2)})
	equal(t, strings.HasSuffix(posted.Text, m.Text) && len(posted.Buttons) == 1, true)
	equal(t, w.find(q, m), posted.ID)
	m.Key, m.Text = "next", "Another answer with the same buttons"
	equal(t, w.find(q, m), "")
}
