package discord

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"bobbin/internal/chat"
	"bobbin/internal/markdown"
)

// pingRoom is what the longest text leaves for mentions: eight of them.
const pingRoom = 200

// pingLine matches the mentions that ping puts before a text.
var pingLine = regexp.MustCompile(`^<@&?\d+>(?: <@&?\d+>)*(?:\n|$)`)

// ping puts the mentions of users and roles on a line before the text, as many as fit, and lets
// only those notify.
func (d *draft) ping(users, roles []string) {
	var tags []string
	room := contentLimit - markdown.Len(d.Content)
	add := func(prefix string, ids []string) (added []string) {
		for _, id := range ids {
			if tag := prefix + id + ">"; len(tag) < room && !slices.Contains(added, id) {
				tags, added, room = append(tags, tag), append(added, id), room-len(tag)-1
			}
		}
		return added
	}
	d.AllowedMentions.Roles = add("<@&", roles)
	d.AllowedMentions.Users = add("<@", users)
	if len(tags) > 0 {
		d.Content = strings.Join(tags, " ") + "\n" + d.Content
	}
}

// pinged returns the ids of the users and roles among a message's Ping.
func (d *directory) pinged(ctx context.Context, t chat.Thread, entries []string) (users, roles []string, err error) {
	var groups []string
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry, "user:"); ok && isSnowflake(id) {
			users = append(users, id)
		} else if group, ok := strings.CutPrefix(entry, "group:"); ok {
			groups = append(groups, group)
		}
	}
	if len(groups) == 0 || t.Direct {
		return users, nil, nil
	}
	c, err := d.channel(ctx, t.Channel) // the thread may not name its server
	if err != nil {
		return nil, nil, err
	}
	all, err := d.rolesOf(ctx, c.GuildID)
	for _, r := range all {
		if r.ID != c.GuildID && slices.ContainsFunc(groups, r.is) { // the server's own id is @everyone
			roles = append(roles, r.ID)
		}
	}
	return users, roles, err
}
