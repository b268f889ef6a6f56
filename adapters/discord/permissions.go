package discord

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

// permissions is a set of Discord's permission bits.
type permissions int64

const (
	mayView          permissions = discordgo.PermissionViewChannel
	maySend          permissions = discordgo.PermissionSendMessages
	mayAttach        permissions = discordgo.PermissionAttachFiles
	mayReadHistory   permissions = discordgo.PermissionReadMessageHistory
	mayOpenThreads   permissions = discordgo.PermissionCreatePublicThreads
	maySendInThreads permissions = discordgo.PermissionSendMessagesInThreads

	everywhere = mayView | mayAttach | mayReadHistory
	invited    = everywhere | maySend | mayOpenThreads | maySendInThreads | discordgo.PermissionEmbedLinks
)

const (
	namedChannels  = 10 // in one finding
	fixPermissions = "allow that to the bot's role under Edit Channel > Permissions"
)

// names returns the permissions as Discord's settings call them.
func (p permissions) names() string {
	var names []string
	for _, known := range []struct {
		bit  permissions
		name string
	}{
		{mayView, "View Channel"}, {maySend, "Send Messages"}, {maySendInThreads, "Send Messages in Threads"},
		{mayOpenThreads, "Create Public Threads"}, {mayReadHistory, "Read Message History"}, {mayAttach, "Attach Files"},
	} {
		if p&known.bit != 0 {
			names = append(names, known.name)
		}
	}
	return strings.Join(names, ", ")
}

// needs returns what the bot uses to converse in a channel, which is nothing in a category.
func needs(c channel) permissions {
	switch {
	case c.isText():
		return everywhere | maySend | mayOpenThreads | maySendInThreads
	case c.isForum():
		return everywhere | maySendInThreads
	case c.isVoice():
		return everywhere | maySend
	}
	return 0
}

// survey is one server's channels, and what the bot may do in each.
type survey struct {
	guild   discordgo.Guild
	granted map[string]permissions // by channel
}

func (a *Adapter) survey(ctx context.Context, guildID, self string) (*survey, error) {
	g, err := ask[discordgo.Guild](ctx, a.api, discordgo.EndpointGuild(guildID))
	if err != nil {
		return nil, err
	}
	m, err := ask[discordgo.Member](ctx, a.api, discordgo.EndpointGuildMember(guildID, self))
	if err != nil {
		return nil, err
	}
	if g.Channels, err = ask[[]*discordgo.Channel](ctx, a.api, discordgo.EndpointGuildChannels(guildID)); err != nil {
		return nil, err
	}
	// discordgo works out roles and overwrites only for what is in a State.
	m.User, g.Members = &discordgo.User{ID: self}, []*discordgo.Member{&m}
	state, granted := discordgo.NewState(), map[string]permissions{}
	if err := state.GuildAdd(&g); err != nil {
		return nil, err
	}
	for _, c := range g.Channels {
		c.GuildID = g.ID
		bits, err := state.UserChannelPermissions(self, c.ID)
		if err != nil {
			return nil, err
		}
		// Its "all permissions", which it gives an administrator, lacks those for threads.
		if granted[c.ID] = permissions(bits); bits&discordgo.PermissionAdministrator != 0 {
			granted[c.ID] = invited
		}
	}
	return &survey{g, granted}, nil
}

// check reports on the text channels and forums that the bot can see, with a finding for each
// set of missing permissions. Those that the config names get findings of their own.
func (s *survey) check(configured []string) (findings []chat.Finding) {
	visible, lacking := 0, map[permissions][]string{}
	for _, c := range s.guild.Channels {
		if kind := (channel{Type: c.Type}); s.granted[c.ID]&mayView != 0 && (kind.isText() || kind.isForum()) {
			visible++
			if missing := needs(kind) &^ s.granted[c.ID]; missing != 0 && !slices.Contains(configured, c.ID) {
				lacking[missing] = append(lacking[missing], "#"+c.Name)
			}
		}
	}
	if visible == 0 {
		return []chat.Finding{finding("channels", chat.Flawed, "the bot lacks View Channel in every channel of %s; %s", s.guild.Name, fixPermissions)}
	}
	findings = append(findings, finding("channels", chat.Sound, "the bot sees %d in %s", visible, s.guild.Name))
	for _, missing := range slices.Sorted(maps.Keys(lacking)) {
		names := slices.Sorted(slices.Values(lacking[missing]))
		where := strings.Join(names[:min(len(names), namedChannels)], ", ")
		if len(names) > namedChannels {
			where += fmt.Sprintf(" and %d more", len(names)-namedChannels)
		}
		findings = append(findings, finding("permissions", chat.Flawed,
			"the bot lacks %s in %s; %s, or take View Channel away", missing.names(), where, fixPermissions))
	}
	return findings
}

// checkChannel reports on a channel that the config names, for conversations or for approvals.
func checkChannel(served []*survey, id string, approvals bool) chat.Finding {
	subject := "channel"
	if approvals {
		subject = "approvals"
	}
	for _, s := range served {
		if i := slices.IndexFunc(s.guild.Channels, func(c *discordgo.Channel) bool { return c.ID == id }); i >= 0 {
			verdict, detail := judgeChannel(channel{Type: s.guild.Channels[i].Type}, s.granted[id], approvals)
			return finding(subject, verdict, "#%s (%s): %s", s.guild.Channels[i].Name, id, detail)
		}
	}
	return finding(subject, chat.Broken,
		"%s is no channel that the bot can see in a served server; correct the id in the config, or give the bot's role View Channel there", id)
}

func judgeChannel(c channel, granted permissions, approvals bool) (_ chat.Verdict, detail string) {
	needed := needs(c)
	if approvals {
		if !c.isText() {
			return chat.Broken, "it is not a text channel; set discord.approvals_channel to one"
		}
		needed = everywhere | maySend
	}
	missing := needed &^ granted
	if missing == 0 {
		return chat.Sound, "the bot has all that it needs"
	}
	held := needed & granted
	speaks := held&maySend != 0 || held&maySendInThreads != 0 && missing&mayOpenThreads == 0
	detail = "the bot lacks " + missing.names() + "; " + fixPermissions
	if held&mayView == 0 || !speaks {
		return chat.Broken, detail
	}
	return chat.Flawed, detail
}
