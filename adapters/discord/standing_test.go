package discord

import (
	"net/http"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func (w *world) standing(t chat.Thread, person int) chat.Standing {
	w.t.Helper()
	s, err := w.bot.Standing(w.t.Context(), t, chat.Person{ID: w.UserID(person)})
	equal(w.t, err, nil)
	return s
}

// direct returns the conversation of a person's direct messages.
func (w *world) direct(person int) chat.Thread {
	w.t.Helper()
	return w.heard(w.Say(sim.Post{Text: "psst", Direct: true, Person: person})).Thread
}

func TestServesOnlyTheFirstServer(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.Join(discordsim.OtherGuildID, time.Now().Add(-time.Hour))
	for range 2 { // the choice outlives a restart, although the other server now seems older
		q := w.ask(discordsim.Elsewhere)
		q.thread.Workspace = discordsim.OtherGuildID
		w.Press(1, w.post(q.thread, q.thinking("hm")), "Stop")
		w.Delete(w.ask(discordsim.Elsewhere).Message)
		w.flush()
		equal(t, w.standing(q.thread, 1).Guest, true)
		w.shutDown()
		w.listen()
	}
	w.flush()
	for _, e := range w.in.Events() {
		equal(t, e.Text, "flush")
	}
	equal(t, w.calls(discordsim.OtherGuildID), 0)
	equal(t, w.logs.Count("list its id in discord.guilds"), 3) // once for each start
}

func TestChoosesTheEarliestJoinedOfSeveralServers(t *testing.T) {
	w := newWorld(t)
	w.Join(discordsim.OtherGuildID, time.Now().Add(-time.Hour))
	w.listen()
	ignored := w.ask(0)
	w.heard(w.ask(discordsim.Elsewhere).Message)
	equal(t, w.index(chat.Said, ignored.Message), -1)
	equal(t, w.logs.Count("ignoring a Discord server"), 1)
}

func TestServesTheServerThatInvitesItFirst(t *testing.T) {
	w := newWorld(t)
	w.Leave(discordsim.GuildID)
	w.start()
	w.await("the connection", w.Connected)
	direct := w.direct(1)
	equal(t, w.standing(direct, 1).Guest, true)
	w.Join(discordsim.GuildID, time.Now())
	w.flush()
	equal(t, w.standing(direct, 1).Guest, false)

	w.Leave(discordsim.GuildID)
	w.Join(discordsim.OtherGuildID, time.Now())
	ignored := w.ask(discordsim.Elsewhere)
	equal(t, w.standing(w.direct(2), 2).Guest, true)
	equal(t, w.index(chat.Said, ignored.Message), -1)
}

func TestTheConfigOverridesTheFirstServer(t *testing.T) {
	w := newWorld(t)
	w.Join(discordsim.OtherGuildID, time.Now())
	w.listen()
	known := w.ask(0)
	w.heard(known.Message)
	w.cfg.Guilds = []string{discordsim.OtherGuildID}
	w.shutDown()
	ignored, missed := w.Say(sim.Post{Text: "more", In: &known.Message}), w.ask(discordsim.Elsewhere)
	w.Archive(known.ID, false)
	direct := w.Say(sim.Post{Text: "psst", Direct: true, Unheard: true})
	w.in.Submit(chat.Event{Thread: chat.Thread{Channel: direct.Channel, Direct: true}, Addressed: true, Time: time.Now().Add(-2 * threadLookBack)}, func(error) {})
	w.start()
	w.heard(missed.Message)
	w.heard(direct) // which catch-up reads last
	equal(t, w.index(chat.Said, ignored), -1)
}

func TestOnlyMembersAreNoGuestsInDirectMessages(t *testing.T) {
	w := newWorld(t)
	w.SetGuest(2)
	w.Join(discordsim.OtherGuildID, time.Now())
	w.listen()
	w.heard(w.Say(sim.Post{Text: "hello", Person: 3}))
	for range 3 {
		equal(t, w.standing(w.direct(1), 1), chat.Standing{})
		equal(t, w.standing(w.direct(2), 2), chat.Standing{Guest: true})
		equal(t, w.standing(w.direct(3), 3), chat.Standing{})
	}
	equal(t, w.calls("/members/"), 2)
}

func TestStandingInAServerCostsNoCall(t *testing.T) {
	w := newWorld(t)
	w.cfg.Groups = true
	w.forget()
	w.listen()
	w.SetCategory(0, "77")
	id := w.SetRole(discordsim.GuildID, "On-Call", 0)
	q := w.ask(0)
	w.heard(q.Message)
	equal(t, w.standing(q.thread, 0), chat.Standing{Groups: []string{id, "on-call"}, Category: "77"})

	for _, c := range []struct {
		event string
		data  object
		want  []string
	}{
		{"GUILD_ROLE_UPDATE", object{"role": object{"id": id, "name": "Off"}}, []string{id, "off"}},
		{"GUILD_ROLE_UPDATE", object{"role": object{"id": id, "name": discordsim.RoleID}}, []string{id}},
		{"GUILD_ROLE_UPDATE", object{"role": object{"id": id, "name": "Back"}}, []string{id, "back"}},
		{"GUILD_ROLE_DELETE", object{"role_id": id}, []string{id}},
	} {
		c.data["guild_id"] = discordsim.GuildID
		w.Dispatch(c.event, c.data)
		w.flush()
		equal(t, w.standing(q.thread, 0).Groups, c.want)
	}
	w.SetGroup("On-Call", 4)
	w.Press(4, w.post(q.thread, q.thinking("hm")), "Stop")
	w.flush()
	equal(t, w.standing(q.thread, 0).Groups, nil)
	equal(t, w.standing(q.thread, 4).Groups, []string{id})
	equal(t, w.calls("/members/")+w.calls("/roles")+w.calls("GET /channels/"+q.Channel+" "), 0)
}

func TestOnlyAPrivateThreadIsPrivate(t *testing.T) {
	w := newWorld(t)
	w.cfg.Guilds = []string{discordsim.GuildID}
	w.forget()
	w.listen()
	q := w.ask(0)
	unopened := w.heard(w.ask(0).Message).Thread
	public := w.heard(w.Say(sim.Post{Text: "more", In: &q.Message})).Thread
	private := w.heard(w.Say(sim.Post{Text: "psst", Mention: true, In: w.OpenPrivateThread(0)})).Thread
	check := func() {
		t.Helper()
		for thread, want := range map[chat.Thread]bool{unopened: false, public: false, private: true} {
			equal(t, w.standing(thread, 0).Private, want)
		}
	}
	check()
	equal(t, w.calls("GET /channels/"+string(unopened.ID)+" ")+w.calls("GET /channels/"+string(private.ID)+" "), 0)

	w.shutDown()
	w.forget() // a turn may resume before the gateway is back
	check()
}

func TestAnArchivedPrivateThreadIsLookedUp(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *discordsim.Settings) { s.Backdate = 2 * time.Hour })
	id := w.OpenPrivateThread(0).ID
	w.Archive(id, false)
	w.listen()
	equal(t, w.standing(threadOf(0, id), 0).Private, true)
}

