package bolt

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// leases knows, for each unfinished thread, who holds it or what it waits for.
type leases struct {
	mu       sync.Mutex // guards all that follows, and every slot
	slots    map[string]*slot
	epoch    uint64
	arrivals list.List // of *slot
	line     line
	stirred  [2]chan struct{} // by lane; closed when it gains a thread, nil if nobody waits

	meters map[string]memory.Meter // as committed
	held   map[string]int          // the sum of the holds on each meter
}

// slot is one unfinished thread.
type slot struct {
	thread    chat.Thread
	recovered bool
	early     early

	// While it is held:
	epoch  uint64
	alarm  chan struct{}
	end    context.CancelCauseFunc
	holds  map[string]int
	erased []string // people of its platform, since it was claimed

	// While it waits:
	arrival *list.Element
	timer   *time.Timer
	ticket  *ticket // kept through a lease that came from Arrivals
}

func newLeases() *leases {
	return &leases{slots: map[string]*slot{}, line: line{people: map[string]customer{}}, meters: map[string]memory.Meter{}, held: map[string]int{}}
}

// arrive notes that a thread has gained an input.
func (ls *leases) arrive(t chat.Thread) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.slots[t.Key()]
	if s == nil {
		s = &slot{thread: t}
		ls.slots[t.Key()] = s
	}
	if s.early.synced != nil {
		close(s.early.synced)
		s.early = early{}
	}
	select {
	case s.alarm <- struct{}{}:
	default:
		ls.ready(s)
	}
}

// recover notes a thread that an earlier process left unfinished.
func (ls *leases) recover(t chat.Thread) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := &slot{thread: t, recovered: true}
	ls.slots[t.Key()] = s
	ls.ready(s)
}

func (ls *leases) await(ctx context.Context, lane memory.Lane) error {
	ls.mu.Lock()
	if ls.first(lane) != nil {
		ls.mu.Unlock()
		return ctx.Err()
	}
	if ls.stirred[lane] == nil {
		ls.stirred[lane] = make(chan struct{})
	}
	stirred := ls.stirred[lane]
	ls.mu.Unlock()
	select {
	case <-stirred:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (ls *leases) claim(ctx context.Context, lane memory.Lane) (memory.Lease, bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.first(lane)
	if s == nil {
		return memory.Lease{}, false
	}
	ls.withdraw(s)
	if lane == memory.Line {
		ls.line.serve(s)
	}
	ls.epoch++
	ctx, s.end = context.WithCancelCause(ctx)
	s.epoch, s.alarm, s.holds = ls.epoch, make(chan struct{}, 1), map[string]int{}
	return memory.Lease{Thread: s.thread, Epoch: s.epoch, Recovered: s.recovered, Alarm: s.alarm, Syncing: s.early.synced, Context: ctx}, true
}

// mayCommit tells whether a lease is held. It ends one whose change would undo an erasure.
func (ls *leases) mayCommit(l memory.Lease, c memory.Change) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.holder(l)
	if s != nil && slices.ContainsFunc(s.erased, func(person string) bool { return slices.Contains(c.Quoted(l.Thread), l.Thread.Who(person)) }) {
		ls.revoke(s)
		return false
	}
	return s != nil
}

// erasing notes that the present holders may have read words that are about to be erased.
func (ls *leases) erasing(platform, person string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, s := range ls.slots {
		if s.epoch != 0 && s.thread.Platform == platform {
			s.erased = append(s.erased, person)
		}
	}
}

// changed gives a new owner to a thread that was changed without its lease, unless it is finished.
func (ls *leases) changed(thread string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if s := ls.slots[thread]; s != nil {
		ls.revoke(s)
	}
}

func (ls *leases) release(l memory.Lease, r memory.Release) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.vacate(l)
	if s == nil {
		return
	}
	s.recovered = false
	if ls.line.join(s, r.Line); r.Line != "" {
		ls.stir(memory.Line)
	}
	if !r.Wake.IsZero() {
		s.timer = time.AfterFunc(time.Until(r.Wake), func() { ls.wake(s) })
	} else if r.Line == "" {
		delete(ls.slots, l.Thread.Key())
	}
}

func (ls *leases) abandon(l memory.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if s := ls.holder(l); s != nil {
		ls.revoke(s)
	}
}

func (ls *leases) wake(s *slot) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if s.timer != nil { // else it was claimed while the timer fired
		ls.ready(s)
	}
}

func (ls *leases) close() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, s := range ls.slots {
		ls.drop(s)
	}
}

// The methods below need ls.mu held.

// holder returns the slot that l holds, or nil if l has ended.
func (ls *leases) holder(l memory.Lease) *slot {
	if s := ls.slots[l.Thread.Key()]; s != nil && s.epoch != 0 && s.epoch == l.Epoch {
		return s
	}
	return nil
}

// vacate ends a lease and returns its slot, or nil if it had ended already.
func (ls *leases) vacate(l memory.Lease) *slot {
	s := ls.holder(l)
	if s == nil {
		return nil
	}
	for meter := range s.holds {
		ls.hold(s, meter, 0)
	}
	s.end(memory.ErrLeaseLost)
	s.epoch, s.alarm, s.end, s.holds, s.erased = 0, nil, nil, nil, nil
	return s
}

// drop leaves a thread neither held nor waiting.
func (ls *leases) drop(s *slot) {
	ls.withdraw(s)
	ls.vacate(memory.Lease{Thread: s.thread, Epoch: s.epoch})
}

// revoke ends a thread's lease, if it has one, as a crash would, and puts it in Arrivals.
func (ls *leases) revoke(s *slot) {
	if ls.vacate(memory.Lease{Thread: s.thread, Epoch: s.epoch}) != nil {
		s.recovered = true
	}
	ls.ready(s)
}

// ready puts a thread in Arrivals, unless it is there or is held.
func (ls *leases) ready(s *slot) {
	if s.epoch == 0 && s.arrival == nil {
		s.arrival = ls.arrivals.PushBack(s)
		ls.stir(memory.Arrivals)
	}
}

// withdraw takes a thread out of all that it waits in.
func (ls *leases) withdraw(s *slot) {
	if s.arrival != nil {
		ls.arrivals.Remove(s.arrival)
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.arrival, s.timer = nil, nil
	ls.line.stepAside(s)
}

func (ls *leases) first(lane memory.Lane) *slot {
	if lane == memory.Line {
		return ls.line.first()
	}
	if front := ls.arrivals.Front(); front != nil {
		return front.Value.(*slot)
	}
	return nil
}

func (ls *leases) stir(lane memory.Lane) {
	if ls.stirred[lane] != nil {
		close(ls.stirred[lane])
		ls.stirred[lane] = nil
	}
}
