package sim

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"bobbin/internal/pace"
)

// Verb is what a write does to a message.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Remove Verb = "remove"
)

// Write is the bot's attempt to create, change or delete a message.
type Write struct {
	Verb Verb
	Text string
}

// Fault is what goes wrong with a write.
type Fault int

// The faults.
const (
	None        Fault = iota
	RateLimited       // 429 with a wait of one second; nothing is stored
	Unavailable       // 503; nothing is stored
	Rejected          // the platform refuses the content; nothing is stored
	ReplyLost         // stored, and then the connection breaks
	ReplyHeld         // stored, and no reply comes while the caller lives
)

// Swallow acts out the faults that follow a stored write. For those it does not return.
func (f Fault) Swallow(r *http.Request) {
	if f == ReplyHeld {
		<-r.Context().Done()
	}
	if f == ReplyHeld || f == ReplyLost {
		panic(http.ErrAbortHandler)
	}
}

// Record holds a platform's messages, faults and rate limits. It is safe for concurrent use.
type Record struct {
	mu       sync.Mutex
	messages []*Message
	byID     map[string]*Message
	typing   map[string][]time.Time
	faults   func(Write) Fault
	windows  map[string]*pace.Window // nil while limits are not enforced
	refused  []string                // the bucket of each
	problems []string
}

// NewRecord returns an empty record. The test fails if it ends with problems on it.
func NewRecord(t testing.TB) *Record {
	r := &Record{byID: map[string]*Message{}, typing: map[string][]time.Time{}}
	t.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, problem := range slices.Compact(r.problems) {
			t.Error("the platform would have rejected a request:", problem)
		}
	})
	return r
}

// Add records a new message and returns it as stored.
func (r *Record) Add(m Message) Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	m.Created, m.Revisions = time.Now(), []string{m.Text}
	r.messages, r.byID[m.ID] = append(r.messages, &m), &m
	return m
}

// Change alters a message that exists.
func (r *Record) Change(id string, change func(*Message)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.byID[id]
	before := m.Text
	if change(m); m.Text != before {
		m.Revisions = append(slices.Clip(m.Revisions), m.Text)
	}
}

// Get returns a message, even a deleted one.
func (r *Record) Get(id string) (Message, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.byID[id]; m != nil {
		return *m, true
	}
	return Message{}, false
}

// Select returns the messages that match, deleted ones included, oldest first.
func (r *Record) Select(match func(Message) bool) (found []Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.messages {
		if match(*m) {
			found = append(found, *m)
		}
	}
	return found
}

// Visible returns the bot's messages that people can see, oldest first.
func (r *Record) Visible() []Message {
	return r.Select(func(m Message) bool { return m.Mine && !m.Deleted })
}

// NoteTyping records a sign of life in the thread that begins with root, or in a direct channel.
func (r *Record) NoteTyping(root string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.typing[root] = append(r.typing[root], time.Now())
}

// Typing returns the times at which NoteTyping was called for root.
func (r *Record) Typing(root string) []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.typing[root])
}

// Inject has faults decide the fate of each later write. It may block, and runs concurrently.
func (r *Record) Inject(faults func(Write) Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = faults
}

// Fate returns what goes wrong with a write. The caller must hold no lock.
func (r *Record) Fate(w Write) Fault {
	r.mu.Lock()
	faults := r.faults
	r.mu.Unlock()
	if faults == nil {
		return None
	}
	return faults(w)
}

// EnforceLimits turns the platform's rate limits on. Its limits of size always apply.
func (r *Record) EnforceLimits() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.windows = map[string]*pace.Window{}
}

// Spend counts a call in a bucket, or refuses it and returns the time to wait.
func (r *Record) Spend(bucket string, rate pace.Rate) (wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.windows == nil {
		return 0
	}
	if r.windows[bucket] == nil {
		r.windows[bucket] = &pace.Window{Rate: rate}
	}
	if wait = r.windows[bucket].Take(); wait > 0 {
		r.refused = append(r.refused, bucket)
	}
	return wait
}

// Refused returns how many calls the rate limits of some buckets have refused, or those of all.
func (r *Record) Refused(buckets ...string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, bucket := range r.refused {
		if len(buckets) == 0 || slices.Contains(buckets, bucket) {
			n++
		}
	}
	return n
}

// Problem records a request that no correct client would send.
func (r *Record) Problem(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problems = append(r.problems, fmt.Sprintf(format, args...))
}
