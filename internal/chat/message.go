package chat

// MessageKind is what a message from the bot is for.
type MessageKind string

// The kinds of message.
const (
	Answer   MessageKind = "answer"   // the model's answer, or a part of it
	Notice   MessageKind = "notice"   // the bot's own words, in place of an answer
	Progress MessageKind = "progress" // a thinking message: always Literal, and notifies nobody
)

// Message is something for the bot to show. Whatever its text, it pings nobody and makes the
// platform fetch no link.
type Message struct {
	// Key is the same on every try at one post, and differs from every other in its thread.
	Key  string      `json:"key"`
	Kind MessageKind `json:"kind"`
	// Text is rendered in the platform's dialect and fits its limit. If Literal is set, it is
	// instead plain text within Traits.LiteralLimit, to be shown character for character.
	Text    string   `json:"text,omitempty"`
	Literal bool     `json:"literal,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	File    *File    `json:"file,omitempty"` // a message with a file is Literal, short and has no buttons
	// Ping lists those whom our own code notifies, as "user:ID" or "group:" and an id or a name.
	// The platform adds their mentions beside Text on Post, and skips those that it does not know.
	Ping []string `json:"ping,omitempty"`
	More bool     `json:"more,omitempty"` // further parts of the same reply follow

	// Question is zero for a message at the top level of a channel that replies to nothing. Find
	// then looks among the channel's latest messages.
	Question Question `json:"question,omitzero"`
	// After is the bot's previous reply in the thread, if it made one. Find looks only past it,
	// which tells apart two replies with the same text.
	After MessageID `json:"after,omitempty"`
}

// Question is the message that the bot is replying to.
type Question struct {
	ID MessageID `json:"id"`
	// Topic is the start of its text, to name a thread by where the platform has to open one.
	Topic string `json:"topic,omitempty"`
}

// Button is a button on one of the bot's messages. A press hands back Action and Value.
type Button struct {
	Label  string `json:"label,omitempty"`
	Action string `json:"action"` // a lower-case word, unique within its message
	Value  string `json:"value"`  // 80 bytes at most
}

// File is a text file that the bot attaches.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
