// Package sim is what the simulated chat platforms share: the controls that a test has over
// either, and the record of what people would see. Its subpackages are the servers.
package sim

import "time"

// Platform is a simulated chat service on loopback, with one workspace that the bot is in.
// People and channels are named by small numbers; person n is called "person<n>".
type Platform interface {
	// Name is the platform's name, which is also its table in the config.
	Name() string
	// Config returns the lines of that table that point the bot at this server.
	Config() string
	// UserID returns the platform's id for a person.
	UserID(person int) string
	// ChannelID returns the platform's id for a channel.
	ChannelID(channel int) string
	// SetGuest makes a person no full member: on Slack a guest, on Discord a stranger to the
	// server, who can only send direct messages.
	SetGuest(person int)
	// SetGroup sets who is in the user group or role with that name.
	SetGroup(name string, people ...int)
	// Record returns the messages, and the faults and limits that apply to them.
	Record() *Record

	// Say writes a person's message.
	Say(Post) Message
	// Redeliver sends a message's events again.
	Redeliver(Message)
	// Delete removes any message, as its author or a moderator would.
	Delete(Message)
	// Press presses the button with that label on one of the bot's messages.
	Press(person int, on Message, label string)
	// React adds or removes a person's reaction, such as "👍" or "👎🏽", on any message.
	React(person int, on Message, emoji string, add bool)

	// Connected tells whether the bot would hear of a new message.
	Connected() bool
	// Drop cuts the bot's connections. Nothing that happens before it connects again is replayed.
	Drop()
	// Forget drops, with no event, the threads that have had no message since a time. It keeps a
	// long run from growing.
	Forget(before time.Time)
}

// Post is a message for a person to write.
type Post struct {
	Text    string
	Person  int
	Channel int      // below Channels
	In      *Message // any message of the thread to write in; nil writes at the top level
	Mention bool     // starts with a mention of the bot
	Aside   bool     // mentions another person
	Direct  bool     // is a direct message from Person
	Bot     bool     // is written by another bot
	Files   []File
	Unheard bool // enters the history, but raises no event

	// For a post that opens in Discord's forum channel. A tag is made at its first use.
	Title string
	Tags  []string
}

// Channels is how many channels the workspace has.
const Channels = 20

// Message is a message as it stands.
type Message struct {
	ID      string
	Channel string // where the platform's API finds it
	Root    string // the first message of its thread; its own ID at the top level
	Author  string
	Mine    bool // written by the bot under test
	Created time.Time

	Text      string   // as people see it, without the platform's escapes
	Revisions []string // every text that it has had
	Buttons   []Button
	Files     []File
	Deleted   bool
	Pinged    bool // some revision notified a person, a group or a channel
	Unfurled  bool // some revision made the platform fetch a link
}

// Button returns the message's button with a label, and whether it has one.
func (m Message) Button(label string) (Button, bool) {
	for _, b := range m.Buttons {
		if b.Label == label {
			return b, true
		}
	}
	return Button{}, false
}

// Button is a button on one of the bot's messages.
type Button struct{ Label, ID, Value string }

// File is an attachment.
type File struct {
	Name string
	Type string // the media type that its sender claims
	Data []byte
}
