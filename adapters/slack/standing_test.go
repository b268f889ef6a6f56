package slack

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

func withGroups(c *config.Slack) { c.Groups = true }

// standing asks about a person as their latest event has them.
func (w *workspace) standing(person int) chat.Standing {
	w.t.Helper()
	p := chat.Person{ID: w.UserID(person)}
	for _, e := range w.inbox.Events() {
		if e.Author.ID == p.ID {
			p = e.Author
		}
	}
	s, err := w.bot.Standing(w.t.Context(), chat.Thread{}, p)
	if err != nil {
		w.t.Error("Standing:", err)
	}
	return s
}

func TestWhoIsAGuest(t *testing.T) {
	inOrg := func(id string) object { return object{"team_id": "T2", "enterprise_user": object{"enterprise_id": id}} }
	for name, tc := range map[string]struct {
		grid           string
		account, event object
		guest          bool
	}{
		"member":                 {},
		"restricted":             {account: object{"is_restricted": true}, guest: true},
		"ultra-restricted":       {account: object{"is_ultra_restricted": true}, guest: true},
		"stranger":               {account: object{"is_stranger": true}, guest: true},
		"deactivated":            {account: object{"deleted": true}, guest: true},
		"other team":             {account: object{"team_id": "T2"}, event: object{"team": nil}, guest: true},
		"user_team":              {event: object{"user_team": "T2"}, guest: true},
		"source_team":            {event: object{"source_team": "T2"}, guest: true},
		"team":                   {event: object{"team": "T2"}, guest: true},
		"ours in their channel":  {event: object{"user_team": slacksim.Team, "team": "T2"}},
		"sister workspace":       {grid: "E1", account: inOrg("E1")},
		"other organisation":     {grid: "E1", account: inOrg("E2"), guest: true},
		"outside our grid":       {grid: "E1", account: object{"team_id": "T2"}, guest: true},
		"guest of a sister team": {grid: "E1", account: object{"is_restricted": true, "enterprise_user": object{"enterprise_id": "E1"}}, guest: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.SetEnterprise(tc.grid)
			w.SetAccount(1, tc.account)
			w.start()
			w.await(w.SayWith(sim.Post{Person: 1}, tc.event))
			if got := w.standing(1); got.Guest != tc.guest {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnUnknownUserIsAGuest(t *testing.T) {
	w := newWorkspace(t)
	if w.Handle("users.info", slacksim.Fail("user_not_found")); !w.standing(1).Guest {
		t.Error("taken for a member")
	}
}

func TestAPressOrAMissedMessageUnmasksAnOutsider(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	if w.standing(1).Guest {
		t.Fatal("a guest from the start")
	}
	w.SetAccount(1, object{"team_id": "T2"})
	w.Press(1, w.shown(w.post(threadOf(w.Say(sim.Post{})), thinking())), "Stop")
	w.settle()
	missed := w.SayWith(sim.Post{Person: 2, Unheard: true}, object{"user_team": "T2"})
	w.Drop()
	if w.await(missed); !w.standing(1).Guest || !w.standing(2).Guest {
		t.Error("taken for a member")
	}
}

func TestAnOutsiderStaysOneInAnEventThatNamesNoTeam(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	w.await(w.SayWith(sim.Post{Person: 1}, object{"user_team": "T2"}))
	if w.await(w.Say(sim.Post{Person: 1})); !w.standing(1).Guest {
		t.Error("taken for a member")
	}
}

func TestStandingFailsRatherThanGuess(t *testing.T) {
	for _, method := range []string{"auth.test", "users.info", "usergroups.list"} {
		for name, tc := range map[string]struct {
			reply http.HandlerFunc
			wait  time.Duration
		}{
			"limit": {slacksim.Limit(time.Hour), time.Hour}, "outage": {status(503), leastWait},
			"empty": {replyWith("{}"), leastWait}, "scope": {slacksim.Fail("missing_scope"), leastWait},
		} {
			t.Run(method+" "+name, func(t *testing.T) {
				w := newWorkspace(t)
				w.configure(withGroups)
				w.Handle(method, tc.reply)
				_, err := w.bot.Standing(t.Context(), chat.Thread{}, chat.Person{ID: w.UserID(1)})
				if wantFailure(t, err, chat.Later); retryAfter(err) != tc.wait {
					t.Errorf("asked to wait %s", retryAfter(err))
				}
				if w.Handle(method, nil); name != "limit" && w.standing(1).Guest {
					t.Error("the failure was remembered")
				}
			})
		}
	}
}

func TestStandingAndResolveShareOneLookup(t *testing.T) {
	w := newWorkspace(t)
	for range 3 {
		w.standing(1)
		w.bot.Resolve(t.Context(), chat.Event{Author: chat.Person{ID: w.UserID(1)}, Addressed: true})
	}
	if users, groups := w.Calls("users.info"), w.Calls("usergroups.list"); users != 1 || groups != 0 {
		t.Errorf("%d lookups of the person and %d of groups", users, groups)
	}
}

func TestNamesLeaveRoomForAskers(t *testing.T) {
	w := newWorkspace(t)
	root := w.Say(sim.Post{})
	for person := range 150 {
		w.Say(sim.Post{Person: person, Text: "@" + w.UserID(1000+person), In: &root})
	}
	w.Record().EnforceLimits()
	events, err := w.bot.History(t.Context(), threadOf(root), "", 200)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		w.bot.Resolve(t.Context(), e)
	}
	for asker := range 50 {
		w.standing(2000 + asker)
	}
	if latest := events[len(events)-1]; latest.Author.Name != "person149" || w.Record().Refused() > 0 {
		t.Errorf("the latest author is %+v, and %d calls were refused", latest.Author, w.Record().Refused())
	}
}

func TestOneLookupOfGroupsServesEveryone(t *testing.T) {
	w := newWorkspace(t)
	w.configure(withGroups)
	w.SetGroup("On Call", 1, 2)
	w.SetGroup("ops", 2)
	w.SetGroup("nobody")
	onCall := []string{"S00000000", "on-call", "on call"}
	var askers sync.WaitGroup
	for person, want := range [][]string{nil, onCall, append(onCall, "S00000001", "ops")} {
		askers.Go(func() {
			if got := w.standing(person).Groups; !slices.Equal(got, want) {
				t.Errorf("person %d is in %q, want %q", person, got, want)
			}
		})
	}
	if askers.Wait(); w.Calls("usergroups.list")+w.Calls("usergroups.users.list") != 1 {
		t.Error("more than one lookup")
	}
}

func TestMembersThatTheListLeavesOutAreAskedFor(t *testing.T) {
	w := newWorkspace(t)
	w.configure(withGroups)
	w.SetGroup("ops", 3, 1)
	w.Handle("usergroups.list", replyWith(`{"ok":true,"usergroups":[{"id":"S00000000","handle":"ops"},
		{"id":"S1","name":"empty","user_count":0},{"id":"S2","name":"disabled","date_delete":1,"users":["U00000001"]}]}`))
	w.Handle("usergroups.users.list", status(503))
	_, err := w.bot.Standing(t.Context(), chat.Thread{}, chat.Person{ID: w.UserID(1)})
	wantFailure(t, err, chat.Later)
	w.Handle("usergroups.users.list", nil)
	if in, out := w.standing(1).Groups, w.standing(2).Groups; !slices.Equal(in, []string{"S00000000", "ops"}) || len(out) > 0 || w.Calls("usergroups.users.list") != 2 {
		t.Errorf("got %q and %q in %d calls", in, out, w.Calls("usergroups.users.list"))
	}
}

func TestAPlanWithoutGroupsHasNobodyInOne(t *testing.T) {
	w := newWorkspace(t)
	w.configure(withGroups)
	w.Handle("usergroups.list", slacksim.Fail("plan_upgrade_required"))
	if got := w.standing(1); len(got.Groups) > 0 || w.logs.Count("no user groups") != 1 {
		t.Errorf("got %+v, or no warning", got)
	}
}

// opsTeam is a Slack without sockets, in which the group ops has the one member that it points to.
type opsTeam struct{ member *string }

func (o opsTeam) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	fmt.Fprintf(w, `{"ok":true,"usergroups":[{"id":"S1","handle":"ops","users":[%q]}]}`, *o.member)
	return w.Result(), nil
}

func (o opsTeam) adapter() *Adapter {
	a := New(config.Slack{APIURL: "http://slack.invalid/", Groups: true}, 0, o, slog.New(slog.DiscardHandler))
	a.identity.Put(struct{}{}, identity{team: "T1"})
	a.profiles.Put("U1", profile{team: "T1", full: true})
	return a
}

func TestLeavingAGroupShowsWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		member := "U1"
		bot := opsTeam{&member}.adapter()
		for _, want := range []int{2, 0} {
			if got, err := bot.Standing(t.Context(), chat.Thread{}, chat.Person{ID: "U1"}); err != nil || len(got.Groups) != want {
				t.Errorf("got %+v, %v", got, err)
			}
			member = "U2"
			time.Sleep(time.Minute)
		}
	})
}

func BenchmarkRepeatedStanding(b *testing.B) {
	bot := opsTeam{new("U1")}.adapter()
	for b.Loop() {
		if _, err := bot.Standing(b.Context(), chat.Thread{}, chat.Person{ID: "U1"}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestNodesShareTheRoomForNames(t *testing.T) {
	w := newWorkspace(t)
	alone := w.bot.spareLookups.Room()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in := &sim.Inbox{Peers: 1}
	if err := w.bot.Listen(ctx, in, in); err != nil || w.bot.spareLookups.Room() != alone/2 {
		t.Errorf("one of two nodes has room for %d of %d lookups: %v", w.bot.spareLookups.Room(), alone, err)
	}
}
