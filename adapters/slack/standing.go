package slack

import (
	"context"

	"bobbin/internal/chat"
)

// Standing implements chat.Platform. It is the same in every thread.
func (a *Adapter) Standing(ctx context.Context, _ chat.Thread, person string) (chat.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	guest, err := a.isGuest(ctx, person)
	if err != nil {
		return chat.Standing{}, later(err)
	}
	groups, err := a.groupsOf(ctx, person)
	if err != nil {
		return chat.Standing{}, later(err)
	}
	return chat.Standing{Guest: guest, Groups: groups}, nil
}

func (a *Adapter) isGuest(ctx context.Context, person string) (bool, error) {
	self, err := a.self(ctx)
	if err != nil {
		return false, err
	}
	p, err := a.profile(ctx, person, true)
	if err != nil {
		return false, err
	}
	// An event names only a team, so the profile alone can tell a sister workspace from a stranger's.
	_, elsewhere := a.elsewhere.Get(person)
	ours := p.team == self.team && !elsewhere || self.enterprise != "" && p.enterprise == self.enterprise
	return !p.full || !ours, nil
}

// noteTeam remembers a person whom an event places in another team than the bot's.
func (a *Adapter) noteTeam(self identity, person, team string) {
	if team != "" && team != self.team {
		a.elsewhere.Put(person, struct{}{})
	}
}
