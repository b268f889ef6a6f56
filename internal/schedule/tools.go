package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/facts"
	"bobbin/internal/phrase"
	"bobbin/internal/schedule/cron"
	"bobbin/tools"
)

const (
	maxDaysAhead = 366 // of a reminder
	localTime    = "2006-01-02 15:04"
)

// refusal is why a call set nothing, and what the model can do about it.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

type remindArguments struct {
	Text string `json:"text"`
	In   string `json:"in,omitempty" jsonschema:"delay, as 2h30m"`
	At   string `json:"at,omitempty" jsonschema:"or asker's local YYYY-MM-DD HH:MM"`
}

type scheduleArguments struct {
	Text string `json:"text" jsonschema:"what to do each time"`
	Cron string `json:"cron" jsonschema:"5 fields, asker's local time"`
}

// Tools returns remind and schedule, or none if people may have no jobs. Each is safe to repeat.
func (b *Book) Tools() []tools.Tool {
	if b.cfg.PerPerson == 0 {
		return nil
	}
	recurring := tools.Define("schedule", "Set a recurring job.", b.schedule)
	recurring.Writes, recurring.Approvers = true, access.List{access.Asker}
	all := []tools.Tool{tools.Define("remind", "Set a one-off reminder or task.", b.remind), recurring}
	for i := range all {
		all[i].Parrots = true
		all[i].May = func(u tools.User, _ string) bool { return !u.Scheduled } // or a job could plant its successor
	}
	return all
}

func (b *Book) remind(ctx context.Context, call tools.Call, args remindArguments) (tools.Result, error) {
	job, zone := b.draft(call, args.Text)
	job.ID = newID(job.Who(), job.Thread.Key(), string(call.Turn), job.Text, args.In, args.At)
	return b.set(ctx, job, func() (time.Time, error) { return args.due(b.now().In(zone)) })
}

// due returns the time that the arguments name, in the zone of now.
func (a remindArguments) due(now time.Time) (due time.Time, err error) {
	switch {
	case (a.In == "") == (a.At == ""):
		return due, refuse("give either in or at")
	case a.In != "":
		delay, err := time.ParseDuration(strings.ReplaceAll(a.In, " ", ""))
		if err != nil {
			return due, refuse("in takes hours, minutes and seconds, such as 90m or 48h")
		}
		due = now.Add(delay)
	default:
		if due, err = parseLocal(a.At, now.Location()); err != nil {
			return due, refuse("at takes a local date and time with no zone, such as %s", now.Format(localTime))
		}
	}
	switch {
	case !due.After(now):
		return due, refuse("that time has passed; it is now %s in %s", now.Format(localTime), now.Location())
	case due.After(now.AddDate(0, 0, maxDaysAhead)):
		return due, refuse("a reminder is at most %d days ahead; it is now %s", maxDaysAhead, now.Format(localTime))
	}
	return due.UTC().Round(time.Second), nil
}

// parseLocal takes ISO 8601's T and seconds too, which models write out of habit.
func parseLocal(text string, zone *time.Location) (time.Time, error) {
	if text = strings.Replace(strings.TrimSpace(text), "T", " ", 1); strings.Count(text, ":") == 1 {
		text += ":00"
	}
	asked, err := time.Parse(time.DateTime, text)
	t := time.Date(asked.Year(), asked.Month(), asked.Day(), asked.Hour(), asked.Minute(), asked.Second(), 0, zone)
	// Date may put a time that daylight saving skips before the gap, and a reminder must not be early.
	_, offset := t.Zone()
	early := asked.Sub(t) - time.Duration(offset)*time.Second
	return t.Add(max(0, early)), err
}

// schedule leaves the turn out of the id, so that to ask for a job again resumes it and makes no second.
func (b *Book) schedule(ctx context.Context, call tools.Call, args scheduleArguments) (tools.Result, error) {
	job, zone := b.draft(call, args.Text)
	if !call.Asker.Private && !call.Asker.ThreadsOnly {
		job.Thread.ID = ""
	}
	job.Cron = strings.Join(strings.Fields(args.Cron), " ")
	job.ID = newID(job.Who(), job.Thread.Key(), job.Text, job.Cron, job.Zone)
	return b.set(ctx, job, func() (time.Time, error) {
		spec, err := cron.Parse(job.Cron, zone)
		if err != nil {
			return time.Time{}, refuse("cron is minute, hour, day of month, month and day of week, such as 0 9 * * 1-5, but %w", err)
		}
		if gap, least := spec.Shortest(), b.cfg.MinInterval.Duration; gap < least {
			return time.Time{}, refuse("runs must be at least %s apart, and some of these are %s apart", phrase.Length(least), phrase.Length(gap))
		}
		return spec.Next(b.now()), nil
	})
}

// draft returns what reminders and recurring jobs have in common.
func (b *Book) draft(call tools.Call, text string) (Job, *time.Location) {
	zone := time.UTC
	for _, name := range []string{call.Asker.Zone, b.zone} {
		if known, err := cron.Zone(name); err == nil {
			zone = known
			break
		}
	}
	return Job{
		Thread: call.Thread, Place: facts.Place(call.Thread, call.Asker.Standing),
		Creator: chat.Person{ID: call.Asker.ID, Name: call.Asker.Name, Operator: call.Asker.Operator},
		Text:    strings.TrimSpace(text), Zone: zone.String(),
	}, zone
}

// set stores a job that first runs when first says. A job that is already there stays as it is, even
// if its time has passed since.
func (b *Book) set(ctx context.Context, job Job, first func() (time.Time, error)) (tools.Result, error) {
	next, unfit := first()
	if n := utf8.RuneCountInString(job.Text); n == 0 || n > maxChars {
		unfit = refuse("text has 1 to %d characters, and this has %d", maxChars, n)
	}
	var spent bool
	err := update(ctx, b.values, jobKey(job.ID), func(r *record) error {
		job.Next, spent = next, slices.Contains(r.Spent, job.ID)
		switch old := r.find(job.ID); {
		case spent:
		case old != nil && !old.Paused:
			job.Next = old.Next
		case unfit != nil:
			return unfit
		case old != nil:
			*old = job
		case len(r.Jobs) >= b.cfg.PerPerson:
			return refuse(`this person has %d jobs, and may have %d; saying "schedules" where they set one lists it, to cancel`, len(r.Jobs), b.cfg.PerPerson)
		default:
			r.Jobs = append(r.Jobs, job)
		}
		return nil
	})
	switch why, refused := errors.AsType[refusal](err); {
	case refused:
		return tools.Result{Text: fmt.Sprintf("Not set: %v.", why), Failed: true}, nil
	case err != nil:
		return tools.Result{}, err
	case spent:
		return tools.Result{Text: "This reminder was already set, and has since fired or been cancelled."}, nil
	}
	b.agenda.expect(jobKey(job.ID), job.Next)
	when := job.local(job.Next)
	return tools.Result{
		Text: "Set. It next runs on " + when + `. Saying "schedules" lists jobs, to cancel.`,
		// With its text, so that nothing is set unseen.
		Credit: "⏰ " + when + ": `" + strings.Join(strings.Fields(strings.ReplaceAll(job.Text, "`", "'")), " ") + "`",
	}, nil
}
