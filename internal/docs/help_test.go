package docs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/sim"
	"bobbin/memory/bolt"
	"bobbin/tools"
)

var (
	member    = tools.User{Help: "support", Docs: []string{}}
	reader    = tools.User{Help: "support"}
	moderator = tools.User{Member: chat.Member{Person: chat.Person{ID: "U1"}}, Help: "support", Moderator: true}
)

func thread(id string) chat.Thread {
	return chat.Thread{Platform: "slack", Workspace: "T", Channel: "C", ID: chat.MessageID(id)}
}

func threadLink(t chat.Thread) string {
	if t.ID == "unlinked" {
		return ""
	}
	return "thread/" + string(t.ID)
}

// helpWorld has no [docs] folder unless it is given files.
func helpWorld(t *testing.T, files map[string]string) *world {
	t.Parallel()
	w := newWorld(t, files)
	if files == nil {
		clear(w.config)
	}
	store, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	sim.Must(w.t, err)
	t.Cleanup(func() { sim.Must(w.t, store.Close()) })
	w.values = store
	w.start()
	return w
}

func (w *world) registry() *tools.Registry {
	search, _ := w.library.Tool()
	cfg := config.Tools{Timeout: config.Duration{Duration: time.Minute}, MaxResultChars: maxResult}
	r, err := tools.NewRegistry(cfg, strings.Clone, slog.New(slog.DiscardHandler), append(w.library.HelpTools(), search)...)
	sim.Must(w.t, err)
	return r
}

func promoting(u tools.User, id, title, text string) tools.Call {
	args, _ := json.Marshal(promotion{title, text})
	return tools.Call{Arguments: args, Asker: u, Thread: thread(id), Approved: true}
}

func (w *world) promote(id, title, text string) tools.Result {
	return w.registry().Run(w.t.Context(), "promote_answer", promoting(moderator, id, title, text))
}

func (w *world) withdraw(id string) tools.Result {
	return w.registry().Run(w.t.Context(), "withdraw_answer", tools.Call{Arguments: []byte("{}"), Asker: moderator, Thread: thread(id), Approved: true})
}

// finds does not wait, as expect does.
func (w *world) finds(u tools.User, query, want string) {
	w.t.Helper()
	if got := w.askAs(u, query).Text; strings.Join(links(got), " ") != want {
		w.t.Errorf("%q should find %q, and gives %s", query, want, got)
	}
}

func TestAnAnswerIsFoundFromItsPromotionToItsWithdrawal(t *testing.T) {
	w := helpWorld(t, nil)
	w.finds(member, "printer", "")
	w.promote("1", "Printer\njams", "Use loquat with hunter2.")
	if got := w.askAs(member, "jammed printer").Text; !strings.HasSuffix(got, "[1] Promoted answer: Printer jams\nLink: thread/1\nUse loquat with [redacted].") {
		t.Errorf("got %s", got)
	}
	w.promote("1", "Printer jams", "Use medlar.")
	w.finds(member, "loquat", "")
	w.stop()
	w.start()
	w.finds(member, "printer medlar", "thread/1")
	if first, second := w.withdraw("1"), w.withdraw("1"); first.Failed || !second.Failed {
		t.Errorf("withdrawing twice gave %+v and %+v", first, second)
	}
	w.finds(member, "printer medlar", "")
	if _, err := os.Stat(w.cache); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("answers reached the index's folder: %v", err)
	}
}

func TestAnotherProcessChangesAnswers(t *testing.T) {
	w := helpWorld(t, nil)
	other := newWorld(t, nil)
	other.values = w.values
	other.start()
	w.finds(member, "loquat", "")
	other.promote("1", "Printers", "Use loquat.")
	other.promote("unlinked", "Scanners", "Use medlar.")
	w.finds(member, "loquat", "thread/1")
	sim.Must(w.t, Withdraw(t.Context(), w.values, thread("1").Key()))
	if got := w.askAs(member, "loquat medlar").Text; !strings.HasSuffix(got, "\n\n[1] Promoted answer: Scanners\nUse medlar.") {
		t.Errorf("got %s", got)
	}
}

func TestAnswersStayWithinTheirProfile(t *testing.T) {
	w := helpWorld(t, map[string]string{"vpn.md": vpn})
	w.promote("1", "Printers", "Use loquat.")
	sources := w.askAs(member, "loquat").Sources
	if len(sources) != 1 || !w.registry().MaySee(member, "search_docs", sources) || w.registry().MaySee(member, "search_docs", []string{"handbook"}) {
		t.Errorf("a member's rights are wrong for %q", sources)
	}
	for _, u := range []tools.User{{}, {Admin: true}, {Help: "staff", Moderator: true}} {
		if w.finds(u, "loquat", ""); w.registry().MaySee(u, "search_docs", sources) {
			t.Errorf("%+v may see the result", u)
		}
	}
}

