package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	// checkPatience is the longest rate limit that a check waits out.
	checkPatience = 5 * time.Second
	// fewIdentifies is less than the bot alone leaves of the day's sessions.
	fewIdentifies = 150
)

func finding(subject string, verdict chat.Verdict, format string, args ...any) chat.Finding {
	return chat.Finding{Subject: "Discord " + subject, Verdict: verdict, Detail: fmt.Sprintf(format, args...)}
}

func unchecked(subject string, err error) chat.Finding {
	return finding(subject, chat.Flawed, "could not be checked (%v); try again", err)
}

// ask is get with one more try after a brief rate limit.
func ask[T any](ctx context.Context, a *api, url string) (T, error) {
	result, err := get[T](ctx, a, url)
	if wait := chat.Classify(err).RetryAfter; errors.Is(err, errRateLimited) && wait <= checkPatience && pace.Sleep(ctx, wait) == nil {
		return get[T](ctx, a, url)
	}
	return result, err
}

// Check examines the set-up, the approvals channel and the other channels and categories that the
// config names. Those that are not numbers are another platform's. It needs no Listen, starts no
// session and changes nothing in Discord.
func (a *Adapter) Check(ctx context.Context, channels []string, _ int) []chat.Finding {
	me, err := ask[user](ctx, a.api, discordgo.EndpointUser("@me"))
	if errors.Is(err, errBadToken) {
		return []chat.Finding{finding("token", chat.Broken, "%v", errBadToken)}
	} else if err != nil {
		return []chat.Finding{finding("API", chat.Broken, "cannot reach Discord (%v); %s", err, fixNetwork)}
	}
	app, err := ask[application](ctx, a.api, discordgo.EndpointApplication("@me"))
	findings := slices.Concat([]chat.Finding{finding("token", chat.Sound, "the bot is %s", me.Username)}, app.check(err), a.checkGateway(ctx))

	served, about := a.checkServers(ctx, me.ID, inviteLink(cmp.Or(app.ID, me.ID)))
	findings = append(findings, about...)
	if len(served) == 0 {
		return findings
	}
	for _, s := range served {
		findings = append(findings, s.check(append(slices.Clone(channels), a.cfg.ApprovalsChannel))...)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(channels))) {
		if id != "" && strings.Trim(id, "0123456789") == "" {
			findings = append(findings, checkChannel(served, id, false))
		}
	}
	if id := a.cfg.ApprovalsChannel; id != "" {
		findings = append(findings, checkChannel(served, id, true))
	}
	return findings
}

// check judges an application that was looked up with the outcome err.
func (app application) check(err error) []chat.Finding {
	if err != nil {
		return []chat.Finding{unchecked("intents", err)}
	}
	findings := []chat.Finding{finding("intents", chat.Sound, "Message Content is on")}
	if !app.readsContent() {
		findings[0] = finding("intents", chat.Flawed, "%s", noContent)
	}
	if app.InteractionsURL != "" {
		findings = append(findings, finding("buttons", chat.Broken,
			"presses go to the Interactions Endpoint URL and never reach the bot; clear it under General Information in Discord's Developer Portal"))
	}
	return findings
}

// checkGateway opens a socket and closes it before Identify, which leaves a running bot's session alone.
func (a *Adapter) checkGateway(ctx context.Context) []chat.Finding {
	info, err := ask[discordgo.GatewayBotResponse](ctx, a.api, discordgo.EndpointGatewayBot)
	if err != nil {
		return []chat.Finding{unchecked("gateway", err)}
	}
	ctx, cancel := context.WithTimeout(ctx, a.timing.handshake)
	defer cancel()
	socket := finding("gateway", chat.Sound, "a socket opens")
	if conn, err := dialGateway(ctx, info.URL); err != nil {
		socket = finding("gateway", chat.Broken, "%v; %s, and that WebSockets are let through", err, fixNetwork)
	} else {
		_ = conn.Close()
	}
	limit := info.SessionStartLimit
	sessions := finding("sessions", chat.Sound, "%d of today's %d are left", limit.Remaining, limit.Total)
	if limit.Total > 0 && limit.Remaining < fewIdentifies {
		sessions.Verdict = chat.Flawed
		if limit.Remaining <= identifyReserve {
			sessions.Verdict = chat.Broken
		}
		sessions.Detail += fmt.Sprintf(", with more in %s; stop any other program that uses this token, and any restart loop",
			(time.Duration(limit.ResetAfter) * time.Millisecond).Round(time.Minute))
	}
	return []chat.Finding{socket, sessions}
}

// checkServers returns the servers that the bot serves and is in.
func (a *Adapter) checkServers(ctx context.Context, self, invite string) (served []*survey, findings []chat.Finding) {
	ids := a.cfg.Guilds
	if len(ids) == 0 {
		first, count, err := a.firstServer(ctx, self)
		switch {
		case err != nil:
			return nil, []chat.Finding{unchecked("server", err)}
		case count == 0:
			return nil, []chat.Finding{finding("server", chat.Broken, "the bot is in none; add it to one at %s", invite)}
		case count > 1:
			findings = append(findings, finding("server", chat.Flawed,
				"the bot is in %d and serves only the first that it was ever in, taken here to be %s; list those to serve in discord.guilds", count, first))
		}
		ids = []string{first}
	}
	for _, id := range ids {
		switch s, err := a.survey(ctx, id, self); {
		case failed(err, chat.Gone):
			findings = append(findings, finding("server", chat.Broken, "the bot is not in %s; correct discord.guilds, or add it at %s", id, invite))
		case err != nil:
			findings = append(findings, unchecked("server", err))
		default:
			served, findings = append(served, s), append(findings, finding("server", chat.Sound, "serves %s (%s)", s.guild.Name, id))
		}
	}
	return served, findings
}

// firstServer returns the server that the bot joined first, and how many it is in, up to the 200 of one page.
func (a *Adapter) firstServer(ctx context.Context, self string) (id string, count int, _ error) {
	all, err := ask[[]presence](ctx, a.api, discordgo.EndpointUserGuilds("@me"))
	if err != nil || len(all) == 0 {
		return "", 0, err
	}
	for i := range all {
		m, err := ask[discordgo.Member](ctx, a.api, discordgo.EndpointGuildMember(all[i].ID, self))
		if err != nil {
			return "", 0, err
		}
		all[i].JoinedAt = m.JoinedAt
	}
	return earliest(all), len(all), nil
}
