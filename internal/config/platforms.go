package config

import (
	"regexp"
	"strings"
)

const (
	whereBotToken = "copy the Bot User OAuth Token (xoxb-) from the Slack app's OAuth & Permissions page"
	whereAppToken = "make an App-Level Token (xapp-) with the scope connections:write on the Slack app's Basic Information page"
)

var (
	slackToken   = regexp.MustCompile(`^(xox[a-z]|xapp)[-.]`)
	discordAPI   = regexp.MustCompile(`/api(/v[0-9]+)?$`)
	unbraced     = regexp.MustCompile(`^(\$[A-Z_][A-Z0-9_]*|%[A-Z_][A-Z0-9_]*%)$`)
	strayInToken = regexp.MustCompile(`[^!-~]|^["']|["']$`)
)

func (l *loader) slack(k key, s *Slack) {
	bot, app := k.at("bot_token"), k.at("app_token")
	l.orVariable(bot, &s.BotToken, "SLACK_BOT_TOKEN")
	l.orVariable(app, &s.AppToken, "SLACK_APP_TOKEN")
	l.token(bot, &s.BotToken, "Bearer ")
	l.token(app, &s.AppToken, "Bearer ")
	switch isBot, isApp := strings.HasPrefix(s.BotToken, "xoxb-"), strings.HasPrefix(s.AppToken, "xapp-"); {
	case strings.HasPrefix(s.BotToken, "xapp-") && strings.HasPrefix(s.AppToken, "xoxb-"):
		l.fail(bot, "the two Slack tokens are swapped; bot_token starts with xoxb-, and app_token with xapp-")
	case s.BotToken != "" && !isBot:
		l.fail(bot, "not a bot token; %s", whereBotToken)
	case s.AppToken != "" && !isApp:
		l.fail(app, "not an app-level token; %s", whereAppToken)
	case isBot && !isApp:
		l.fail(bot, "Slack also needs slack.app_token or SLACK_APP_TOKEN; %s", whereAppToken)
	case isApp && !isBot:
		l.fail(app, "Slack also needs slack.bot_token or SLACK_BOT_TOKEN; %s", whereBotToken)
	}
	l.baseURL(k.at("api_url"), &s.APIURL)
	s.APIURL += "/"
	if s.ApprovalsChannel != "" {
		l.id(k.at("approvals_channel"), &s.ApprovalsChannel, slackChannel, whereSlackChannel)
	}
}

func (l *loader) discord(k key, d *Discord) {
	l.orVariable(k.at("token"), &d.Token, "DISCORD_BOT_TOKEN")
	l.token(k.at("token"), &d.Token, "Bot ")
	if slackToken.MatchString(d.Token) {
		l.fail(k.at("token"), "this is a Slack token; copy Discord's from the application's Bot page in the Developer Portal")
	}
	l.baseURL(k.at("api_url"), &d.APIURL)
	if path := discordAPI.FindString(d.APIURL); path != "" {
		l.fail(k.at("api_url"), "remove %s from its end; the bot adds that itself", path)
	}
	if d.ApprovalsChannel != "" {
		l.id(k.at("approvals_channel"), &d.ApprovalsChannel, snowflake, whereDiscordChannel)
	}
	for i := 0; i < len(d.Guilds) && l.err == nil; i++ {
		l.id(k.at("guilds").item(i), &d.Guilds[i], snowflake, whereGuild)
	}
}

// token takes a key or token as people paste it: with space around it, or after its header's scheme.
func (l *loader) token(k key, token *string, scheme string) {
	*token = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(*token), scheme))
	switch {
	case unbraced.MatchString(*token):
		l.fail(k, "write a variable as ${NAME}, with the braces")
	case strayInToken.MatchString(*token):
		l.fail(k, "holds a space, a line break, quotes or a character that is not ASCII; copy it again with nothing added")
	}
	l.keep(*token)
	for _, value := range l.filled(k) {
		l.keep(value)
	}
}
