package slacksim

import "time"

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
	}
}
