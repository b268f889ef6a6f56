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
	recurring.Writes, recurring.Approvers, recurring.Check = true, access.List{access.Asker}, tools.Typed(b.check)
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
	var unfit error
	job.Next, unfit = args.due(b.now().In(zone))
	return b.set(ctx, job, unfit)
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

func (b *Book) schedule(ctx context.Context, call tools.Call, args scheduleArguments) (tools.Result, error) {
	job, unfit := b.recurring(call, args)
	return b.set(ctx, job, unfit)
}

// check is schedule on a copy of the record, so that nobody approves a job that is then refused.
func (b *Book) check(ctx context.Context, call tools.Call, args scheduleArguments) (tools.Result, error) {
	job, unfit := b.recurring(call, args)
	r, err := read(ctx, b.values, jobKey(job.ID))
	if err == nil {
		_, err = b.enter(&r, job, unfit)
	}
	return notSet(err)
}

// recurring returns the job that a call asks for, and any reason why its times will not do. The turn
// is left out of its id, so that to ask for a job again resumes it and makes no second.
func (b *Book) recurring(call tools.Call, args scheduleArguments) (_ Job, unfit error) {
	job, zone := b.draft(call, args.Text)
	if !call.Asker.Private && !call.Asker.ThreadsOnly {
		job.Thread.ID = ""
	}
	job.Cron = strings.Join(strings.Fields(args.Cron), " ")
	job.ID = newID(job.Who(), job.Thread.Key(), job.Text, job.Cron, job.Zone)
	spec, err := cron.Parse(job.Cron, zone)
	if err != nil {
		return job, refuse("cron is minute, hour, day of month, month and day of week, such as 0 9 * * 1-5, but %w", err)
	}
	if gap, least := spec.Shortest(), b.cfg.MinInterval.Duration; gap < least {
		return job, refuse("runs must be at least %s apart, and some of these are %s apart", phrase.Length(least), phrase.Length(gap))
	}
	job.Next = spec.Next(b.now())
	return job, nil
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
		Creator: chat.Person{ID: call.Asker.ID, Name: call.Asker.Name, Elsewhere: call.Asker.Elsewhere, Operator: call.Asker.Operator},
		Text:    strings.TrimSpace(text), Zone: zone.String(),
	}, zone
}

// enter adds a job to its creator's record, and returns when it next runs: never, for a reminder that
// is spent. A job that is already there stays as it is, even if its time has become unfit since.
func (b *Book) enter(r *record, job Job, unfit error) (next time.Time, _ error) {
	switch old, n := r.find(job.ID), utf8.RuneCountInString(job.Text); {
	case slices.Contains(r.Spent, job.ID):
		return next, nil
	case old != nil && !old.Paused:
		return old.Next, nil
	case n == 0 || n > maxChars:
		return next, refuse("text has 1 to %d characters, and this has %d", maxChars, n)
	case unfit != nil:
		return next, unfit
	case old != nil:
		*old = job
	case len(r.Jobs) >= b.cfg.PerPerson:
		return next, refuse(`this person has %d jobs, and may have %d; saying "schedules" where they set one lists it, to cancel`, len(r.Jobs), b.cfg.PerPerson)
	default:
		r.Jobs = append(r.Jobs, job)
	}
	return job.Next, nil
}

// notSet makes a failed result of a refusal, and passes any other error on.
func notSet(err error) (tools.Result, error) {
	if why, refused := errors.AsType[refusal](err); refused {
		return tools.Result{Text: fmt.Sprintf("Not set: %v.", why), Failed: true}, nil
	}
	return tools.Result{}, err
}

func (b *Book) set(ctx context.Context, job Job, unfit error) (tools.Result, error) {
	var next time.Time
	err := update(ctx, b.values, jobKey(job.ID), func(r *record) (err error) {
		next, err = b.enter(r, job, unfit)
		return err
	})
	switch {
	case err != nil:
		return notSet(err)
	case next.IsZero():
		return tools.Result{Text: "This reminder was already set, and has since fired or been cancelled."}, nil
	}
	b.agenda.expect(jobKey(job.ID), next)
	when := job.local(next)
	return tools.Result{
		Text: "Set. It next runs on " + when + `. Saying "schedules" lists jobs, to cancel.`,
		// With its text, so that nothing is set unseen.
		Credit: "⏰ " + when + ": `" + strings.Join(strings.Fields(strings.ReplaceAll(job.Text, "`", "'")), " ") + "`",
	}, nil
}
