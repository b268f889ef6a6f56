package slack

import (
	"strings"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

func request(key string, ping ...string) chat.Message {
	return chat.Message{Key: key, Kind: chat.Notice, Literal: true, Text: hostile, Ping: ping, Buttons: []chat.Button{
		{Label: "Approve", Action: "approve", Value: key}, {Label: "Deny", Action: "deny", Value: key},
	}}
}

func requestFile(key string, ping ...string) chat.Message {
	m := request(key, ping...)
	m.Buttons, m.File = nil, &chat.File{Name: "call.json", Text: "{}"}
	return m
}

func (w *workspace) approvals() chat.Thread {
	return chat.Thread{Platform: "slack", Workspace: slacksim.Team, Channel: w.ChannelID(1)}
}

func TestOnlyKnownPeopleAndGroupsArePinged(t *testing.T) {
	w := newWorkspace(t)
	w.configure(withGroups)
	w.SetGroup("On Call", 1)
	for want, ping := range map[string][]string{
		"@U00000002 @S00000000\n": {"user:U00000002", "group:On Call", "group:on-call", "group:S00000000", "user:U00000002"},
		"@S00000000\n":            {"group:S00000000"},
		"":                        {"user:123456789012345678", "user:U12><!channel", "group:unknown", "group:", "everyone", "U00000002"},
	} {
		if got := w.shown(w.post(w.approvals(), request("k", ping...))); got.Text != want+hostile || got.Pinged != (want != "") || got.Unfurled {
			t.Errorf("%q: got %+v", ping, got)
		}
	}
	w.post(w.approvals(), requestFile("k", "user:U00000002", "group:on-call"))
	if got := w.Record().Visible()[3]; !strings.HasPrefix(got.Text, "<@U00000002> <!subteam^S00000000> ") || !got.Pinged {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyARateLimitOnGroupsHoldsBackAPost(t *testing.T) {
	w := newWorkspace(t)
	w.configure(withGroups)
	w.Handle("usergroups.list", status(503))
	if got := w.shown(w.post(w.approvals(), request("k", "group:ops", "user:U00000002"))); got.Text != "@U00000002\n"+hostile {
		t.Errorf("got %+v", got)
	}
	w.Handle("usergroups.list", slacksim.Limit(time.Minute))
	_, err := w.bot.Post(t.Context(), w.approvals(), request("k", "group:ops"))
	wantFailure(t, err, chat.Later)
}

func TestARequestIsDecidedAtTheTopLevelOfAChannel(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	id := w.post(w.approvals(), request("k", "user:U00000002"))
	w.Press(2, w.shown(id), "Approve")
	if e := w.settle()[0]; e.Thread != w.approvals() || e.Author.ID != w.UserID(2) || e.Button != (chat.Button{Action: "approve", Value: "k"}) {
		t.Errorf("got %+v", e)
	}
	decided := chat.Message{Kind: chat.Notice, Literal: true, Text: "Approved", Ping: []string{"user:U00000002"}}
	if err := w.bot.Edit(t.Context(), w.approvals(), id, decided); err != nil {
		t.Fatal(err)
	}
	if got := w.shown(id); got.Text != "Approved" || len(got.Buttons) > 0 || got.Root != got.ID || w.find(w.approvals(), request("k")) != id {
		t.Errorf("got %+v", got)
	}
}

func TestDecisionButtonsAreStyled(t *testing.T) {
	for action, want := range map[string]string{"approve": "primary", "deny": "danger", "stop": ""} {
		if got := button(chat.Button{Action: action}).Style; string(got) != want {
			t.Errorf("%s is %q", action, got)
		}
	}
}

func TestFindTellsRequestsApartAmongAChannelsLatest(t *testing.T) {
	for name, message := range map[string]func(string, ...string) chat.Message{"text": request, "file": requestFile} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			for range 2 * pageSize {
				w.Say(sim.Post{Channel: 1, Text: "old"})
			}
			first := w.post(w.approvals(), message("first"))
			if id := w.find(w.approvals(), message("second")); id != "" || w.Calls("conversations.history") > 4 {
				t.Fatalf("found %q in %d calls", id, w.Calls("conversations.history"))
			}
			second := w.post(w.approvals(), message("second"))
			if w.find(w.approvals(), message("first")) != first || w.find(w.approvals(), message("second")) != second {
				t.Error("took one request for the other")
			}
		})
	}
}
