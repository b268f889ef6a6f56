package agent

import (
	"cmp"
	"context"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/journal"
	"bobbin/internal/phrase"
	"bobbin/internal/schedule"
	"bobbin/memory"
	"bobbin/tools"
)

// lookupRetry is how long to wait when a platform cannot say who someone is.
const lookupRetry = 2 * time.Second

// profile is how the bot behaves in some places.
type profile struct {
	config.Profile
	name  string
	model Model
}

func profilesOf(p Parts) (profiles []*profile) {
	add := func(name string, settings config.Profile) {
		settings.Prompt = cmp.Or(settings.Prompt, defaultPrompt)
		if settings.Help {
			settings.Prompt += helpPrompt
		}
		profiles = append(profiles, &profile{settings, name, p.Models[name]})
	}
	for name, settings := range p.Config.Profiles {
		add(name, settings)
	}
	add("", config.Profile{Prompt: p.Config.Agent.Prompt, Model: p.Config.Model, Thinking: p.Config.Agent.Thinking})
	return profiles
}

// profileAt returns the profile that names a thread most closely.
func (a *Agent) profileAt(t chat.Thread, category string) *profile {
	best, closest := a.profiles[len(a.profiles)-1], 0
	for _, p := range a.profiles {
		if fit := p.Channels.Fit(t, category); fit > closest {
			best, closest = p, fit
		}
	}
	return best
}

// rights is what a person may do in this thread at this moment. It is looked up for each step and
// never stored, so a right that is taken away is gone for running turns too.
type rights struct {
	tools.User
	profile *profile
	served  bool // the bot answers in this place
	member  bool // neither denied, nor a guest who has not been let in
	mayAsk  bool
}

// asker returns the rights of a turn's asker. If they cannot be had it puts the turn off, and if
// the asker may no longer ask it ends the turn.
func (s *session) asker(ctx context.Context, turn *memory.Turn) (rights, error) {
	r, err := s.lookUp(ctx, turn.Asker, &turn.Wake)
	if err == nil && !r.mayAsk {
		s.end(turn, journal.Limited, phrase.NotAllowed.For(turn.Questions[0].Topic))
		return r, errInterrupted
	}
	r.Scheduled = turn.Job.ID != ""
	return r, err
}

// author returns the rights of an input's author. If they cannot be had, it holds the inputs.
func (s *session) author(ctx context.Context, in memory.Input) (rights, error) {
	return s.lookUp(ctx, in.Event.Author, &s.held)
}

func (s *session) isHeld() bool { return time.Now().Before(s.held) }

// lookUp never guesses: when it fails with errInterrupted, the rights that it returns are none.
func (s *session) lookUp(ctx context.Context, p chat.Person, retry *time.Time) (rights, error) {
	standing, err := s.platform.Standing(ctx, s.lease.Thread, p)
	if err == nil && p.ID == schedule.Operator { // the config's jobs may run anywhere, as a member of no group
		r := s.rightsOf(chat.Member{Person: p, Standing: chat.Standing{Category: standing.Category}})
		r.served, r.mayAsk = true, true
		return r, nil
	}
	if err == nil {
		return s.rightsOf(chat.Member{Person: p, Standing: standing}), nil
	}
	none := rights{User: tools.User{Member: chat.Member{Person: p}, Only: []string{}}, profile: s.profiles[len(s.profiles)-1]}
	return none, s.lookUpLater(ctx, p, err, retry)
}

// lookUpLater takes a lookup's error. If that may pass, it sets retry and fails with errInterrupted.
func (s *session) lookUpLater(ctx context.Context, p chat.Person, err error, retry *time.Time) error {
	failure := chat.Classify(err)
	if failure.RetryAfter == 0 && ctx.Err() == nil {
		s.log.Warn("could not look up a person's rights", "person", p.ID, "error", err)
	}
	if !chat.Passing(err) {
		return nil
	}
	*retry = time.Now().Add(cmp.Or(failure.RetryAfter, lookupRetry))
	return errInterrupted
}

func (s *session) rightsOf(m chat.Member) rights {
	r := rights{profile: s.profileAt(s.lease.Thread, m.Category)}
	access := s.Config.Access
	r.User = tools.User{Member: m, Only: r.profile.Tools, Docs: r.profile.Docs, Window: r.profile.Model.ContextTokens}
	r.served = m.Operator || len(access.Channels) == 0 || access.Channels.Fit(s.lease.Thread, m.Category) > 0
	r.member = !access.Deny.Names(m) && (!m.Guest || access.Guests.Has(m))
	r.Admin = r.member && access.Admins.Has(m)
	if r.profile.Help {
		r.Help, r.Moderator = r.profile.name, r.member && r.profile.Moderators.Names(m)
	}
	r.mayAsk = r.served && r.member && (r.Admin || r.Moderator || access.Allow.Has(m))
	return r
}
