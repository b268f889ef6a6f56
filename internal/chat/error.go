package chat

import (
	"errors"
	"time"
)

// ErrTooLarge is the cause of a download that was past its limit.
var ErrTooLarge = errors.New("the file is too large")

// Failure tells the caller of a platform what to do next.
type Failure int

// The ways in which a call fails.
const (
	Unsure  Failure = iota // it may have taken effect: look before trying again
	Later                  // it took no effect: try again, after RetryAfter if that is set
	Refused                // this content will never be accepted: reshape it
	Missing                // the message to edit or delete is gone, or past changing
	Gone                   // the thread or channel is gone, or closed to the bot: give up
)

// SendError is a failed call to a platform.
type SendError struct {
	Failure    Failure
	RetryAfter time.Duration // how long a rate limit asks to wait
	Err        error         // for the operator's log, with the fix where there is one
}

func (e *SendError) Error() string { return e.Err.Error() }
func (e *SendError) Unwrap() error { return e.Err }

// Passing tells whether another try might succeed.
func (e *SendError) Passing() bool { return e.Failure == Unsure || e.Failure == Later }

// Passing tells whether a call failed in a way that another try might not.
func Passing(err error) bool { return err != nil && Classify(err).Passing() }

// Classify returns the SendError in err. Any other error leaves the outcome unknown.
func Classify(err error) *SendError {
	if sendErr, ok := errors.AsType[*SendError](err); ok {
		return sendErr
	}
	return &SendError{Failure: Unsure, Err: err}
}
