package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"bobbin/internal/chat"
)

// The kinds of reply, beside a chat.Answer and a chat.Notice.
const (
	approval chat.MessageKind = "approval"
	none     chat.MessageKind = "none"
	pending  chat.MessageKind = "pending"
)

type reply struct {
	Kind    chat.MessageKind `json:"kind"`
	ID      string           `json:"id,omitempty"` // that of the caller's message
	Turn    chat.MessageID   `json:"turn,omitempty"`
	Message chat.MessageID   `json:"message,omitempty"`
	Text    string           `json:"text,omitempty"`
	Literal bool             `json:"literal,omitempty"`
	Buttons []chat.Button    `json:"buttons,omitempty"`
	Steps   []chat.Step      `json:"steps,omitempty"`
}

type draft struct {
	Turn  chat.MessageID `json:"turn"`
	Text  string         `json:"text"`
	Reset bool           `json:"reset,omitempty"`
}

type closed struct {
	Message chat.MessageID `json:"message"`
	Text    string         `json:"text"`
}

func decides(b chat.Button) bool {
	return b.Action == chat.ApproveAction || b.Action == chat.DenyAction
}

func replyOf(m chat.Message) reply {
	r := reply{Kind: m.Kind, Turn: m.Question.ID, Message: chat.MessageID(m.Key), Text: m.Text, Literal: m.Literal}
	for _, b := range m.Buttons {
		if decides(b) {
			r.Kind, b.Value = approval, path.Base(b.Value) // the rest names a thread, which only the route may do
		}
		r.Buttons = append(r.Buttons, b)
	}
	return r
}

// problem is an error for the caller, with its fix.
type problem struct {
	Text   string `json:"error"`
	Status int    `json:"status"`
}

func (p problem) Error() string { return p.Text }

func badRequest(format string, args ...any) error {
	return problem{fmt.Sprintf(format, args...), http.StatusBadRequest}
}

var (
	errToken      = problem{`send the API's token as "Authorization: Bearer TOKEN"`, http.StatusUnauthorized}
	errForbidden  = problem{"the API may not ask: see allow, deny and channels under [access] in the bot's config", http.StatusForbidden}
	errRoute      = problem{"no such route: POST to threads/NAME/messages, press or stop, or GET threads/NAME/events", http.StatusNotFound}
	errDecided    = problem{"that request is no longer open: send its message again, with the same id, for the outcome", http.StatusConflict}
	errTooLarge   = problem{fmt.Sprintf("the body is over %d bytes: shorten the text", maxBody), http.StatusRequestEntityTooLarge}
	errLimit      = problem{"over a rate, a daily budget or the length of the queue: wait, then send it with a new id, or raise [limits]", http.StatusTooManyRequests}
	errCrowded    = problem{fmt.Sprintf("%d requests are open already: close some", maxClients), http.StatusTooManyRequests}
	errBehind     = problem{"this stream was read too slowly and has lost events: connect again", http.StatusServiceUnavailable}
	errNotRunning = problem{"the bot is starting or stopping: try again shortly, with the same id", http.StatusServiceUnavailable}
	errStore      = problem{"the bot's store failed: check its disk, and try again with the same id", http.StatusServiceUnavailable}
)

// problemOf keeps the store's own errors, which may name paths, from the caller.
func problemOf(err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	return errStore
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

func wantsEvents(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}
