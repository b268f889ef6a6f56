package discordsim

import (
	"maps"
	"slices"
	"time"
)

// Forget implements sim.Platform. It also empties Stats.Calls.
func (s *Server) Forget(before time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.record.Forget(before) {
		delete(s.messages, m.ID)
		delete(s.channels, m.ID) // the thread that it began
	}
	for _, c := range s.channels {
		if c.parent == nil {
			c.messages = slices.DeleteFunc(c.messages, func(m *message) bool { return s.messages[m.id] == nil })
		}
	}
	maps.DeleteFunc(s.nonces, func(_, id string) bool { return s.messages[id] == nil })
	maps.DeleteFunc(s.interactions, func(_ string, press *interaction) bool { return press.expires.Before(before) })
	s.stats.Calls = nil
}