func TestOnlyModeratorsPromoteAndOnlyAfterApproving(t *testing.T) {
	w := helpWorld(t, nil)
	r := w.registry()
	for offered, users := range map[int][]tools.User{
		0: {{}, {Moderator: true, Admin: true}},
		1: {member, {Help: "support", Admin: true}, {Help: "support", Moderator: true, Scheduled: true}},
	} {
		for _, u := range users {
			if len(r.Offer(u)) != offered || !r.Run(t.Context(), "promote_answer", promoting(u, "1", "Printers", "Use loquat.")).Failed {
				t.Errorf("%+v is offered %v", u, r.Offer(u))
			}
		}
	}
	for name, call := range map[string]tools.Call{
		"promote_answer": promoting(moderator, "1", "Printers", "Use loquat."), "withdraw_answer": {Arguments: []byte("{}"), Asker: moderator},
	} {
		call.Approved = false
		if approvers, _ := r.Approvers(name, call); !slices.Equal(approvers, access.List{access.Asker}) || !r.Run(t.Context(), name, call).Failed {
			t.Errorf("%s has the approvers %v", name, approvers)
		}
	}
	w.finds(member, "loquat", "")
}

func TestNoHelpProfilesChangeNothing(t *testing.T) {
	t.Parallel()
	l := New(nil, "", nil, nil, strings.Clone, slog.New(slog.DiscardHandler))
	l.AddHelp(nil, nil, threadLink)
	l.Run(context.Background())
	if _, offered := l.Tool(); offered || l.HelpTools() != nil {
		t.Error("there are tools")
	}
}

func TestAnswersAreBounded(t *testing.T) {
	w := helpWorld(t, nil)
	for _, p := range []promotion{{" ", "a"}, {"a", "\n"}, {strings.Repeat("a", maxTitle+1), "a"}, {"a", strings.Repeat("a", maxAnswer+1)}} {
		if !w.promote("1", p.Title, p.Text).Failed {
			t.Errorf("took a title of %d and a text of %d", len(p.Title), len(p.Text))
		}
	}
	nearlyFull := record{[]Answer{{Profile: "staff"}}}
	for i := range maxAnswers - 1 {
		nearlyFull.Answers = append(nearlyFull.Answers, Answer{Thread: thread(fmt.Sprint(i)), Profile: "support"})
	}
	stored, _ := json.Marshal(nearlyFull)
	sim.Must(w.t, w.values.Set(t.Context(), promotedKey, string(stored)))
	var racing sync.WaitGroup
	for _, id := range []string{"a", "b", "c"} {
		racing.Go(func() { w.promote(id, "Printers", "Use loquat."); w.askAs(member, "loquat") })
	}
	racing.Wait()
	if got := w.askAs(member, "loquat").Text; len(links(got)) != 1 {
		t.Errorf("the last place went to %s", got)
	}
	if got := w.promote("1", "Leave", strings.Repeat("假", maxAnswer)); got.Failed {
		t.Errorf("replacing in a full profile gave %s", got.Text)
	}
}

func TestAnswersLeaveRoomForTheLeadingPages(t *testing.T) {
	files := map[string]string{}
	for i := range 9 {
		files[fmt.Sprint(i, ".md")] = "Use loquat."
	}
	w := helpWorld(t, files)
	for i := range 4 {
		w.promote(fmt.Sprint(i), "Printers", "Use loquat.")
	}
	var order string
	for _, link := range links(w.askAs(reader, "loquat").Text) {
		order += map[bool]string{true: "A", false: "p"}[strings.HasPrefix(link, "thread/")]
	}
	if order != "ApApppp" {
		t.Errorf("answers and pages came as %s", order)
	}
}

func TestADamagedRecordLeavesDocumentsSearchable(t *testing.T) {
	w := helpWorld(t, map[string]string{"vpn.md": vpn})
	w.promote("1", "Keys", "Not persimmon.")
	w.finds(reader, "persimmon", "thread/1 vpn.md#rotating-keys")
	sim.Must(w.t, w.values.Set(t.Context(), promotedKey, "{"))
	w.finds(reader, "persimmon", "vpn.md#rotating-keys")
	if got := w.askAs(reader, "persimmon").Text; !strings.Contains(got, whenStale) || !w.promote("2", "a", "b").Failed {
		t.Errorf("the damage went unnoticed: %s", got)
	}
}

func TestStoredFormOfAnswers(t *testing.T) {
	w := helpWorld(t, nil)
	w.promote("1", "Printers", "Use loquat.")
	all, err := Promoted(t.Context(), w.values)
	if err != nil || len(all) != 1 || all[0].Time.IsZero() {
		t.Fatalf("got %+v, %v", all, err)
	}
	want := `{"answers":[{"thread":{"platform":"slack","workspace":"T","channel":"C","id":"1"},"profile":"support",` +
		`"title":"Printers","text":"Use loquat.","moderator":"U1","time":"` + all[0].Time.Format(time.RFC3339Nano) + `"}]}`
	if got, err := w.values.Get(t.Context(), "promoted"); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
