package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"bobbin/internal/chat"
)

const (
	writePatience = 30 * time.Second      // for a client that has stopped reading
	keepAlive     = 15 * time.Second      // the longest silence, which proxies would take for death
	draftGap      = 30 * time.Millisecond // between two pieces of a draft
)

// output is one response: a stream of events, or else only its last, as JSON. A write that fails
// ends the request's context, so none reports an error.
type output struct {
	w       http.ResponseWriter
	streams bool
	begun   bool
	wrote   time.Time
	shown   chat.Outlook
}

// extend gives the next write its own deadline, in place of any that the server sets for a whole response.
func (o *output) extend() {
	o.wrote = time.Now()
	_ = http.NewResponseController(o.w).SetWriteDeadline(o.wrote.Add(writePatience))
}

func (o *output) write(text string) {
	if !o.streams {
		return
	}
	if !o.begun {
		o.w.Header().Set("Content-Type", "text/event-stream")
		o.w.Header().Set("X-Accel-Buffering", "no")
		o.begun = true
	}
	o.extend()
	fmt.Fprint(o.w, text)
	_ = http.NewResponseController(o.w).Flush()
}

func (o *output) event(name string, data any) {
	if o.streams {
		line, _ := json.Marshal(data) // ours hold nothing that JSON cannot
		o.write("event: " + name + "\ndata: " + string(line) + "\n\n")
	}
}

// breathe writes a comment if the stream has been silent for long, or has not begun.
func (o *output) breathe() {
	if time.Since(o.wrote) >= keepAlive {
		o.write(":\n\n")
	}
}

// show sends how an outlook differs from the one before, so that a draft costs its own length.
func (o *output) show(next chat.Outlook) {
	last := o.shown
	if o.shown = next; !sameSteps(last, next) {
		o.event("steps", chat.Outlook{Turn: next.Turn, Steps: next.Steps, Notes: next.Notes})
	}
	if last.Turn != next.Turn {
		last.Draft = ""
	}
	if added, grew := strings.CutPrefix(next.Draft, last.Draft); added != "" || !grew {
		o.event("draft", draft{Turn: next.Turn, Text: added, Reset: !grew || last.Draft == ""})
	}
}

// finish ends the response with a reply.
func (o *output) finish(r reply) {
	if o.streams {
		o.event("reply", r)
		return
	}
	status := http.StatusOK
	if r.Kind == pending {
		status = http.StatusAccepted
	}
	o.extend()
	writeJSON(o.w, status, r)
}

// fail ends the response with an error.
func (o *output) fail(err error) {
	p := problemOf(err)
	if o.begun {
		o.event("error", p)
		return
	}
	o.extend()
	writeJSON(o.w, p.Status, p)
}