func TestRolesAreLeftAloneUnlessTheConfigNamesAny(t *testing.T) {
	w := newWorld(t)
	w.SetGroup("staff", 1)
	w.listen()
	equal(t, w.standing(threadOf(0, "1"), 1), chat.Standing{})
	equal(t, w.calls("/members/"), 0)
}

func TestAnOldEventSaysNothingAboutRoles(t *testing.T) {
	w := newWorld(t)
	w.cfg.Groups = true
	w.forget()
	w.Set(func(s *discordsim.Settings) { s.Backdate = 2 * time.Minute })
	w.SetGroup("staff", 0)
	w.listen()
	q := w.ask(0)
	w.heard(q.Message)
	w.SetGroup("staff")
	equal(t, w.standing(q.thread, 0).Groups, nil)
}

func TestDirectMessagesHaveTheRoleIDsOfEveryServedServer(t *testing.T) {
	w := newWorld(t)
	w.Join(discordsim.OtherGuildID, time.Now())
	w.cfg.Guilds, w.cfg.Groups = []string{discordsim.GuildID, "1", discordsim.OtherGuildID}, true
	w.forget()
	here, there := w.SetRole(discordsim.GuildID, "Here", 1), w.SetRole(discordsim.OtherGuildID, "There", 1, 2)
	w.SetGuest(2)
	equal(t, w.standing(chat.Thread{Direct: true}, 1), chat.Standing{Groups: []string{here, there}})
	equal(t, w.standing(chat.Thread{Direct: true}, 2), chat.Standing{Groups: []string{there}})
	equal(t, w.standing(chat.Thread{Channel: w.ChannelID(0)}, 1), chat.Standing{Groups: []string{here, "here"}})
}

func TestStandingFailsRatherThanGuess(t *testing.T) {
	w := newWorld(t)
	w.cfg.Groups = true
	w.SetGroup("staff", 1)
	try := func(thread chat.Thread) error {
		_, err := w.bot.Standing(t.Context(), thread, chat.Person{ID: w.UserID(1)})
		return err
	}
	w.bot.timing.standing = time.Millisecond
	fails(t, try(threadOf(0, "1")), chat.Later)

	w.cfg.Guilds = []string{discordsim.GuildID}
	for _, call := range []string{"/members/", "/roles", "/channels/"} {
		w.forget()
		w.intercept(call, respond(http.StatusInternalServerError, ""))
		fails(t, try(threadOf(0, "1")), chat.Later)
	}
	w.intercept("/members/", respond(http.StatusNotFound, "<html>"))
	fails(t, try(chat.Thread{Direct: true}), chat.Later)
	fails(t, try(threadOf(99, "1")), chat.Gone)
}

func TestStandingWaitsForTheFirstConnection(t *testing.T) {
	w := newWorld(t)
	w.bot.timing.standing = time.Minute
	w.start()
	equal(t, w.standing(threadOf(0, "1"), 1), chat.Standing{})
}

func TestOnlyAnUnknownMemberHasLeft(t *testing.T) {
	w := newWorld(t)
	w.listen()
	for body, left := range map[string]bool{`{"code":10007}`: true, `{"code":10004}`: false, `{"code":50001}`: false} {
		w.intercept("/members/", respond(http.StatusNotFound, body))
		present, err := w.bot.InChannel(t.Context(), threadOf(0, ""), w.UserID(1))
		equal(t, !present && err == nil, left)
	}
}
