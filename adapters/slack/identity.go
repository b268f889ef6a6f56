package slack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"bobbin/internal/chat"
)

// groupsScope is needed only if the config names a group.
const groupsScope = "usergroups:read"

// scopes are all that the manifest asks for.
var scopes = []string{
	"app_mentions:read", "chat:write",
	"channels:history", "groups:history", "im:history", "mpim:history",
	"channels:read", "groups:read", "im:read", "mpim:read",
	"users:read", groupsScope, "files:read", "files:write", "reactions:read",
}

var errNotABot = errors.New("the token is not a bot's")

// identity is the installation that the bot token belongs to.
type identity struct {
	team, teamName string
	url            string // the team's own address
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
			self = identity{
				team: auth.TeamID, teamName: auth.Team, url: auth.URL, enterprise: auth.EnterpriseID,
				user: auth.UserID, name: auth.User, bot: auth.BotID,
			}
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

// botTokenFault returns what the operator must mend for self to succeed, or nil if err may pass.
func (a *Adapter) botTokenFault(err error) error {
	switch {
	case unauthorized(err):
		return fmt.Errorf("the Slack bot token was refused (%s); %s", codeOf(err), fixBotToken)
	case errors.Is(err, errNotABot):
		return fmt.Errorf("the Slack bot token belongs to a person; %s", fixBotToken)
	case statusOf(err) == http.StatusNotFound:
		return fmt.Errorf("there is no Slack API at %s (404); correct slack.api_url, or remove it", a.cfg.APIURL)
	}
	return nil
}

func appTokenFault(err error) error {
	return fmt.Errorf("the Slack app token was refused (%s); %s", codeOf(err), fixAppToken)
}

// checkScopes finds the app broken if the bot could not answer a mention or check its author.
func (me identity) checkScopes() chat.Finding {
	const subject = "Slack scopes"
	lacks := func(scope string) bool { return slices.Contains(me.missing, scope) }
	switch missing := strings.Join(me.missing, ", "); {
	case lacks("chat:write") || lacks("app_mentions:read") && lacks("channels:history"):
		return finding(subject, chat.Broken, "the Slack app cannot answer mentions, since it lacks the scopes %s; %s", missing, fixScopes)
	case lacks("users:read") || lacks(groupsScope):
		return finding(subject, chat.Broken, "the Slack app cannot tell who may use it, since it lacks the scopes %s; %s", missing, fixScopes)
	case missing != "":
		return finding(subject, chat.Flawed, "some features will not work, since the Slack app lacks the scopes %s; %s", missing, fixScopes)
	}
	return finding(subject, chat.Sound, "none is missing")
}

func (me identity) wrote(m *message) bool { return m.User == me.user || m.BotID == me.bot }
