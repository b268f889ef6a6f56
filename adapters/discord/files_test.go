package discord

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

var notes = []sim.File{{Name: "notes.txt", Type: "text/plain", Data: []byte("the notes")}}

func (w *world) download(e chat.Event, limit int64) (string, error) {
	data, err := w.bot.Download(w.t.Context(), e.Thread, e.ID, e.Files[0], limit)
	return string(data), err
}

func TestDescribesFiles(t *testing.T) {
	w := newWorld(t)
	w.listen()
	e := w.heard(w.Say(sim.Post{Files: append([]sim.File{{Name: "message.txt", Data: []byte("long")}}, notes...)}))
	equal(t, e.Text, "")
	equal(t, e.Files, []chat.Attachment{
		{ID: e.Files[0].ID, Name: "message.txt", Size: 4, Pasted: true}, {ID: e.Files[1].ID, Name: "notes.txt", Type: "text/plain", Size: 9},
	})
	reply := w.heard(w.Reply(w.Say(sim.Post{Person: 2, Files: notes}), false, sim.Post{Text: "what is it?", Mention: true}))
	equal(t, reply.Text, "what is it?\n\n(In reply to person2: “[a file, not read: notes.txt]”)")
}

func TestDownloadsFromEverywhereAlsoOnceLinksHaveExpired(t *testing.T) {
	w := newWorld(t)
	w.listen()
	root := w.Say(sim.Post{Files: notes})
	var events []chat.Event
	for _, m := range []sim.Message{
		root, w.Say(sim.Post{Files: notes, In: &root}), w.Say(sim.Post{Files: notes, Direct: true}), w.Forward(sim.Post{Files: notes}),
		w.Say(sim.Post{Files: notes, Channel: discordsim.Forum}), w.Say(sim.Post{Files: notes, Channel: discordsim.Voice}),
	} {
		events = append(events, w.heard(m))
	}
	for round, age := range []func(){w.ExpireLinks, w.shutDown, func() {}} {
		for _, e := range events {
			text, err := w.download(e, 9)
			equal(t, err, nil)
			equal(t, text, "the notes")
		}
		equal(t, w.calls("/messages/"), round*len(events))
		age()
	}
	w.Delete(root)
	_, err := w.download(events[0], 9)
	fails(t, err, chat.Missing)
}

func TestADownloadIsTheFileOrFails(t *testing.T) {
	w := newWorld(t)
	w.listen()
	e := w.heard(w.Say(sim.Post{Files: notes}))
	var strayed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer other.Close()
	for _, c := range []struct {
		response func(http.ResponseWriter, *http.Request) bool
		limit    int64
		want     chat.Failure
		cause    error
	}{
		{respond(500, ""), 8, chat.Refused, chat.ErrTooLarge},
		{respond(200, strings.Repeat("x", 101)), 100, chat.Refused, chat.ErrTooLarge},
		{respond(200, strings.Repeat("x", 1<<20)), 100, chat.Refused, chat.ErrTooLarge}, // of unstated length
		{respond(200, "<html>Sign in", "Content-Type", "text/html"), 100, chat.Refused, errNotTheFile},
		{respond(200, "the", "Content-Length", "9"), 100, chat.Later, nil},
		{respond(503, ""), 100, chat.Later, nil},
		{respond(302, "", "Location", other.URL), 100, chat.Missing, nil},
	} {
		w.intercept("/attachments/", c.response)
		_, err := w.download(e, c.limit)
		fails(t, err, c.want)
		equal(t, c.cause == nil || errors.Is(err, c.cause), true)
	}
	_, err := w.download(w.heard(w.SayWith(sim.Post{}, object{"attachments": []object{{"id": "1", "url": other.URL}}})), 100)
	equal(t, errors.Is(err, errForeignLink), true)
	equal(t, strayed.Load(), false)
}

func TestTrustsOnlyDiscordsHosts(t *testing.T) {
	c := newCDN("https://proxy.example/discord", nil)
	for link, want := range map[string]bool{
		"https://cdn.discordapp.com/a": true, "https://media.discordapp.net/a": true, "https://proxy.example/a": true,
		"http://cdn.discordapp.com/a": false, "https://cdn.discordapp.com.example/a": false, "https://cdn.discordapp.com@a.example/": false,
		"https://proxy.example:8443/a": false, "https://proxy.exam/a": false, "": false,
	} {
		u, err := url.Parse(link)
		if err != nil || c.trusts(u) != want {
			t.Errorf("%q: want %t (%v)", link, want, err)
		}
	}
}
