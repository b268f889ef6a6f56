// Package schedule keeps reminders and recurring jobs, and puts each occurrence into the inbox
// as a question of the job's creator.
package schedule

import (
	"fmt"
	"strings"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
	"bobbin/internal/schedule/cron"
)

// Operator is the Person.ID of the creator of the config's jobs. Lists of people have it as "user:schedule".
const Operator = "schedule"

const (
	maxChars  = 500 // of a text from chat
	lateAfter = 5 * time.Minute
)

// Job is a question that is asked later, once or again and again. Its tags are part of the store's format.
type Job struct {
	ID string `json:"id"`
	// Thread is where it is asked. A job of the config has only a platform and a channel.
	Thread   chat.Thread `json:"thread"`
	Place    string      `json:"place,omitempty"` // as facts.Place has it; empty for a job of the config
	Creator  chat.Person `json:"creator"`
	Text     string      `json:"text"`
	Cron     string      `json:"cron,omitempty"` // empty for a reminder
	Zone     string      `json:"zone"`
	Next     time.Time   `json:"next"`               // its first occurrence that is not known to be in the inbox
	Failures int         `json:"failures,omitempty"` // in a row
	Paused   bool        `json:"paused,omitempty"`
}

// Configured tells whether the job stands in the config, and so cannot be cancelled from chat.
func (j Job) Configured() bool { return j.Creator.ID == Operator }

// Who names the creator as chat.Thread.Who does.
func (j Job) Who() string { return j.Thread.Who(j.Creator.ID) }

// Describe returns one line of plain text, not Markdown: what the job asks, and when.
func (j Job) Describe() string {
	text := markdown.Head(strings.Join(strings.Fields(j.Text), " "), maxChars)
	switch {
	case j.Cron == "":
		return fmt.Sprintf("%s · once, on %s", text, j.local(j.Next))
	case j.Paused:
		return fmt.Sprintf("%s · cron %s (%s) · paused after %d failures", text, j.Cron, j.Zone, maxFailures)
	}
	return fmt.Sprintf("%s · cron %s · next on %s", text, j.Cron, j.local(j.Next))
}

// local writes a time in the job's zone, and names the zone.
func (j Job) local(t time.Time) string {
	zone, err := cron.Zone(j.Zone)
	if err != nil {
		zone = time.UTC
	}
	return fmt.Sprintf("%s (%s)", t.In(zone).Format("Monday 2006-01-02 15:04"), zone)
}

// in tells whether the job belongs to a thread's place.
func (j Job) in(t chat.Thread, place string) bool {
	if j.Configured() {
		return place == t.Place() && j.Thread.Platform == t.Platform && j.Thread.Channel == t.Channel
	}
	return j.Place == place
}

func (j Job) spec() (cron.Spec, error) {
	zone, err := cron.Zone(j.Zone)
	if err != nil {
		return cron.Spec{}, err
	}
	return cron.Parse(j.Cron, zone)
}

// around returns a due job's latest occurrence and the one after it, which a reminder does not have.
func (j Job) around(now time.Time) (due, next time.Time, _ error) {
	if j.Cron == "" {
		return j.Next, time.Time{}, nil
	}
	spec, err := j.spec()
	if err != nil {
		return due, next, err
	}
	if due = spec.Latest(now); due.Before(j.Next) { // the zone's rules have changed since Next was stored
		due = j.Next
	}
	return due, spec.Next(now), nil
}

// occurrence has the same id whoever makes it and whenever, so the inbox keeps one.
func (j Job) occurrence(due, now time.Time) chat.Event {
	lead := "A reminder that I set earlier is due now. Remind me of it, or do it if it is a task for you"
	if j.Cron != "" {
		lead = "A recurring job is due now. Do it once and post the result"
	}
	lead += ", in the language of its text. There is nothing to schedule."
	if now.Sub(due) > lateAfter {
		lead += " Say that it is late: it was due on " + j.local(due) + "."
	}
	author := j.Creator
	author.Zone = j.Zone
	return chat.Event{
		Kind: chat.Said, Addressed: true, Thread: j.Thread, Author: author, Time: now,
		ID:   chat.MessageID(fmt.Sprintf("job-%s-%d", j.ID, due.Unix())),
		Text: "[" + lead + "]\n" + j.Text,
		Job:  chat.Job{ID: j.ID, Recurring: j.Cron != ""},
	}
}

// TextOf returns the job's own text in an occurrence, without what the model is told of it.
func TextOf(occurrence chat.Event) string {
	_, text, _ := strings.Cut(occurrence.Text, "]\n")
	return markdown.Head(text, maxChars)
}
