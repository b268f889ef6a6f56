package schedule

import (
	"context"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
	"bobbin/memory"
)

const (
	maxSleep    = time.Minute // timers notice neither a clock that is set nor a host that is suspended
	surveyEvery = time.Minute // for the jobs of a node that has gone
	retryAfter  = 30 * time.Second
	maxAtOnce   = 32 // records that are fired together, and so share commits
)

type submitter = func(context.Context, chat.Event) error

// Run fires jobs until ctx ends. submit returns once the event is durably in the inbox, which must
// drop copies: a job moves on only afterwards, so a crash between the two submits it again.
func (b *Book) Run(ctx context.Context, submit func(context.Context, chat.Event) error) {
	b.insist(ctx, b.adopt)
	b.insist(ctx, b.survey)
	surveys := time.NewTicker(surveyEvery)
	defer surveys.Stop()
	for ctx.Err() == nil {
		keys, wait := b.agenda.take(b.now())
		if len(keys) > 0 {
			b.visitAll(ctx, keys, submit)
			continue
		}
		select {
		case <-ctx.Done():
		case <-b.agenda.changed:
		case <-time.After(wait):
		case <-surveys.C:
			if err := b.survey(ctx); err != nil && ctx.Err() == nil { // the agenda holds until the next
				b.log.Error("could not load the scheduled jobs", "error", err)
			}
		}
	}
}

// insist repeats a step until it works or ctx ends.
func (b *Book) insist(ctx context.Context, step func(context.Context) error) {
	for err := step(ctx); err != nil && ctx.Err() == nil; err = step(ctx) {
		b.log.Error("could not load the scheduled jobs", "error", err)
		if pace.Sleep(ctx, retryAfter) != nil {
			return
		}
	}
}

// survey puts every stored job on the agenda.
func (b *Book) survey(ctx context.Context) error {
	stored, err := b.values.Scan(ctx, memory.Span{Prefix: keyPrefix})
	for _, v := range stored {
		r, err := memory.RecordOf[record](v.Text)
		if err != nil {
			b.log.Error("skipped a record of scheduled jobs", "key", v.Key, "error", err)
		}
		for _, job := range r.Jobs {
			if !job.Paused {
				b.agenda.expect(v.Key, job.Next)
			}
		}
	}
	return err
}

func (b *Book) visitAll(ctx context.Context, keys []string, submit submitter) {
	var visits sync.WaitGroup
	for first := range min(len(keys), maxAtOnce) {
		visits.Go(func() {
			for i := first; i < len(keys) && ctx.Err() == nil; i += maxAtOnce {
				b.visit(ctx, keys[i], submit)
			}
		})
	}
	visits.Wait()
}

// visit fires a record's due jobs, and puts it back on the agenda.
func (b *Book) visit(ctx context.Context, key string, submit submitter) {
	retry := func(err error) {
		if err != nil && ctx.Err() == nil {
			b.log.Error("could not fire a scheduled job, and will try again", "key", key, "error", err)
			b.agenda.expect(key, b.now().Add(retryAfter))
		}
	}
	r, err := read(ctx, b.values, key)
	retry(err)
	for _, job := range r.Jobs {
		switch now := b.now(); {
		case job.Paused:
		case job.Next.After(now):
			b.agenda.expect(key, job.Next)
		default:
			retry(b.fire(ctx, job, now, submit))
		}
	}
}

func (b *Book) fire(ctx context.Context, job Job, now time.Time, submit submitter) error {
	due, next, err := job.around(now)
	if err != nil {
		return err
	}
	if err := submit(ctx, job.occurrence(due, now)); err != nil {
		return err
	}
	key := jobKey(job.ID)
	if !next.IsZero() {
		b.agenda.expect(key, next)
	}
	return update(ctx, b.values, key, func(r *record) error {
		switch stored := r.find(job.ID); {
		case stored == nil || stored.Next.After(due): // cancelled, or moved on by another process
		case next.IsZero():
			r.remove(job)
		default:
			stored.Next = next
		}
		return nil
	})
}
