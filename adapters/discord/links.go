package discord

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"bobbin/internal/chat"
)

var (
	// linked matches a link to a channel, a thread or a message, whose id comes last.
	linked = regexp.MustCompile(`^(?:(?:https?://)?(?:\w+\.)?discord(?:app)?\.com|discord://[^/]*)/channels/(?:@me|\d+)(?:/\d+/threads)?/(\d+)(?:/(\d+))?/?(?:[?#].*)?$`)
	// copiedID matches what Copy Message ID gives, which with Shift held begins with the channel's.
	copiedID = regexp.MustCompile(`^(?:\d+-)?(\d+)$`)
)

// InviteLink returns the link that adds a token's bot to a server. A token begins with the bot's id.
func InviteLink(token string) (string, bool) {
	head, _, dotted := strings.Cut(strings.TrimPrefix(strings.TrimSpace(token), "Bot "), ".")
	id, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(head, "="))
	if !dotted || err != nil || !isSnowflake(string(id)) {
		return "", false
	}
	return inviteLink(string(id)), true
}

func inviteLink(application string) string {
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", application, invited)
}

// Link returns a message's link, or "" if its server is not known. It makes no call.
func (a *Adapter) Link(t chat.Thread, id chat.MessageID) string {
	parent, _ := a.dir.channels.Get(t.Channel)
	server := cmp.Or(t.Workspace, parent.GuildID)
	if t.Direct {
		server = "@me"
	}
	if server == "" || t.Channel == "" || !isSnowflake(string(id)) {
		return ""
	}
	home, _ := a.likelyHome(t)
	if id == t.ID && !parent.isForum() {
		home = t.Channel
	}
	return "https://discord.com/channels/" + server + "/" + home + "/" + string(id)
}

// Locate returns the message that a pasted link or id names. A thread's link names its first message.
func (a *Adapter) Locate(link string) (chat.MessageID, bool) {
	link = strings.Trim(link, "<> \t\r\n")
	var id string
	if match := linked.FindStringSubmatch(link); match != nil {
		id = cmp.Or(match[2], match[1])
	} else if match := copiedID.FindStringSubmatch(link); match != nil {
		id = match[1]
	}
	if c, known := a.dir.channels.Get(id); !isSnowflake(id) || known && !c.isThread() {
		return "", false
	}
	return chat.MessageID(id), true
}
