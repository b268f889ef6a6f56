package slack

import (
	"strings"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
	"bobbin/internal/sim"
)

func TestTheChannelItselfCanBeTheConversation(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	top, answer := w.approvals(), chat.Message{Key: "monday", Kind: chat.Answer, Text: "It is **sunny**."}
	if err := w.bot.Typing(t.Context(), top, chat.Question{}, true); err != nil {
		t.Fatal(err)
	}
	progress := w.post(top, thinking())
	w.Press(1, w.shown(progress), "Stop")
	if e := w.settle()[0]; e.Thread != top || w.find(top, thinking()) != progress || w.find(top, answer) != "" {
		t.Errorf("got %+v", e)
	}
	id := w.post(top, answer)
	if err := w.bot.Delete(t.Context(), top, progress); err != nil || w.find(top, answer) != id || w.shown(id).Root != string(id) {
		t.Errorf("got %+v, %v", w.shown(id), err)
	}
	if answer.Key = "tuesday"; w.find(top, answer) != "" {
		t.Error("took one day's post for the next")
	}
}

func TestAFullAnswerKeepsItsButtonsAndItsPing(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	q, dialect := w.Say(sim.Post{Text: "help"}), w.bot.Traits().Dialect
	m := answerTo(q)
	m.Text = markdown.Split(strings.Repeat("x", 2*dialect.Limit), dialect)[0]
	m.Ping, m.Buttons = []string{"user:" + w.UserID(2)}, []chat.Button{{Label: "Solved", Action: "solved", Value: "v"}}
	id := w.post(threadOf(q), m)
	if got := w.shown(id); !got.Pinged || !strings.Contains(got.Text, m.Text) || w.find(threadOf(q), m) != id {
		t.Errorf("pinged: %t, with %d bytes", got.Pinged, len(got.Text))
	}
	w.Press(1, w.shown(id), "Solved")
	if e := w.settle()[1]; e.Thread != threadOf(q) || e.Button.Action != "solved" {
		t.Errorf("got %+v", e)
	}
}
