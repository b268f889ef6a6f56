package llm

// Cause is why a request failed for good, in the terms that the person who asked cares about.
type Cause int

// The causes of failure.
const (
	Unavailable   Cause = iota // down, overloaded or too slow, even after retries
	Misconfigured              // a wrong key, address or model name, or a request that it rejects
	NoCredit                   // the account's balance or quota is used up
	TooLong                    // the request does not fit, however much is left out
	Filtered                   // the provider's content filter stopped it
	Empty                      // the model keeps replying with nothing
)

// Error is a request that failed for good. Its text is for the operator, and names the fix.
type Error struct {
	Cause Cause
	// OfRequest is set if the provider objected to what this request held, and may take another.
	OfRequest bool
	Err       error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
