package chat

// Receipt is what the store knows of a message, for a platform whose callers wait for the reply.
type Receipt struct {
	State ReceiptState
	Turn  MessageID // the turn that it began or joined, if any
	// Reply and Steps are how that turn ended. They lack the notes under an answer, and the steps'
	// thoughts and arguments. Reply has no Kind if the turn ended without a word.
	Reply Message
	Steps []Step
	// Requests are all the thread's open requests for approval. Each one's Question is its turn.
	Requests []Message
}

// ReceiptState is how far a message has come.
type ReceiptState int

// The states of a message.
const (
	Unknown   ReceiptState = iota // it was not stored, or is a press that has been dealt with
	Underway                      // it waits or is being worked on, or its reply is about to be posted
	Undecided                     // its turn can only wait for approval
	Finished
	OverLimit // it met a rate, a budget or a full queue
	Forbidden // its author may not ask there
)

// The actions of the buttons on a request for approval.
const (
	ApproveAction = "approve"
	DenyAction    = "deny"
)
