package discordsim

import (
	"net/http"
	"slices"
	"time"
)

const guildName = "Simulated"

// guild is a server.
type guild struct {
	id        string
	joined    time.Time // when the bot did; zero while it is not in the server
	roles     []*role
	strangers map[string]bool // everyone else is a member
}

type role struct {
	id, name string
	holders  []string
}

func (r *role) wire() Object { return Object{"id": r.id, "name": r.name, "permissions": "0"} }

func (g *guild) wireRoles() []Object {
	roles := []Object{{"id": g.id, "name": "@everyone", "permissions": "309237763072"}}
	if g.id == GuildID {
		roles = append(roles, Object{"id": RoleID, "name": "bobbin", "managed": true, "permissions": "309237763072", "tags": Object{"bot_id": BotID}})
	}
	for _, r := range g.roles {
		roles = append(roles, r.wire())
	}
	return roles
}

func (g *guild) member(id string) Object {
	held := []string{}
	for _, r := range g.roles {
		if slices.Contains(r.holders, id) {
			held = append(held, r.id)
		}
	}
	if id == BotID && g.id == GuildID {
		held = append(held, RoleID)
	}
	return Object{"roles": held}
}

func (s *Server) getMember(c call) reply {
	id := c.PathValue("user")
	if c.guild.strangers[id] {
		return failure(http.StatusNotFound, 10007, "Unknown Member")
	}
	member := c.guild.member(id)
	if member["user"] = user(id); id == BotID {
		member["joined_at"] = c.guild.joined
	}
	return ok(member)
}

func (s *Server) ownGuilds(call) reply {
	guilds := []Object{}
	for _, g := range s.joined() {
		guilds = append(guilds, Object{"id": g.id, "name": guildName})
	}
	return ok(guilds)
}

// joined returns the servers that the bot is in.
func (s *Server) joined() []*guild {
	return slices.DeleteFunc(slices.Clone(s.guilds), func(g *guild) bool { return g.joined.IsZero() })
}

func (s *Server) guild(id string) *guild {
	if i := slices.IndexFunc(s.guilds, func(g *guild) bool { return g.id == id }); i >= 0 {
		return s.guilds[i]
	}
	return nil
}

func (s *Server) wireGuild(g *guild) Object {
	return Object{
		"id": g.id, "name": guildName, "joined_at": g.joined,
		"roles": g.wireRoles(), "channels": s.guildChannels(g), "threads": s.activeThreads(g),
	}
}

// Join adds the bot to a server, as of a time.
func (s *Server) Join(guildID string, at time.Time) {
	s.locked(func() {
		g := s.guild(guildID)
		g.joined = at
		s.broadcast(guildsIntent, "GUILD_CREATE", s.wireGuild(g))
	})
}

// Leave removes the bot from a server.
func (s *Server) Leave(guildID string) {
	s.locked(func() {
		s.guild(guildID).joined = time.Time{}
		s.broadcast(guildsIntent, "GUILD_DELETE", Object{"id": guildID})
	})
}

// SetGuest implements sim.Platform. The person stays a member of the other server.
func (s *Server) SetGuest(person int) {
	s.locked(func() { s.guild(GuildID).strangers[s.UserID(person)] = true })
}

// SetGroup implements sim.Platform. As for a bot without the members intent, no event tells who holds a role.
func (s *Server) SetGroup(name string, people ...int) { s.SetRole(GuildID, name, people...) }

// SetRole is SetGroup in any server, and returns the role's id.
func (s *Server) SetRole(guildID, name string, people ...int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guild(guildID)
	i := slices.IndexFunc(g.roles, func(r *role) bool { return r.name == name })
	if i < 0 {
		i, g.roles = len(g.roles), append(g.roles, &role{id: s.nextID(), name: name})
		s.broadcast(guildsIntent, "GUILD_ROLE_CREATE", Object{"guild_id": g.id, "role": g.roles[i].wire()})
	}
	r := g.roles[i]
	r.holders = nil
	for _, person := range people {
		r.holders = append(r.holders, s.UserID(person))
	}
	return r.id
}

// SetCategory moves a numbered channel into the category with that id.
func (s *Server) SetCategory(channel int, category string) {
	s.locked(func() {
		c := s.channels[ChannelID(channel)]
		c.category = category
		s.broadcast(guildsIntent, "CHANNEL_UPDATE", c.wire())
	})
}
