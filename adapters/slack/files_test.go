package slack

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/internal/sim/slacksim"
)

const sizeLimit = 1000

func notes() sim.File { return sim.File{Name: "notes.txt", Type: "text/plain", Data: []byte("hello")} }

// attach returns a file as a live event describes it.
func (w *workspace) attach(f sim.File, fields object) chat.Attachment {
	w.start()
	return w.await(w.SayWith(sim.Post{Files: []sim.File{f}}, fields)).Files[0]
}

func (w *workspace) download(f chat.Attachment) (string, error) {
	data, err := w.bot.Download(w.t.Context(), chat.Thread{}, "", f, sizeLimit)
	return string(data), err
}

func (w *workspace) wantDownload(f chat.Attachment, want sim.File, lookups int) {
	w.t.Helper()
	if got, err := w.download(f); err != nil || got != string(want.Data) || w.Calls("files.info") != lookups {
		w.t.Errorf("got %q, %v after %d lookups", got, err, w.Calls("files.info"))
	}
}

func TestFilesComeOnEveryPath(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	live := w.Say(sim.Post{Text: "look", Files: []sim.File{notes()}})
	events := []chat.Event{w.await(live)}
	missed := w.Say(sim.Post{Text: "look", Files: []sim.File{notes()}, Unheard: true})
	w.Drop()
	w.Say(sim.Post{Text: "look", Files: []sim.File{notes()}, In: &live, Unheard: true})
	history, err := w.bot.History(t.Context(), threadOf(live), "", 2)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range append(events, w.await(missed), history[1]) {
		if f := e.Files[0]; e.Text != "look" || f != (chat.Attachment{ID: f.ID, Name: "notes.txt", Type: "text/plain", Size: 5}) {
			t.Errorf("got %+v", e)
		}
		w.wantDownload(e.Files[0], notes(), 0)
	}
}

func TestASharedMessageBringsItsFiles(t *testing.T) {
	w := newWorkspace(t)
	w.start()
	e := w.await(w.SayWith(sim.Post{}, object{"files": []object{{"id": "F1", "name": "a"}}, "attachments": []object{
		{"is_share": true, "files": []object{{"id": "F1", "name": "a"}, {"id": "F2", "name": "b"}}},
		{"from_url": "u", "files": []object{{"id": "F3", "name": "preview"}}},
	}}))
	if !slices.Equal(e.Files, []chat.Attachment{{ID: "F1", Name: "a"}, {ID: "F2", Name: "b"}}) {
		t.Errorf("got %+v", e.Files)
	}
}

func TestAFileIsFoundAgainAfterARestartAndFromAStub(t *testing.T) {
	w := newWorkspace(t)
	stop := w.start()
	f := w.await(w.Say(sim.Post{Files: []sim.File{notes()}})).Files[0]
	stub := w.await(w.SayWith(sim.Post{}, object{"files": []object{{"id": f.ID, "file_access": "check_file_info"}}}))
	stop()
	w.configure(withGroups)
	w.wantDownload(f, notes(), 1)
	w.configure(withGroups)
	if got := w.bot.Resolve(t.Context(), stub).Files[0]; got != f {
		t.Errorf("got %+v, want %+v", got, f)
	}
	w.wantDownload(stub.Files[0], notes(), 2)
	_, err := w.download(chat.Attachment{ID: "FDELETED"})
	wantFailure(t, err, chat.Refused)
}

func TestAnAttachedPageIsNoSignInPage(t *testing.T) {
	w := newWorkspace(t)
	page := sim.File{Name: "login.html", Type: "text/html", Data: []byte("<!DOCTYPE html><title>Sign in</title>")}
	f := w.attach(page, nil)
	w.wantDownload(f, page, 0)
	w.Withhold("files:read")
	if _, err := w.download(f); !errors.Is(err, errSignIn) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadFailures(t *testing.T) {
	endless := func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprint(w, strings.Repeat("a", sizeLimit))
		}
	}
	for name, tc := range map[string]struct {
		reply http.HandlerFunc
		want  chat.Failure
		cause error
	}{
		"sign-in":   {replyWith("<html>Sign in</html>"), chat.Refused, errSignIn},
		"endless":   {endless, chat.Refused, chat.ErrTooLarge},
		"one over":  {replyWith(strings.Repeat("a", sizeLimit+1)), chat.Refused, chat.ErrTooLarge},
		"forbidden": {reply: status(403), want: chat.Refused}, "deleted": {reply: status(404), want: chat.Refused},
		"limit": {reply: status(429), want: chat.Later}, "outage": {reply: status(503), want: chat.Later},
		"cut": {reply: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, want: chat.Later},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Handle(slacksim.Downloads, tc.reply)
			_, err := w.download(w.attach(notes(), nil))
			if wantFailure(t, err, tc.want); tc.cause != nil && !errors.Is(err, tc.cause) || strings.Contains(err.Error(), "/files/") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSomeFilesAreRefusedUnread(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was asked") }))
	t.Cleanup(other.Close)
	for want, file := range map[error]object{
		chat.ErrTooLarge: {"id": "F1", "size": sizeLimit + 1},
		errExternal:      {"id": "F1", "is_external": true, "url_private": other.URL},
		errNotSlacks:     {"id": "F1", "url_private": other.URL},
	} {
		t.Run(want.Error(), func(t *testing.T) {
			w := newWorkspace(t)
			_, err := w.download(w.attach(notes(), object{"files": []object{file}}))
			if wantFailure(t, err, chat.Refused); !errors.Is(err, want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	w := newWorkspace(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello", r.Header.Get("Authorization"))
	}))
	defer other.Close()
	w.Handle(slacksim.Downloads, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
	w.wantDownload(w.attach(notes(), nil), notes(), 0)
}

func TestWhereTheTokenMayGo(t *testing.T) {
	for address, want := range map[string]bool{
		"https://files.slack.com/a": true, "https://FILES.slack-gov.com/a": true, "http://proxy.example:81/a": true,
		"http://files.slack.com/a": false, "https://notslack.com/a": false, "https://slack.com.example/a": false,
		"https://slack.com@other.example/a": false, "http://proxy.example:82/a": false, "": false,
	} {
		if link, err := url.Parse(address); err != nil || mayHaveToken(link, "http://proxy.example:81/api/") != want {
			t.Errorf("%q: want %t (%v)", address, want, err)
		}
	}
}
