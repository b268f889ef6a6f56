package discord

import (
	"context"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/cache"
)

const (
	maxChannels = 50_000
	maxGuilds   = 2500 // more than one connection may have
	// directoryTTL can be long because the gateway reports changes.
	directoryTTL = 30 * 24 * time.Hour
)

// directory knows the bot's user, and channels, roles and members. The gateway fills it, and what
// it lacks is looked up.
type directory struct {
	api      *api
	me       *cache.Cache[struct{}, user]
	channels *cache.Cache[string, channel]
	roles    *cache.Cache[string, []role] // by server
	members  *cache.Cache[seat, membership]
}

func newDirectory(api *api) *directory {
	return &directory{
		api:      api,
		me:       cache.New[struct{}, user](1, directoryTTL),
		channels: cache.New[string, channel](maxChannels, directoryTTL),
		roles:    cache.New[string, []role](maxGuilds, directoryTTL),
		members:  cache.New[seat, membership](recentSize, memberTTL),
	}
}

// self returns the bot's user id.
func (d *directory) self(ctx context.Context) (string, error) {
	me, err := d.me.Load(ctx, struct{}{}, func() (user, error) { return get[user](ctx, d.api, discordgo.EndpointUser("@me")) })
	return me.ID, err
}

func (d *directory) channel(ctx context.Context, id string) (channel, error) {
	return d.channels.Load(ctx, id, func() (channel, error) { return get[channel](ctx, d.api, discordgo.EndpointChannel(id)) })
}

// locate returns the channel of a live event, with no lookup if the event itself says enough.
func (d *directory) locate(ctx context.Context, m *message) (channel, error) {
	if c, ok := d.channels.Get(m.ChannelID); ok {
		return c, nil
	}
	c := channel{ID: m.ChannelID, GuildID: m.GuildID, Type: discordgo.ChannelTypeDM}
	if m.ChannelType != nil {
		c.Type = *m.ChannelType
	}
	if c.isThread() || m.GuildID != "" && m.ChannelType == nil {
		return d.channel(ctx, m.ChannelID)
	}
	return c, nil
}

func (d *directory) rolesOf(ctx context.Context, guildID string) ([]role, error) {
	return d.roles.Load(ctx, guildID, func() ([]role, error) {
		return get[[]role](ctx, d.api, discordgo.EndpointGuildRoles(guildID))
	})
}

func (d *directory) join(g guild) {
	if len(g.Roles) > 0 {
		d.roles.Put(g.ID, g.Roles)
	}
	d.learn(g.ID, g.Channels)
	d.learn(g.ID, g.Threads)
}

// changeRole takes in a role that was created, updated or deleted.
func (d *directory) changeRole(c roleChange) {
	roles, known := d.roles.Get(c.GuildID)
	if !known {
		return
	}
	roles = slices.DeleteFunc(slices.Clone(roles), func(r role) bool { return r.ID == c.Role.ID || r.ID == c.DeletedID })
	if c.Role.ID != "" {
		roles = append(roles, c.Role)
	}
	d.roles.Put(c.GuildID, roles)
}

// learn takes in a server's channels, and fills in the server's id, which lists may leave out.
func (d *directory) learn(guildID string, channels []channel) {
	for i := range channels {
		channels[i].GuildID = guildID
		d.channels.Put(channels[i].ID, channels[i])
	}
}
