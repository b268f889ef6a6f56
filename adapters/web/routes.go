package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"bobbin/internal/chat"
)

const (
	maxBody   = 256 << 10
	maxButton = 200 // bytes of its action and value
	nameRule  = `1 to 64 letters, digits, "-", "_" and "."`
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// channel is one caller's way in. It reaches no thread of another channel.
type channel struct {
	*Platform
	name    string
	caller  chat.Person
	answers Answers
}

// Console returns the operator's routes. They have no guard of their own: mount them behind a login.
func (p *Platform) Console(answers Answers) http.Handler {
	return channel{p, ConsoleChannel, chat.Operator(), answers}.routes()
}

// API returns the routes for whoever has a token, who is held to the same rules as anyone in a chat.
func (p *Platform) API(token string, answers Answers) http.Handler {
	routes := channel{p, APIChannel, chat.Person{ID: "api", Name: "API"}, answers}.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !Bears(r, token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeJSON(w, errToken.Status, errToken)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// Bears tells whether a request has a bearer token. None has the empty one.
func Bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token)) // so that not even its length shows in the time taken
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}

func (c channel) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /threads/{thread}/messages", c.route((*exchange).message))
	mux.Handle("POST /threads/{thread}/press", c.route((*exchange).press))
	mux.Handle("POST /threads/{thread}/stop", c.route((*exchange).stop))
	mux.Handle("GET /threads/{thread}/events", c.route((*exchange).events))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, errRoute.Status, errRoute) })
	return mux
}

// exchange is one request to a thread.
type exchange struct {
	channel
	*client
	out     *output
	body    []byte
	running chat.Outlook // as of when the request came
}

func (c channel) route(handle func(*exchange, context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		x := &exchange{channel: c, out: &output{w: w, streams: wantsEvents(r)}}
		err := x.open(w, r)
		if err == nil {
			defer x.leave()
			err = handle(x, r.Context())
		}
		if err != nil {
			x.out.fail(err)
		}
	}
}

// open reads the request and joins its thread.
func (x *exchange) open(w http.ResponseWriter, r *http.Request) (err error) {
	name := r.PathValue("thread")
	if !validName.MatchString(name) {
		return badRequest("a thread's name is %s", nameRule)
	}
	x.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooLarge
	} else if err != nil {
		return badRequest("the body did not arrive whole: send it again")
	}
	if err := x.awaitStart(r.Context()); err != nil {
		return err
	}
	x.client, x.running, err = x.Platform.hub.join(Thread(x.name, name))
	return err
}

func (x *exchange) decode(into any, example string) error {
	decoder := json.NewDecoder(bytes.NewReader(x.body))
	decoder.DisallowUnknownFields()
	if !json.Valid(x.body) || decoder.Decode(into) != nil {
		return badRequest("the body must be JSON with no other fields than these, which are strings: %s", example)
	}
	return nil
}

func (x *exchange) message(ctx context.Context) error {
	var m struct{ Text, ID string }
	if err := x.decode(&m, `{"text": "What is 6 times 7?", "id": "optional"}`); err != nil {
		return err
	}
	if m.Text = strings.TrimSpace(m.Text); m.Text == "" {
		return badRequest(`"text" is empty: put the message there`)
	}
	if m.ID = cmp.Or(m.ID, rand.Text()); !validName.MatchString(m.ID) {
		return badRequest("an id is %s", nameRule)
	}
	e := x.event(chat.Said, m.ID)
	e.Text = m.Text
	return x.ask(ctx, e, wait{name: m.ID, id: e.ID, question: true})
}

func (x *exchange) stop(ctx context.Context) error {
	e := x.event(chat.Said, rand.Text())
	e.Text = string(chat.Stop)
	return x.ask(ctx, e, wait{id: e.ID})
}

// press waits for the turn that an approval lets go on, or else for the reply to the press itself.
func (x *exchange) press(ctx context.Context) error {
	e := x.event(chat.Pressed, rand.Text())
	if err := x.decode(&e.Button, `{"action": "approve", "value": "as on the button"}`); err != nil {
		return err
	}
	b := e.Button
	if b.Action == "" || len(b.Label+b.Action+b.Value) > maxButton || strings.Count(b.Value, "/") > 1 { // a path could name another thread
		return badRequest("that is no button: copy the action and the value of one from a reply")
	}
	receipt, err := x.answers.Receipt(ctx, x.thread, "")
	if err != nil {
		return err
	}
	switch i := slices.IndexFunc(receipt.Requests, func(m chat.Message) bool { return m.Key == b.Value }); {
	case decides(b) && i >= 0:
		return x.ask(ctx, e, wait{id: receipt.Requests[i].Question.ID})
	case decides(b):
		return errDecided
	case i >= 0:
		return badRequest("the action on a request for approval is %q or %q", chat.ApproveAction, chat.DenyAction)
	}
	return x.ask(ctx, e, wait{id: e.ID, turn: x.thread.ID}) // after an erasure, the thread is all that there is to reply to
}

// event returns an event of the caller's. Its ID is unique on the platform, as the journal needs.
func (x *exchange) event(kind chat.EventKind, name string) chat.Event {
	id := chat.MessageID(x.name + ":" + string(x.thread.ID) + ":" + name)
	return chat.Event{Kind: kind, Thread: x.thread, ID: id, Author: x.caller, Time: time.Now(), Addressed: true}
}
