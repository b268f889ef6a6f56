package bolt

import (
	"slices"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// A sync takes about as long as a turn needs to get ready. So a finished thread that gains an input
// is handed over while that is on its way to disk, and its lease says when it has arrived.

// early is the inputs of a thread that the file does not show yet.
type early struct {
	inputs []memory.Input
	synced chan struct{}
}

// foresee notes an input that is about to be synced, if its thread has no other work.
func (ls *leases) foresee(t chat.Thread, in memory.Input) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.slots[t.Key()]
	if s == nil {
		s = &slot{thread: t, early: early{synced: make(chan struct{})}}
		ls.slots[t.Key()] = s
		ls.ready(s)
	}
	if s.early.synced != nil {
		s.early.inputs = append(s.early.inputs, in)
	}
}

// unsee takes back a thread whose input could not be synced.
func (ls *leases) unsee(t chat.Thread) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if s := ls.slots[t.Key()]; s != nil && s.early.synced != nil {
		ls.drop(s)
		delete(ls.slots, t.Key())
	}
}

func (ls *leases) foreseen(t chat.Thread) []memory.Input {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if s := ls.slots[t.Key()]; s != nil {
		return slices.Clip(s.early.inputs)
	}
	return nil
}
