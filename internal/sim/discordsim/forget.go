package discordsim

import (
	"maps"
	"slices"
	"time"
)

// Forget implements sim.Platform. A thread stays listed as archived for a day, or the bot would look
// for it at each catch-up. It also empties Stats.Calls.
func (s *Server) Forget(before time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.record.Forget(before) {
		delete(s.messages, m.ID)
		if thread := s.channels[m.ID]; thread != nil {
			thread.archived, thread.messages = time.Now(), nil
		}
	}
	for id, c := range s.channels {
		if c.parent == nil {
			c.messages = slices.DeleteFunc(c.messages, func(m *message) bool { return s.messages[m.id] == nil })
		} else if !c.archived.IsZero() && time.Since(c.archived) > 24*time.Hour {
			delete(s.channels, id)
		}
	}
	maps.DeleteFunc(s.nonces, func(_, id string) bool { return s.messages[id] == nil })
	maps.DeleteFunc(s.interactions, func(_ string, press *interaction) bool { return press.expires.Before(before) })
	s.stats.Calls = nil
}
