package discordsim

import (
	"fmt"
	"net/http"
	"strconv"

	"bobbin/internal/sim"
)

// ExpireLinks ends the attachments' links so far. Reading a message gives new ones.
func (s *Server) ExpireLinks() { s.locked(func() { s.signature++ }) }

func (s *Server) attachments(m *message) []Object {
	files := []Object{}
	for i, f := range m.files {
		file := Object{
			"id": strconv.FormatInt(number(m.id)+int64(i)+1, 10), "filename": f.Name, "size": len(f.Data),
			"url": fmt.Sprintf("%s/attachments/%s/%d?hm=%d", s.URL(), m.id, i, s.signature),
		}
		if f.Type != "" {
			file["content_type"] = f.Type
		}
		files = append(files, file)
	}
	return files
}

// serveFile is the CDN, which knows nothing of bots and must not be shown a token.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.record.Problem("a token sent along with a download")
	}
	if s.intercepted(w, r) {
		return
	}
	var files []sim.File
	s.locked(func() {
		if m := s.messages[r.PathValue("message")]; m != nil && r.URL.Query().Get("hm") == strconv.Itoa(s.signature) {
			files = m.files
		}
	})
	i, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || i < 0 || i >= len(files) {
		http.Error(w, "This content is no longer available.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", files[i].Type)
	_, _ = w.Write(files[i].Data)
}
