package slack

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"
)

// groupsLast leaves room, within the minute that Standing promises, for the lookup itself.
const groupsLast = time.Minute - callTimeout

// group is a user group as Slack lists it.
type group struct {
	ID, Handle, Name string
	Disabled         int64    `json:"date_delete"`
	Users            []string // nil if Slack left them out
	Count            *int     `json:"user_count"`
}

// aliases returns what the config may call the group.
func (g group) aliases() []string {
	all := []string{g.ID, strings.ToLower(g.Handle), strings.ToLower(g.Name)}
	return slices.Compact(slices.DeleteFunc(all, func(alias string) bool { return alias == "" }))
}

// directory is the workspace's user groups. It does not change once it is made.
type directory struct {
	groups   []group
	byMember map[string][]string // the aliases of each person's groups
	unlisted []group             // those whose members take a lookup of their own
}

func newDirectory(groups []group) directory {
	d := directory{byMember: map[string][]string{}}
	d.groups = slices.DeleteFunc(groups, func(g group) bool { return g.Disabled != 0 })
	for _, g := range d.groups {
		aliases := g.aliases()
		for _, person := range g.Users {
			d.byMember[person] = append(d.byMember[person], aliases...)
		}
		if g.Users == nil && (g.Count == nil || *g.Count > 0) {
			d.unlisted = append(d.unlisted, g)
		}
	}
	return d
}

// directory is empty unless the config names a group.
func (a *Adapter) directory(ctx context.Context) (directory, error) {
	if !a.cfg.Groups {
		return directory{}, nil
	}
	return a.groups.Load(ctx, struct{}{}, func() (directory, error) {
		var reply struct {
			slackgo.SlackResponse
			Usergroups []group
		}
		err := a.fetch(ctx, "usergroups.list", url.Values{"include_users": {"true"}, "include_count": {"true"}}, &reply, &reply.SlackResponse)
		if code := codeOf(err); code == "plan_upgrade_required" || code == "paid_teams_only" {
			a.log.Warn("the Slack workspace's plan has no user groups, so nobody is in one", "fix", "name people in the config instead")
			return directory{}, nil
		}
		return newDirectory(reply.Usergroups), err
	})
}

// groupsOf returns the aliases of a person's groups.
func (a *Adapter) groupsOf(ctx context.Context, person string) ([]string, error) {
	d, err := a.directory(ctx)
	if err != nil {
		return nil, err
	}
	aliases := slices.Clone(d.byMember[person])
	for _, g := range d.unlisted {
		members, err := a.membersOf(ctx, g)
		if err != nil {
			return nil, err
		}
		if _, in := slices.BinarySearch(members, person); in {
			aliases = append(aliases, g.aliases()...)
		}
	}
	return aliases, nil
}

// membersOf returns a group's members, sorted. Each group is remembered by itself, so that a rate
// limit halfway through them loses nothing.
func (a *Adapter) membersOf(ctx context.Context, g group) ([]string, error) {
	return a.members.Load(ctx, g.ID, func() ([]string, error) {
		var reply struct {
			slackgo.SlackResponse
			Users []string
		}
		err := a.fetch(ctx, "usergroups.users.list", url.Values{"usergroup": {g.ID}}, &reply, &reply.SlackResponse)
		slices.Sort(reply.Users)
		return reply.Users, err
	})
}
