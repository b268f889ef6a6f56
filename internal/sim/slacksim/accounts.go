package slacksim

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// group is a user group. Its handle is its name in lower case, with hyphens for spaces.
type group struct {
	id, name string
	members  []string
}

// SetGuest implements sim.Platform.
func (s *Server) SetGuest(person int) { s.SetAccount(person, Object{"is_restricted": true}) }

// SetAccount lays fields over a person's users.info. A "team_id" among them also goes on their events.
func (s *Server) SetAccount(person int, fields Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accounts[s.UserID(person)] = fields
}

// SetEnterprise makes the workspace part of an Enterprise Grid organisation.
func (s *Server) SetEnterprise(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enterprise = id
}

// SetGroup implements sim.Platform. Groups have the ids S00000000, S00000001 and so on.
func (s *Server) SetGroup(name string, people ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.groups, func(g group) bool { return g.name == name })
	if i < 0 {
		i = len(s.groups)
		s.groups = append(s.groups, group{id: fmt.Sprintf("S%08d", i), name: name})
	}
	s.groups[i].members = make([]string, len(people))
	for n, person := range people {
		s.groups[i].members[n] = s.UserID(person)
	}
}

func (s *Server) teamOf(user string) string { return cmp.Or(str(s.accounts[user]["team_id"]), Team) }

func (s *Server) authTest(url.Values) reply {
	return ok(Object{
		"url": "https://simulated.slack.com/", "team": "Simulated", "team_id": Team, "enterprise_id": s.enterprise,
		"user": "bobbin", "user_id": BotUser, "bot_id": BotID,
	})
}

func (s *Server) userInfo(args url.Values) reply {
	id, name := args.Get("user"), "bobbin"
	if n, err := strconv.Atoi(strings.TrimPrefix(id, "U")); err == nil {
		name = fmt.Sprint("person", n)
	} else if id != BotUser {
		return failed("user_not_found")
	}
	user := Object{
		"id": id, "team_id": Team, "name": name, "tz": "Asia/Shanghai", "is_bot": id == BotUser,
		"profile": Object{"display_name": name, "real_name": name},
	}
	maps.Copy(user, s.accounts[id])
	return ok(Object{"user": user})
}

func (s *Server) listGroups(args url.Values) reply {
	groups := make([]Object, len(s.groups))
	for i, g := range s.groups {
		groups[i] = Object{"id": g.id, "name": g.name, "handle": strings.ToLower(strings.ReplaceAll(g.name, " ", "-")), "date_delete": 0}
		if isTrue(args.Get("include_users")) {
			groups[i]["users"] = g.members
		}
		if isTrue(args.Get("include_count")) {
			groups[i]["user_count"] = len(g.members)
		}
	}
	return ok(Object{"usergroups": groups})
}

func (s *Server) listMembers(args url.Values) reply {
	for _, g := range s.groups {
		if g.id == args.Get("usergroup") {
			return ok(Object{"users": g.members})
		}
	}
	return failed("no_such_subteam")
}
