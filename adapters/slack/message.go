package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"bobbin/internal/chat"
)

// tombstone is the subtype of what is left of a deleted message that has replies.
const tombstone = "tombstone"

// message is a message as Slack sends it, live and in history alike.
type message struct {
	TS          string    `json:"ts"`
	ThreadTS    string    `json:"thread_ts"`
	LatestReply string    `json:"latest_reply"`
	Replies     int       `json:"reply_count"`
	Subtype     string    `json:"subtype"`
	ClientID    string    `json:"client_msg_id"`
	Edited      *struct{} `json:"edited"`

	User       string                `json:"user"`
	BotID      string                `json:"bot_id"`
	Username   string                `json:"username"`
	BotProfile struct{ Name string } `json:"bot_profile"`

	// In a shared channel, any of these may name the author's team.
	UserTeam   string `json:"user_team"`
	SourceTeam string `json:"source_team"`
	Team       string `json:"team"`

	Text        string          `json:"text"`
	Blocks      json.RawMessage `json:"blocks"` // left whole, since they mostly repeat Text
	Attachments []attachment    `json:"attachments"`
	Files       []file          `json:"files"`
	Metadata    metadata        `json:"metadata"`
}

func (m *message) isReply() bool { return m.ThreadTS != "" && m.ThreadTS != m.TS }

func (m *message) byBot() bool { return m.BotID != "" || m.Subtype == "bot_message" }

// said returns the event for something that a person or a bot wrote, which a system notice is not.
func (m *message) said(self identity, in channel) (chat.Event, bool) {
	switch m.Subtype {
	case "", "file_share", "thread_broadcast", "bot_message", "me_message":
	default:
		return chat.Event{}, false
	}
	author := chat.Person{
		ID: cmp.Or(m.User, m.BotID, m.Username), Bot: m.byBot(), Self: self.wrote(m),
		Elsewhere: self.isForeign(cmp.Or(m.UserTeam, m.SourceTeam, m.Team)),
	}
	if author.ID == "" || author.ID == "USLACK" || author.ID == "USLACKBOT" || m.TS == "" {
		return chat.Event{}, false
	}
	if author.Self {
		author.Name = self.name
	} else if author.Bot {
		author.Name = cmp.Or(m.Username, m.BotProfile.Name)
	}
	var files []chat.Attachment
	if !author.Self {
		for _, f := range m.allFiles() {
			files = append(files, f.attachment())
		}
	}
	words := m.words()
	addressed, aside := mentions(words, self.user)
	return chat.Event{
		Kind: chat.Said, Thread: in.thread(m.TS, m.ThreadTS), ID: chat.MessageID(m.TS), Alias: m.ClientID,
		Author: author, Time: timeOf(m.TS), Files: files,
		Text:      readable(joinLines(trimMention(words, self.user), m.extras())),
		Addressed: !author.Self && (addressed || in.direct), Aside: aside,
	}, true
}

// learnFiles keeps in memory where a message's files are, which its event does not tell.
func (a *Adapter) learnFiles(m *message) {
	for _, f := range m.allFiles() {
		if f.link() != "" || f.External {
			a.files.Put(f.ID, f)
		}
	}
}

// channel is a channel of any kind. Every chat.Thread is made from one, so that all paths agree.
type channel struct {
	team, id string
	direct   bool
}

// channel takes Slack's channel_type, which some events lack.
func (me identity) channel(id, kind string) channel {
	return channel{team: me.team, id: id, direct: kind == "im" || kind == "" && strings.HasPrefix(id, "D")}
}

func channelOf(t chat.Thread) channel {
	return channel{team: t.Workspace, id: t.Channel, direct: t.Direct}
}

// isOpenChannel tells whether t is the top level of a channel, such as the one for approvals.
func isOpenChannel(t chat.Thread) bool { return t.ID == "" && !t.Direct }

// thread returns the conversation that a message belongs to.
func (c channel) thread(ts, threadTS string) chat.Thread {
	root := cmp.Or(threadTS, ts)
	if c.direct && root == ts {
		root = ""
	}
	return chat.Thread{Platform: platform, Workspace: c.team, Channel: c.id, ID: chat.MessageID(root), Direct: c.direct}
}

// timeOf reads a timestamp such as "1798876800.000200". Anything else is the zero time.
func timeOf(ts string) time.Time {
	seconds, fraction, _ := strings.Cut(ts, ".")
	micros, err := strconv.ParseInt(seconds+(fraction + "000000")[:6], 10, 64)
	if err != nil || micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros)
}

func timestamp(at time.Time) string { return fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000) }
