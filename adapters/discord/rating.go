package discord

import (
	"context"
	"strings"
	"time"

	"bobbin/internal/chat"
)

// reaction is the data of a reaction that was added or removed.
type reaction struct {
	UserID    string         `json:"user_id"`
	GuildID   string         `json:"guild_id"`
	MessageID chat.MessageID `json:"message_id"`
	AuthorID  string         `json:"message_author_id"` // only when added
	Member    member         `json:"member"`            // only when added, in a server
	Emoji     struct {
		Name string `json:"name"`
	} `json:"emoji"`
}

// score is 0 for anything but a thumb, which a skin tone may follow.
func (r *reaction) score() int {
	switch {
	case strings.HasPrefix(r.Emoji.Name, "👍"):
		return 1
	case strings.HasPrefix(r.Emoji.Name, "👎"):
		return -1
	}
	return 0
}

// rate submits a thumb on one of the bot's messages. A removal does not say whose message it was
// on, and is passed on rather than cost a call: it can only take back a rating that was given.
func (l *listener) rate(ctx context.Context, r *reaction, removed bool) error {
	self, err := l.dir.self(ctx)
	byBot := r.UserID == self || r.Member.User != nil && r.Member.User.Bot
	if err != nil || r.score() == 0 || byBot || r.AuthorID != "" && r.AuthorID != self || !l.servers.admits(r.GuildID) {
		return err
	}
	l.tracker.Submit(chat.Event{
		Kind: chat.Rated, Thread: chat.Thread{Platform: name, Workspace: r.GuildID}, ID: r.MessageID,
		Author: chat.Person{ID: r.UserID}, Time: time.Now(), Score: r.score(), Retracted: removed,
	}, nil)
	return nil
}
