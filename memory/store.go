// Package memory defines what the bot remembers, and the Store that keeps it.
//
// A store may be shared by several processes, so all that they must agree on goes through it:
// which events were seen, who owns a thread, whose turn is next and what has been spent.
// Records are stored by their JSON tags, which are therefore part of the format.
package memory

import (
	"context"
	"errors"
	"time"

	"bobbin/internal/chat"
)

// ErrLeaseLost means that a lease has ended, so that its thread may have another owner.
var ErrLeaseLost = errors.New("the lease on the thread was lost")

// Store keeps threads. Its methods are safe for concurrent use, and those that write return only
// once the write is durable. The storetest package holds every implementation to this contract.
type Store interface {
	// Enqueue puts each input through its thread's Intake, in order, all or none.
	// A thread that gains an input enters the Arrivals lane, or alarms its holder.
	Enqueue(ctx context.Context, inputs []Input) ([]Fate, error)

	// Await waits until a lane holds a thread. Claim takes the lane's next thread, and reports
	// false if there is none after all. They are apart so that a caller can find a free worker in
	// between, and the choice is made as late as possible.
	Await(ctx context.Context, lane Lane) error
	Claim(ctx context.Context, lane Lane) (Lease, bool, error)
	// InLine counts the threads that have a place in the Line: one person's, and all.
	InLine(ctx context.Context, person string) (own, all int, err error)
	// Commit applies a change, all or nothing, or fails with ErrLeaseLost. It returns the inputs
	// past c.Seen. If there are any, c.Release is ignored and the lease goes on.
	// After any other error the change may have been applied: it is safe to commit the same one again.
	Commit(ctx context.Context, l Lease, c Change) ([]Input, error)
	// Abandon ends a lease as a crash would. It does nothing if the lease has ended.
	Abandon(l Lease)
	// Reserve sets amounts aside on meters, all or none, or returns the first that is full. A hold
	// replaces the lease's earlier one on its meter, and lasts until the lease charges that meter
	// or ends.
	Reserve(ctx context.Context, l Lease, holds ...Hold) (*Refusal, error)

	// Load returns a thread's state, which is zero for a new thread.
	Load(ctx context.Context, t chat.Thread) (State, error)
	// Inputs returns a thread's waiting inputs past a sequence number, in order.
	Inputs(ctx context.Context, t chat.Thread, after uint64) ([]Input, error)
	// Entries returns the part of a thread's transcript that a view shows, in order.
	Entries(ctx context.Context, t chat.Thread, v View) ([]Entry, error)
	// File returns what was read from an attachment, and whether it has been read.
	File(ctx context.Context, t chat.Thread, message chat.MessageID, id string) (File, bool, error)
	// Threads lists the threads that have had input since a time, the latest first: those of one
	// platform, or with "" of all.
	Threads(ctx context.Context, platform string, since time.Time) ([]chat.Thread, error)
	// Search lists, in the order of their keys, a platform's threads in which any record but a file holds a clue.
	Search(ctx context.Context, platform string, clue Clue) ([]chat.Thread, error)
	// Unfinished lists the threads that have work left, held or not, in no order.
	Unfinished(ctx context.Context) ([]chat.Thread, error)

	Values

	// Erase notes the time under ErasedKey, and then applies Record.Erase to every thread of a
	// platform. A thread that it changes loses its lease, as in a crash, and enters Arrivals unless
	// it is finished. Any other lease that was held meanwhile is lost at its first commit that has Quoted
	// the person. It returns how many threads it changed, and is safe to repeat.
	Erase(ctx context.Context, platform, person string) (threads int, err error)
	// Wipe clears what has been deleted out of the store's files, as far as it can.
	Wipe(ctx context.Context) error
	// Expire removes the finished threads that have had no input since a time, the values
	// logged before it, and all bookkeeping that has served its purpose.
	Expire(ctx context.Context, before time.Time) error
}

// Lane is a queue of threads that wait for an owner.
type Lane int

const (
	// Arrivals holds the threads that have new input, have reached their wake time or were
	// abandoned. The first to come is the first served.
	Arrivals Lane = iota
	// Line holds the threads that were released to wait for a worker. People take turns in it,
	// however many threads each has there.
	Line
)

// Lease is the sole ownership of a thread. It keeps itself alive until it is released or abandoned.
type Lease struct {
	Thread chat.Thread
	Epoch  uint64 // rises with each claim of the thread
	// Recovered is set if the previous holder may have died, leaving things done but not recorded.
	Recovered bool
	// Alarm receives soon after the thread gains an input.
	Alarm <-chan struct{}
	// Syncing is set if the thread's input is still on its way to disk. It is closed once that has
	// arrived, and otherwise the lease is lost. Until then the holder may read and commit, but not act.
	Syncing <-chan struct{}
	// Context ends with the lease, and with the context that was given to Claim.
	Context context.Context
}

// Synced waits until the holder may act, and fails if it never may.
func (l Lease) Synced() error {
	if l.Syncing != nil {
		select {
		case <-l.Syncing:
		case <-l.Context.Done():
		}
	}
	return context.Cause(l.Context)
}

// Change is what one commit does to a thread.
type Change struct {
	State   State
	Entries []Entry          // added to the transcript
	Erased  []chat.MessageID // their entries and files are removed, by Change.Delete
	Unsaid  chat.MessageID   // a turn whose answer is replaced by Entry.Unsaid, likewise
	Files   []File
	Taken   []Input           // removed from the inbox
	Values  map[string]string // set, as by Values.Set
	Charges []Charge          // added to meters
	Seen    uint64            // the last input that the holder knows of
	Release *Release          // ends the lease
}

// Release says when a thread next needs an owner, apart from when it gains input.
// The zero Release says that the thread has nothing left to do.
type Release struct {
	Wake time.Time // enters Arrivals then
	// Line puts the thread in the Line for this person. A thread keeps its place there through
	// leases that come from Arrivals and end with the same Line.
	Line string
}
