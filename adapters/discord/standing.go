package discord

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

// Discord reports changes to members only with a privileged intent, so what is known of one is
// kept briefly. It is believed if it is at most freshFor old on arrival: a minute in all.
const (
	freshFor  = 10 * time.Second
	memberTTL = time.Minute - freshFor
)

// newFor is how long a conversation whose thread the gateway has not reported is taken to have none
// yet, which saves a call for each new question. An older one may be archived, and is looked up.
const newFor = time.Minute

// seat names one person in one server.
type seat struct{ guild, person string }

// membership is what holds a seat. The zero value is a stranger.
type membership struct {
	member bool
	roles  []string
}

// Standing implements chat.Platform. It fails with Gone if the thread's channel is, and else with Later.
func (a *Adapter) Standing(ctx context.Context, t chat.Thread, p chat.Person) (chat.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, a.timing.standing)
	defer cancel()
	s, err := a.standing(ctx, t, p.ID)
	if err != nil && !failed(err, chat.Gone) {
		return chat.Standing{}, later(err, chat.Classify(err).RetryAfter)
	}
	return s, err
}

func (a *Adapter) standing(ctx context.Context, t chat.Thread, person string) (chat.Standing, error) {
	if err := a.servers.await(ctx); err != nil {
		return chat.Standing{}, err
	}
	if t.Direct {
		return a.standingIn(ctx, a.servers.reachable(), person)
	}
	if t.Workspace != "" && !a.servers.admits(t.Workspace) {
		return chat.Standing{Guest: true}, nil // a turn from before the config changed
	}
	c, err := a.dir.channel(ctx, t.Channel)
	if err != nil {
		return chat.Standing{}, err
	}
	s := chat.Standing{Guest: !a.servers.admits(c.GuildID), Category: c.ParentID, ThreadsOnly: c.isForum()}
	if s.Guest {
		return s, nil
	}
	if s.Private, err = a.private(ctx, t); err != nil || !a.cfg.Groups || !isSnowflake(person) {
		return s, err
	}
	inServer, err := a.standingIn(ctx, []string{c.GuildID}, person)
	s.Groups = inServer.Groups
	return s, err
}

// InChannel implements chat.Platform. It goes by membership of the server.
func (a *Adapter) InChannel(ctx context.Context, t chat.Thread, person string) (bool, error) {
	c, err := a.dir.channel(ctx, t.Channel)
	if err != nil {
		return false, err
	}
	if _, err = get[member](ctx, a.api, discordgo.EndpointGuildMember(c.GuildID, person)); hasCode(err, unknownMember, unknownUser) {
		return false, nil // any other refusal is about the bot
	}
	return err == nil, err
}

// private tells whether a conversation is in a private thread.
func (a *Adapter) private(ctx context.Context, t chat.Thread) (bool, error) {
	reported := time.Since(timeOf(t.ID)) < newFor && a.servers.hears(t.Workspace) // if there is a thread
	if _, known := a.dir.channels.Get(string(t.ID)); t.ID == "" || reported && !known {
		return false, nil
	}
	c, err := a.dir.channel(ctx, string(t.ID))
	if failed(err, chat.Gone) {
		return !hasCode(err, unknownChannel), nil // it was never opened, or else the bot is shut out of it
	}
	return c.is(discordgo.ChannelTypeGuildPrivateThread), err
}

// hears tells whether the gateway has described a server, with its active threads.
func (s *servers) hears(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index(id)
	return i >= 0 && !s.present[i].Unavailable
}

// standingIn returns what a person is in some servers taken together.
func (a *Adapter) standingIn(ctx context.Context, guildIDs []string, person string) (chat.Standing, error) {
	s := chat.Standing{Guest: true}
	for _, guildID := range guildIDs {
		m, err := a.dir.membership(ctx, seat{guildID, person})
		if err != nil {
			return chat.Standing{}, err
		}
		if m.member && !a.cfg.Groups {
			return chat.Standing{}, nil
		}
		groups, err := a.dir.groups(ctx, guildID, m.roles)
		if err != nil {
			return chat.Standing{}, err
		}
		if len(guildIDs) > 1 { // any of their admins could give a role the name of another server's
			groups = slices.DeleteFunc(groups, func(group string) bool { return !isSnowflake(group) })
		}
		s.Guest, s.Groups = s.Guest && !m.member, append(s.Groups, groups...)
	}
	return s, nil
}

// membership remembers strangers too, so that their messages draw no flood of calls.
func (d *directory) membership(ctx context.Context, s seat) (membership, error) {
	return d.members.Load(ctx, s, func() (membership, error) {
		m, err := get[member](ctx, d.api, discordgo.EndpointGuildMember(s.guild, s.person))
		if failed(err, chat.Gone) {
			return membership{}, nil
		}
		return membership{true, m.Roles}, err
	})
}

// meet takes in the member that an event carries. A resumed session replays old events.
func (d *directory) meet(s seat, m member, event chat.MessageID) {
	if m.Roles != nil && time.Since(timeOf(event)) < freshFor {
		d.members.Put(s, membership{true, m.Roles})
	}
}

// groups returns the ids of some roles, and their names in lower case.
func (d *directory) groups(ctx context.Context, guildID string, roleIDs []string) ([]string, error) {
	if len(roleIDs) == 0 {
		return nil, nil
	}
	roles, err := d.rolesOf(ctx, guildID)
	groups := slices.Clone(roleIDs)
	for _, r := range roles {
		if slices.Contains(roleIDs, r.ID) && !isSnowflake(r.Name) { // or it could pose as another role
			groups = append(groups, strings.ToLower(r.Name))
		}
	}
	return groups, err
}
