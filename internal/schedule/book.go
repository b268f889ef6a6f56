package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/facts"
	"bobbin/memory"
	"bobbin/tools"
)

const maxFailures = 3

// Why Cancel changed nothing.
var (
	ErrNoJob    = errors.New("no such job is here")
	ErrNotYours = errors.New("the job is someone else's")
)

// Book keeps the jobs of every place and fires them. The store alone holds them, so several
// processes may each have a book. It is safe for concurrent use.
type Book struct {
	values memory.Values
	cfg    config.Schedules
	zone   string
	log    *slog.Logger
	now    func() time.Time // the wall clock, which may jump
	agenda *agenda
}

// New returns a book. zone is that of people whose platform gives none.
func New(values memory.Values, cfg config.Schedules, zone string, log *slog.Logger) *Book {
	return &Book{values, cfg, zone, log, time.Now, newAgenda()}
}

// List returns the jobs of a thread's place, the one that is due soonest first.
func (b *Book) List(ctx context.Context, t chat.Thread, s chat.Standing) ([]Job, error) {
	all, err := All(ctx, b.values)
	place := facts.Place(t, s)
	return slices.DeleteFunc(all, func(j Job) bool { return !j.in(t, place) }), err
}

// Cancel removes a job of a thread's place, for its creator or an admin. A job of the config is
// nobody's to cancel, since the next start would bring it back.
func (b *Book) Cancel(ctx context.Context, id string, t chat.Thread, by tools.User) (cancelled Job, _ error) {
	err := update(ctx, b.values, jobKey(id), func(r *record) error {
		job := r.find(id)
		switch {
		case job == nil || !job.in(t, facts.Place(t, by.Standing)):
			return ErrNoJob
		case job.Configured() || !by.Admin && job.Who() != t.Who(by.ID):
			return ErrNotYours
		}
		cancelled = *job
		r.remove(cancelled)
		return nil
	})
	if err != nil {
		return Job{}, err
	}
	return cancelled, nil
}

// Drop removes a job, whoever's it is. One that is gone is no error.
func (b *Book) Drop(ctx context.Context, id string) error {
	return update(ctx, b.values, jobKey(id), func(r *record) error {
		if job := r.find(id); job != nil {
			r.remove(*job)
		}
		return nil
	})
}

// Report takes the outcome of an occurrence, and tells whether that paused the job, as the third
// failure in a row does. A job that is gone is no error.
func (b *Book) Report(ctx context.Context, id string, ok bool) (paused bool, err error) {
	err = update(ctx, b.values, jobKey(id), func(r *record) error {
		paused = false
		switch job := r.find(id); {
		case job == nil || job.Paused:
		case ok:
			job.Failures = 0
		default:
			job.Failures++
			job.Paused = job.Failures >= maxFailures
			paused = job.Paused
		}
		return nil
	})
	return paused && err == nil, err
}

// Active tells whether a recurring job still exists and is not paused.
func (b *Book) Active(ctx context.Context, id string) (bool, error) {
	r, err := read(ctx, b.values, jobKey(id))
	job := r.find(id)
	return job != nil && !job.Paused, err
}

// adopt makes the stored jobs of the config those that it has now. One that is new, changed or
// paused starts from the present.
func (b *Book) adopt(ctx context.Context) error {
	var removed []Job
	err := update(ctx, b.values, ownerKey(Operator), func(r *record) error {
		var jobs []Job
		for _, name := range slices.Sorted(maps.Keys(b.cfg.Jobs)) {
			c := b.cfg.Jobs[name]
			job := Job{
				ID:      newID(Operator, name, c.Platform, c.Channel, c.Cron, c.TimeZone, c.Prompt),
				Thread:  chat.Thread{Platform: c.Platform, Channel: c.Channel},
				Creator: chat.Person{ID: Operator, Name: name},
				Text:    c.Prompt, Cron: c.Cron, Zone: c.TimeZone,
			}
			spec, err := job.spec()
			if err != nil {
				return fmt.Errorf("schedules.jobs.%s: %w", name, err)
			}
			job.Next = spec.Next(b.now())
			if old := r.find(job.ID); old != nil && !old.Paused {
				job = *old
			}
			jobs = append(jobs, job)
		}
		removed, r.Jobs = r.Jobs, jobs
		removed = slices.DeleteFunc(removed, func(old Job) bool { return r.find(old.ID) != nil })
		return nil
	})
	if err != nil {
		return err
	}
	for _, job := range removed {
		_, changed := b.cfg.Jobs[job.Creator.Name]
		b.log.Warn("removed a scheduled job that this config lacks or has changed", "job", job.Creator.Name, "replaced", changed)
	}
	return nil
}
