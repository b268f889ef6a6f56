package chat

import (
	"context"
	"errors"
)

// Local is embedded by a platform that is part of this process, for the methods of Platform that
// only a chat service has a use for.
type Local struct{}

// Resolve has nothing to look up.
func (Local) Resolve(_ context.Context, e Event) Event { return e }

// Standing knows of no guests or groups.
func (Local) Standing(context.Context, Thread, Person) (Standing, error) { return Standing{}, nil }

// InChannel shuts nobody out.
func (Local) InChannel(context.Context, Thread, string) (bool, error) { return true, nil }

// Download fails, since no message comes with a file.
func (Local) Download(context.Context, Thread, MessageID, Attachment, int64) ([]byte, error) {
	return nil, &SendError{Failure: Refused, Err: errors.ErrUnsupported}
}

// History is empty: a thread begins with a message to the bot.
func (Local) History(context.Context, Thread, MessageID, int) ([]Event, error) { return nil, nil }

// Typing does nothing. Traits.Watch is the sign of life.
func (Local) Typing(context.Context, Thread, Question, bool) error { return nil }

// Find finds nothing, so a post that a crash left in doubt is made again.
func (Local) Find(context.Context, Thread, Message) (MessageID, error) { return "", nil }

// Edit does nothing.
func (Local) Edit(context.Context, Thread, MessageID, Message) error { return nil }

// Delete does nothing. There are no thinking messages.
func (Local) Delete(context.Context, Thread, MessageID) error { return nil }

// Submit returns once an event is stored, for a platform that has nothing to acknowledge.
func Submit(in Inbox, e Event) error {
	stored := make(chan error, 1)
	in.Submit(e, func(err error) { stored <- err })
	return <-stored
}
