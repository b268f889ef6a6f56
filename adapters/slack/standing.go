package slack

import (
	"context"

	"bobbin/internal/chat"
)

// Standing implements chat.Platform. It is the same in every thread.
func (a *Adapter) Standing(ctx context.Context, _ chat.Thread, person chat.Person) (chat.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	guest, err := a.isGuest(ctx, person)
	if err != nil {
		return chat.Standing{}, later(err)
	}
	groups, err := a.groupsOf(ctx, person.ID)
	if err != nil {
		return chat.Standing{}, later(err)
	}
	return chat.Standing{Guest: guest, Groups: groups}, nil
}

func (a *Adapter) isGuest(ctx context.Context, person chat.Person) (bool, error) {
	self, err := a.self(ctx)
	if err != nil {
		return false, err
	}
	p, err := a.profile(ctx, person.ID, true)
	if err != nil {
		return false, err
	}
	// An event names only a team, so the profile alone can tell a sister workspace from a stranger's.
	ours := p.team == self.team && !person.Elsewhere || self.enterprise != "" && p.enterprise == self.enterprise
	return !p.full || !ours, nil
}

// isForeign tells whether an event has named another team than the bot's.
func (me identity) isForeign(team string) bool { return team != "" && team != me.team }

// recognise keeps someone whom one event has placed elsewhere there, since not every event names a team.
func (a *Adapter) recognise(p chat.Person) chat.Person {
	if p.Elsewhere {
		a.elsewhere.Put(p.ID, struct{}{})
	} else {
		_, p.Elsewhere = a.elsewhere.Get(p.ID)
	}
	return p
}
