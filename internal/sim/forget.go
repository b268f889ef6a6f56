package sim

import (
	"maps"
	"slices"
	"time"
)

// Forget drops the threads that have had no message since a time, and returns their messages.
func (r *Record) Forget(before time.Time) (gone []Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lively := map[string]bool{}
	for _, m := range r.messages {
		lively[m.Root] = lively[m.Root] || !m.Created.Before(before)
	}
	maps.DeleteFunc(r.typing, func(root string, _ []time.Time) bool { return !lively[root] })
	r.messages = slices.DeleteFunc(r.messages, func(m *Message) bool {
		if !lively[m.Root] {
			gone = append(gone, *m)
			delete(r.byID, m.ID)
		}
		return !lively[m.Root]
	})
	return gone
}
