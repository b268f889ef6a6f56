package agent

import (
	"context"
	"errors"
	"slices"

	"bobbin/internal/chat"
	"bobbin/internal/phrase"
	"bobbin/internal/schedule"
	"bobbin/memory"
)

const (
	cancelAction = "cancel"
	// jobsListed bounds the messages of one listing, since each job's button needs its own.
	jobsListed = 25
)

// fire puts an occurrence of a job in the inbox, where it is a question like any other.
func (a *Agent) fire(ctx context.Context, e chat.Event) error {
	_, err := a.Store.Enqueue(ctx, []memory.Input{{Kind: memory.Question, Event: e}})
	return err
}

// isObsolete tells whether a waiting occurrence has been overtaken by a later one, or its job has
// stopped. A job stops here if its creator has left its channel, and so can neither see nor cancel it.
func (s *session) isObsolete(ctx context.Context, in memory.Input) (bool, error) {
	job := in.Event.Job
	if job.ID == "" {
		return false, nil
	}
	if job.Recurring {
		active, err := s.Schedules.Active(ctx, job.ID)
		if !active || slices.ContainsFunc(s.inputs, func(w memory.Input) bool { return w.Seq > in.Seq && w.Event.Job == job }) {
			return true, err
		}
	}
	if left, err := s.hasLeft(ctx, in.Event.Author); !left {
		return false, err
	}
	s.log.Info("cancelled a job whose creator has left its channel", "job", job.ID, "person", in.Event.Author.ID)
	return true, s.Schedules.Drop(ctx, job.ID)
}

// hasLeft tells whether a job's creator is known to have lost the thread's channel. If the platform
// may be able to say later, it holds the inputs.
func (s *session) hasLeft(ctx context.Context, creator chat.Person) (bool, error) {
	if s.lease.Thread.Direct || creator.ID == schedule.Operator {
		return false, nil
	}
	present, err := s.platform.InChannel(ctx, s.lease.Thread, creator.ID)
	if err != nil {
		return false, s.lookUpLater(ctx, creator, err, &s.held)
	}
	return !present, nil
}

// remindAnyway gives a reminder that the model could not answer to its owner as it stands.
func (s *session) remindAnyway(job chat.Job, occurrence chat.MessageID, owner chat.Person, q chat.Question) {
	if job.ID != "" && !job.Recurring {
		s.post(memory.Post{Cites: []string{s.lease.Thread.Who(owner.ID)}}, []chat.Message{{
			Key: string(occurrence) + "-plain", Kind: chat.Notice, Text: "⏰ " + q.Topic, Literal: true, Ping: []string{"user:" + owner.ID},
		}})
	}
}

// reportJob tells the scheduler how an occurrence went, and says so if that has paused its job.
func (s *session) reportJob(job chat.Job, occurrence chat.MessageID, ok bool) {
	if !job.Recurring {
		return
	}
	paused, err := s.Schedules.Report(s.lease.Context, job.ID, ok)
	if err != nil {
		s.log.Warn("could not record how a job went", "job", job.ID, "error", err)
	} else if paused {
		s.log.Warn("paused a job that keeps failing", "job", job.ID)
		s.say(occurrence+"-paused", chat.Question{}, phrase.JobPaused.For(""))
	}
}

// trackJob reports an occurrence once its answer has been posted or given up: one that nobody can
// read has failed too.
func (s *session) trackJob(tried memory.Post, posted bool) {
	if tried.Job.ID != "" && !slices.ContainsFunc(s.state.Outbox.Posts, func(p memory.Post) bool { return p.Job == tried.Job }) {
		s.reportJob(tried.Job, chat.MessageID(tried.Key), posted)
	}
}

// listJobs answers the command "schedules".
func (s *session) listJobs(ctx context.Context, e chat.Event, by rights) error {
	if ok, err := s.heed(ctx, e, by); !ok {
		return err
	}
	jobs, err := s.Schedules.List(ctx, s.lease.Thread, by.Standing)
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		s.say(e.ID, questionOf(e), phrase.NoJobs.For(e.Text))
	}
	own := func(job schedule.Job) bool { return job.Creator.ID == by.ID }
	jobs = slices.Concat(slices.DeleteFunc(slices.Clone(jobs), func(j schedule.Job) bool { return !own(j) }), slices.DeleteFunc(jobs, own))
	for i, job := range jobs[:min(len(jobs), jobsListed)] {
		m := chat.Message{Key: string(e.ID) + "-" + job.ID, Kind: chat.Notice, Text: nameOf(job.Creator) + ":", Question: questionOf(e), More: i < len(jobs)-1}
		if !job.Configured() { // which the config alone can cancel
			m.Buttons = []chat.Button{{Label: "Cancel", Action: cancelAction, Value: job.ID}}
		}
		s.post(memory.Post{Cites: []string{job.Who()}}, s.speaker.List(m, "job.txt", []string{job.Describe()}))
	}
	if len(jobs) > jobsListed {
		s.say(e.ID, questionOf(e), phrase.MoreJobs.For(e.Text))
	}
	return nil
}

// cancelJob acts on the button of a listed job.
func (s *session) cancelJob(ctx context.Context, e chat.Event, by rights) error {
	job, err := s.Schedules.Cancel(ctx, e.Button.Value, s.lease.Thread, by.User)
	notice := phrase.JobCancelled
	switch {
	case errors.Is(err, schedule.ErrNoJob):
		notice = phrase.JobGone
	case errors.Is(err, schedule.ErrNotYours):
		notice = phrase.JobNotYours
	case err != nil:
		return err
	}
	ok, err := s.count(ctx, e, "commands", commandsPerMinute)
	if ok {
		s.say(e.ID, chat.Question{ID: s.lease.Thread.ID}, notice.For(job.Text))
	}
	return err
}
