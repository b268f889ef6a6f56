package chat

import (
	"context"
	"time"

	"bobbin/internal/markdown"
	"bobbin/internal/pace"
)

// Platform is a place where people talk to the bot.
//
// Its methods are safe for concurrent use, also before Listen has connected. Apart from Listen,
// each makes one attempt under a deadline of its own, never sleeps, returns as soon as ctx ends,
// and fails with a *SendError: the caller owns waiting and retrying.
type Platform interface {
	Traits() Traits

	// Listen submits events, live and missed, until ctx ends, and then returns nil. It outlasts
	// any outage, and fails only for a cause that the operator must remove, naming the fix.
	Listen(ctx context.Context, in Inbox, state State) error

	// Resolve fills in what takes a lookup: the author's name and zone, and the names of those
	// whom the text mentions. Whatever it cannot look up at once stays as it was.
	Resolve(ctx context.Context, e Event) Event

	// Standing looks up what bears on a person's rights, as of at most a minute ago (a guest's
	// status may be older). It fails rather than guess.
	Standing(ctx context.Context, t Thread, p Person) (Standing, error)

	// InChannel tells whether a person can still read a thread's channel. Only jobs ask: a message proves it.
	InChannel(ctx context.Context, t Thread, person string) (bool, error)
	// Download returns a file of a message in the thread. It fails with ErrTooLarge, without
	// reading on, past limit bytes, and never returns a sign-in page in the file's place.
	Download(ctx context.Context, t Thread, message MessageID, file Attachment, limit int64) ([]byte, error)

	// History returns the thread's first message and the latest ones that precede before, oldest
	// first, resolved, and at most limit in all. It leaves out thinking messages.
	History(ctx context.Context, t Thread, before MessageID, limit int) ([]Event, error)

	// Typing starts or ends the platform's cheap sign of life. A post ends it too.
	Typing(ctx context.Context, t Thread, q Question, on bool) error

	// Post writes m in the thread, opening the thread if need be. If the thread's first message
	// is gone, m must not be left in the open channel.
	Post(ctx context.Context, t Thread, m Message) (MessageID, error)

	// Find returns the message that an earlier Post of m made, or "" if it made none. A thinking
	// message is found whatever it has been edited to, as long as it keeps its buttons.
	// Find fails with Gone if m's question has been deleted and m is not there.
	Find(ctx context.Context, t Thread, m Message) (MessageID, error)

	// Edit replaces the text and the buttons of a Literal message.
	Edit(ctx context.Context, t Thread, id MessageID, m Message) error

	Delete(ctx context.Context, t Thread, id MessageID) error
}

// Service is a platform outside this process, with what the operator's tools ask of it.
type Service interface {
	Platform
	// Connected tells whether events flow.
	Connected() bool
	// ChannelName returns "" if the channel has no name, or the service does not tell it at once.
	ChannelName(ctx context.Context, t Thread) string
	// Link returns a message's link, or "", without a call. Locate is its reverse.
	Link(t Thread, id MessageID) string
	Locate(link string) (MessageID, bool)
	// Check examines the set-up and those of some channels that are its own, beside a number of
	// running bots. It needs no Listen, and changes nothing.
	Check(ctx context.Context, channels []string, bots int) []Finding
}

// Traits are a platform's limits, as data. A zero rate is no limit.
type Traits struct {
	Name string // as in Thread.Platform

	// Watch is set by a platform that is part of this process. It is called at once with each change
	// of a running turn, in place of a thinking message, and must not block.
	Watch func(Thread, Outlook)
	// Approvals is the channel for requests that their asker may not decide, if there is one.
	Approvals string

	Dialect      markdown.Dialect
	LiteralLimit int // the most UTF-16 units in a Literal message
	MaxParts     int // an answer that needs more messages than this is attached as a file

	// Edits is what the edits and deletions of all thinking messages together may spend.
	Edits pace.Rate
	// EditGap is the least time between two edits of one message.
	EditGap time.Duration
	// Posts and ChannelPosts are what answers and thinking messages share, on the whole platform
	// and among the threads of one channel. Only thinking messages are held to them.
	Posts, ChannelPosts pace.Rate
	// Typing is what signs of life may spend, and TypingLasts how long one shows.
	Typing      pace.Rate
	TypingLasts time.Duration
}

// Local tells whether the platform is part of this process.
func (t Traits) Local() bool { return t.Watch != nil }

// Inbox takes one platform's events.
type Inbox interface {
	// Submit queues e behind the events before it, and blocks only while that queue is full.
	// It calls done once, in order, when e is stored or found to be of no interest, or with the
	// reason why it could not be stored. done must not block for long.
	Submit(e Event, done func(error))

	// Threads lists the conversations that have been active since a time, the latest first.
	Threads(ctx context.Context, since time.Time) ([]Thread, error)

	// Joined tells whether the bot has been addressed in a thread.
	Joined(ctx context.Context, t Thread) (bool, error)
}

// State is a platform's own small, durable key-value store.
type State interface {
	Get(ctx context.Context, key string) (string, error) // "" if key was never set
	Set(ctx context.Context, key, value string) error
	// Update replaces a value with what change makes of it, atomically. It may call change more than once.
	Update(ctx context.Context, key string, change func(old string) (string, error)) error
	// Nodes tells how many processes share the state at present, each with a connection of its own.
	Nodes() int
}
