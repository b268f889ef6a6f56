// Package chat holds the words that the agent and every platform share.
//
// Values of the types with JSON tags are stored, so their tags are part of the store's format.
package chat

import (
	"strings"
	"time"
)

// Thread is the address of one conversation: both its key in the store and the target of replies.
type Thread struct {
	Platform  string `json:"platform"`
	Workspace string `json:"workspace,omitempty"` // a Slack team or a Discord server
	Channel   string `json:"channel"`             // the channel that holds the thread
	// ID is the thread's first message. It is empty where the channel itself is the
	// conversation, as a person's top-level direct messages are.
	ID     MessageID `json:"id,omitempty"`
	Direct bool      `json:"direct,omitempty"` // only the bot and one person can read it
}

// Web is the platform of the console and the API. Its threads are direct, but its two channels are nobody's own.
const Web = "web"

// Place identifies the thread's channel across platforms.
func (t Thread) Place() string { return t.Platform + "/" + t.Workspace + "/" + t.Channel }

// Key identifies the thread across platforms.
func (t Thread) Key() string { return t.Place() + "/" + string(t.ID) }

// ThreadAt is the reverse of Key and of Place, neither of which tells whether a thread is Direct.
func ThreadAt(key string) Thread {
	parts := append(strings.SplitN(key, "/", 4), "", "", "")
	return Thread{Platform: parts[0], Workspace: parts[1], Channel: parts[2], ID: MessageID(parts[3])}
}

// Who identifies a person of the thread's platform across platforms.
func (t Thread) Who(person string) string { return t.Platform + "/" + person }

// MessageID is a platform's name for a message, unique within its channel.
type MessageID string

// Person is the author of an event.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Zone string `json:"zone,omitempty"` // an IANA time zone, where the platform gives one
	Bot  bool   `json:"bot,omitempty"`  // any bot or webhook, this one included
	Self bool   `json:"self,omitempty"` // this bot; only History returns its messages
	// Elsewhere is set if the event placed them in another workspace, which a lookup may not show.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Operator is whoever runs the bot from its own machine, and so holds every right.
	Operator bool `json:"operator,omitempty"`
}

// Operator returns whoever runs the bot, as the author of a message.
func Operator() Person {
	return Person{ID: "operator", Name: "Operator", Zone: "Local", Operator: true}
}

// Standing is what the platform knows that bears on a person's rights in a thread.
type Standing struct {
	// Guest is set for someone who is not a full member: on Slack a guest or a person from another
	// organisation, on Discord the author of a direct message who is in no served server.
	Guest bool
	// Groups holds the id, and the name in lower case, of each of their user groups or roles.
	Groups []string
	// Private is set for a thread that fewer people can read than can read its channel.
	Private bool
	// ThreadsOnly is set if the channel takes no message outside its threads, as a forum does.
	ThreadsOnly bool
	// Category is the id of the category that holds the thread's channel, if there is one.
	Category string
}

// Member is a person with their present standing. It is never stored.
type Member struct {
	Person
	Standing
}

// Attachment describes a file that came with a message. Platform.Download fetches it.
type Attachment struct {
	ID   string `json:"id"` // unique within its message
	Name string `json:"name"`
	Type string `json:"type,omitempty"` // a media type, as claimed
	Size int64  `json:"size,omitempty"` // in bytes, as claimed; 0 if unknown
	// Pasted is set for the file that a platform makes of a message too long to send.
	Pasted bool `json:"pasted,omitempty"`
}

// EventKind is what a person did.
type EventKind string

// The kinds of event.
const (
	Said    EventKind = "said"    // wrote a message
	Pressed EventKind = "pressed" // pressed one of the bot's buttons
	Deleted EventKind = "deleted" // deleted the message named by ID; the author may be unknown
	// Rated is a thumb up or down on the bot's message named by ID. Its Thread need only name the platform.
	Rated EventKind = "rated"
)

// Event is something that happened in a channel which the bot can see.
// The same event may be submitted any number of times: the inbox keeps the first.
type Event struct {
	Kind   EventKind `json:"kind"`
	Thread Thread    `json:"thread"` // for a top-level message, the thread that it would begin
	ID     MessageID `json:"id"`     // for Pressed, an id of that one press
	// Alias is a second id that copies of one message share although their IDs differ.
	Alias  string    `json:"alias,omitempty"`
	Author Person    `json:"author,omitzero"`
	Time   time.Time `json:"time"` // by the platform's clock

	// Text is what the author typed, free of the platform's escapes and of a leading or
	// trailing mention of the bot.
	Text  string       `json:"text,omitempty"`
	Files []Attachment `json:"files,omitempty"`
	// Title is set on the first message of a forum post, as "Title [tag, tag]".
	Title string `json:"title,omitempty"`
	// Category is the id of the category that holds a message's channel, if there is one.
	Category string `json:"-"`
	// Addressed is set for a mention of the bot, a reply to it and a direct message.
	Addressed bool `json:"addressed,omitempty"`
	// Aside is set if the message mentions or replies to someone else.
	Aside bool `json:"aside,omitempty"`

	// Job is set by the scheduler, whose events are no messages of the platform's.
	Job Job `json:"job,omitzero"`
	// Unasked is set by the inbox for a question in a help channel that does not mention the bot.
	Unasked bool `json:"unasked,omitempty"`

	Button Button `json:"button,omitzero"` // for Pressed; its Label may be empty

	// For Rated: 1 or -1, and whether it was taken back.
	Score     int  `json:"-"`
	Retracted bool `json:"-"`
}

// Job names the scheduled job that an event is an occurrence of.
type Job struct {
	ID        string `json:"id"`
	Recurring bool   `json:"recurring,omitempty"`
}

// Command is a word that the bot obeys without the model.
type Command string

// The commands.
const (
	Stop      Command = "stop"
	Reset     Command = "reset"
	Help      Command = "help"
	Memory    Command = "memory"
	Schedules Command = "schedules"
	ForgetMe  Command = "forget me"
)

// Command returns the command that a message is, if it says nothing else. An adapter must add
// nothing to the text of one.
func (e Event) Command() Command {
	if len(e.Files) > 0 || e.Job.ID != "" || e.Unasked {
		return ""
	}
	switch strings.ToLower(strings.Trim(e.Text, " \t\n`/!?.,:！？。，：")) {
	case "stop", "停止":
		return Stop
	case "reset", "重置":
		return Reset
	case "help", "帮助":
		return Help
	case "memory", "记忆":
		return Memory
	case "schedules", "定时任务":
		return Schedules
	case "forget me", "忘记我":
		return ForgetMe
	}
	return ""
}
