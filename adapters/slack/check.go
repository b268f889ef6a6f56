package slack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

const (
	fixInvite = "type /invite @%s in the channel"
	// goodbyeTimeout is how long Slack gets to confirm that a socket is closed.
	goodbyeTimeout = 250 * time.Millisecond
)

func finding(subject string, verdict chat.Verdict, format string, args ...any) chat.Finding {
	return chat.Finding{Subject: subject, Verdict: verdict, Detail: fmt.Sprintf(format, args...)}
}

// Check implements chat.Service. Numbers among the channels are another platform's.
func (a *Adapter) Check(ctx context.Context, channels []string, bots int) []chat.Finding {
	self, err := a.self(ctx)
	if fault := a.botTokenFault(err); fault != nil {
		return append([]chat.Finding{finding("Slack bot token", chat.Broken, "%v", fault)}, a.checkSocket(ctx, bots)...)
	} else if err != nil {
		return []chat.Finding{finding("Slack", chat.Broken, "cannot reach Slack (%v); %s", err, fixNetwork)}
	}
	findings := []chat.Finding{finding("Slack bot token", chat.Sound, "@%s in %s", self.name, self.teamName), self.checkScopes()}
	findings = append(append(findings, a.checkSocket(ctx, bots)...), a.checkMembership(ctx, self))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(channels))) {
		if strings.Trim(id, "0123456789") != "" {
			findings = append(findings, a.checkChannel(ctx, "Slack channel", self, id))
		}
	}
	if id := a.cfg.ApprovalsChannel; id != "" {
		findings = append(findings, a.checkChannel(ctx, "Slack approvals", self, id))
	}
	return findings
}

func (a *Adapter) checkSocket(ctx context.Context, bots int) []chat.Finding {
	const subject = "Slack Socket Mode"
	switch g, err := a.peek(ctx); {
	case unauthorized(err):
		return []chat.Finding{finding("Slack app token", chat.Broken, "%v", appTokenFault(err))}
	case err != nil:
		return []chat.Finding{finding(subject, chat.Broken, "cannot open a socket (%v); %s, and that WebSockets are let through", err, fixNetwork)}
	case g.Reason == linkDisabled:
		return []chat.Finding{finding(subject, chat.Broken, "it is off; %s", fixSocketMode)}
	case g.Reason == tooManySockets:
		return []chat.Finding{finding(subject, chat.Broken, "the app has all the connections that Slack allows; %s", fixConsumers)}
	default:
		return []chat.Finding{finding(subject, chat.Sound, "the app token opens a socket"), checkConsumers(g.Connections-1, bots)}
	}
}

// checkConsumers judges the other connections to the app, of which each running bot has one.
func checkConsumers(others, bots int) chat.Finding {
	const subject = "Slack consumers"
	switch {
	case others <= 0:
		return finding(subject, chat.Sound, "nothing else is connected to the app")
	case others <= bots:
		return finding(subject, chat.Sound, "only the running bot is connected to the app")
	}
	return finding(subject, chat.Broken, "other connections to the app: %d, and each event goes to only one; %s", others, fixConsumers)
}

// peek opens a socket, and returns Slack's greeting together with any disconnect that follows it.
// It acknowledges nothing, so Slack sends again whatever lands here.
func (a *Adapter) peek(ctx context.Context) (g envelope, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := a.dial(ctx)
	if err != nil {
		return g, err
	}
	if err := conn.ReadJSON(&g); err != nil {
		return g, err
	}
	deadline := time.Now().Add(goodbyeTimeout)
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), deadline)
	for err = conn.SetReadDeadline(deadline); err == nil && g.Reason == ""; {
		err = conn.ReadJSON(&g)
	}
	return g, nil
}

// checkMembership looks for any channel that the bot is in.
func (a *Adapter) checkMembership(ctx context.Context, self identity) chat.Finding {
	const subject = "Slack channels"
	for _, kind := range []string{"public_channel", "private_channel"} {
		for cursor, more := "", true; more; more = cursor != "" {
			var found []slackgo.Channel
			var err error
			if found, cursor, err = a.joined(ctx, kind, cursor); err != nil {
				return finding(subject, chat.Flawed, "could not be listed: %v", err)
			} else if len(found) > 0 {
				return finding(subject, chat.Sound, "the bot is in #%s, for one", found[0].Name)
			}
		}
	}
	return finding(subject, chat.Flawed, "the bot is in no channel, so it hears only direct messages; "+fixInvite+" that it should serve", self.name)
}

func (a *Adapter) checkChannel(ctx context.Context, subject string, self identity, id string) chat.Finding {
	switch c, err := a.channelInfo(ctx, id); {
	case codeOf(err) == "channel_not_found":
		return finding(subject, chat.Broken, "%s does not exist, or is private; correct the id in the config, or "+fixInvite, id, self.name)
	case err != nil:
		return finding(subject, chat.Flawed, "%s could not be checked: %v", id, err)
	case c.IsArchived:
		return finding(subject, chat.Broken, "#%s (%s) is archived; unarchive it, or name another in the config", c.Name, id)
	case c.IsIM:
		return finding(subject, chat.Sound, "%s is a direct conversation with the bot", id)
	case !c.IsMember:
		return finding(subject, chat.Broken, "the bot is not in #%s (%s); "+fixInvite, c.Name, id, self.name)
	default:
		return finding(subject, chat.Sound, "the bot is in #%s (%s)", c.Name, id)
	}
}
