package slacksim

import (
	"slices"
	"time"
)

// Forget implements sim.Platform.
func (s *Server) Forget(before time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.record.Forget(before) {
		files, _ := s.wire[m.ID]["files"].([]Object)
		for _, file := range files {
			delete(s.files, str(file["id"]))
		}
		delete(s.wire, m.ID)
		delete(s.under, m.ID)
	}
	for place, all := range s.under {
		s.under[place] = slices.DeleteFunc(all, func(ts string) bool { return s.wire[ts] == nil })
	}
}
