package config

import (
	"regexp"
	"slices"
	"strings"

	"bobbin/internal/access"
)

const (
	whereSlackChannel   = "in Slack, click the channel's name and copy the Channel ID at the foot of About"
	whereDiscordChannel = "in Discord, turn on Developer Mode, right-click the channel and choose Copy Channel ID"
	whereGuild          = "in Discord, turn on Developer Mode, right-click the server and choose Copy Server ID"
)

var (
	// A short id needs a digit, or a name in capitals would pass for one.
	slackChannel = regexp.MustCompile(`^[CDG]([A-Z]*[0-9][A-Z0-9]*|[A-Z]{8,10})$`)
	snowflake    = regexp.MustCompile(`^[0-9]+$`)
)

func (l *loader) access(k key, a *Access) {
	l.somePeople(k.at("admins"), a.Admins, "would let anyone stop or reset any thread")
	l.somePeople(k.at("deny"), a.Deny, "would refuse every person, whatever allow says")
	l.people(k.at("allow"), a.Allow)
	l.people(k.at("guests"), a.Guests)
	l.places(k.at("channels"), a.Channels)
}

// approvers puts each entry of a list in its one form.
func (l *loader) approvers(k key, list access.List) {
	for i, written := range list {
		var err error
		if list[i], err = access.Parse(string(written)); err != nil {
			l.fail(k.item(i), "%v", err)
			return
		}
		l.namesGroup = l.namesGroup || strings.HasPrefix(string(list[i]), "group:")
	}
}

// people is approvers for a list in which there is no asker.
func (l *loader) people(k key, list access.List) {
	l.approvers(k, list)
	if i := slices.Index(list, access.Asker); i >= 0 {
		l.fail(k.item(i), `"asker" has a meaning only in approvers; list people, groups or roles`)
	}
}

// somePeople is people for a list that would do harm if everyone were on it.
func (l *loader) somePeople(k key, list access.List, harm string) {
	l.people(k, list)
	if i := slices.Index(list, access.Everyone); i >= 0 {
		l.fail(k.item(i), `"everyone" %s; list people, groups or roles`, harm)
	}
}

// allow is people for something that the operator connects, which is open to nobody by default.
func (l *loader) allow(k key, list access.List) {
	if list == nil {
		l.fail(k, `missing; say who may use this, with allow = ["everyone"] or a list such as ["group:engineers", "user:ID"]`)
	}
	l.people(k, list)
}

func (l *loader) places(k key, places access.Places) {
	for i, place := range places {
		switch place = strings.TrimSpace(place); {
		case strings.EqualFold(place, access.Direct):
			places[i] = access.Direct
		case slackChannel.MatchString(place), snowflake.MatchString(place):
			places[i] = place
		default:
			l.fail(k.item(i), `must be "direct" or the id of a channel or category, not its name; %s; %s`, whereSlackChannel, whereDiscordChannel)
			return
		}
	}
}

// id checks the id of a channel or a server, and says where to find it.
func (l *loader) id(k key, id *string, form *regexp.Regexp, where string) {
	if *id = strings.TrimSpace(*id); !form.MatchString(*id) {
		l.fail(k, "must be an id, not a name or a link; %s", where)
	}
}
