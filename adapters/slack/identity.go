package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// groupsScope is needed only if the config names a group.
const groupsScope = "usergroups:read"

// scopes are all that the manifest asks for.
var scopes = []string{
	"app_mentions:read", "chat:write",
	"channels:history", "groups:history", "im:history", "mpim:history",
	"channels:read", "groups:read", "im:read", "mpim:read",
	"users:read", groupsScope, "files:read", "files:write",
}

var errNotABot = errors.New("the token is not a bot's")

// identity is the installation that the bot token belongs to.
type identity struct {
	team, teamName string
	enterprise     string // the team's Enterprise Grid organisation, if it has one
	user, name     string
	bot            string
	missing        []string // scopes that are of use and were not granted
}

func (a *Adapter) self(ctx context.Context) (identity, error) {
	return a.identity.Load(ctx, struct{}{}, func() (self identity, err error) {
		err = a.call(ctx, "auth.test", "", func(ctx context.Context) error {
			auth, err := a.api.AuthTestContext(ctx)
			switch {
			case err != nil:
				return err
			case auth.UserID == "":
				return errEmptyReply
			case auth.BotID == "":
				return errNotABot
			}
			self = identity{team: auth.TeamID, teamName: auth.Team, enterprise: auth.EnterpriseID, user: auth.UserID, name: auth.User, bot: auth.BotID}
			if header := auth.Header.Get("X-OAuth-Scopes"); header != "" {
				granted := strings.Fields(strings.ReplaceAll(header, ",", " "))
				self.missing = slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool {
					return slices.Contains(granted, scope) || scope == groupsScope && !a.cfg.Groups
				})
			}
			return nil
		})
		return self, err
	})
}

// checkScopes fails if the bot could not answer a mention or check its author, and warns of lesser lacks.
func (a *Adapter) checkScopes(self identity) error {
	lacks := func(scope string) bool { return slices.Contains(self.missing, scope) }
	missing := strings.Join(self.missing, ", ")
	if lacks("chat:write") || lacks("app_mentions:read") && lacks("channels:history") {
		return fmt.Errorf("the Slack app cannot answer mentions, since it lacks the scopes %s; %s", missing, fixScopes)
	}
	if lacks("users:read") || lacks(groupsScope) {
		return fmt.Errorf("the Slack app cannot tell who may use it, since it lacks the scopes %s; %s", missing, fixScopes)
	}
	if missing != "" {
		a.log.Warn("the Slack app lacks scopes, so some features will not work", "scopes", missing, "fix", fixScopes)
	}
	return nil
}

func (me identity) wrote(m *message) bool { return m.User == me.user || m.BotID == me.bot }
