package discord

import (
	"slices"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestThumbsOnTheBotsMessagesAreRatings(t *testing.T) {
	w := newWorld(t)
	w.listen()
	q := w.ask(0)
	answer := w.post(q.thread, q.answer("42"))
	direct := w.post(w.heard(w.Say(sim.Post{Text: "psst", Direct: true})).Thread, chat.Message{Key: "k", Text: "yes"})
	w.React(1, q.Message, "👍", true)
	w.React(1, answer, "🎉", true)
	w.Dispatch("MESSAGE_REACTION_ADD", discordsim.Object{"message_id": answer.ID, "guild_id": discordsim.OtherGuildID, "emoji": discordsim.Object{"name": "👍"}})
	w.React(1, answer, "👍🏽", true)
	w.React(1, answer, "👍🏽", false)
	w.React(1, direct, "👎", true)
	w.flush()
	got := slices.DeleteFunc(w.in.Events(), func(e chat.Event) bool { return e.Kind != chat.Rated })
	want := []chat.Event{{ID: chat.MessageID(answer.ID), Score: 1}, {ID: chat.MessageID(answer.ID), Score: 1, Retracted: true}, {ID: chat.MessageID(direct.ID), Score: -1}}
	for i, e := range got {
		equal(t, []string{e.Thread.Platform, e.Author.ID}, []string{name, w.UserID(1)})
		got[i] = chat.Event{ID: e.ID, Score: e.Score, Retracted: e.Retracted}
	}
	equal(t, got, want)
}
