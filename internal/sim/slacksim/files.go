package slacksim

import (
	"cmp"
	"io"
	"net/http"
	"net/url"

	"bobbin/internal/sim"
)

// Downloads stands for a method in Handle and Calls: the fetching of any file's bytes.
const Downloads = "downloads"

func (s *Server) attach(files []sim.File) []Object {
	described := make([]Object, len(files))
	for i, f := range files {
		id := s.nextID("F")
		s.files[id] = f
		described[i] = s.describe(id)
	}
	return described
}

func (s *Server) describe(id string) Object {
	f, link := s.files[id], s.http.URL+"/files/"+id
	return Object{
		"id": id, "name": f.Name, "title": f.Name, "mimetype": f.Type, "size": len(f.Data),
		"mode": "hosted", "url_private": link, "url_private_download": link,
	}
}

func (s *Server) fileInfo(args url.Values) reply {
	if _, found := s.files[args.Get("file")]; !found {
		return failed("file_not_found")
	}
	return ok(Object{"file": s.describe(args.Get("file"))})
}

// serveFile answers a request that may not read the file with a sign-in page, and status 200.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.calls[Downloads]++
	handler := s.handlers[Downloads]
	f, found := s.files[r.PathValue("file")]
	_, lacks := s.lacks("files:read")
	s.mu.Unlock()
	switch {
	case handler != nil:
		handler(w, r)
	case lacks || r.Header.Get("Authorization") != "Bearer "+BotToken:
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in | Slack</title>")
	case !found:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", cmp.Or(f.Type, "application/octet-stream"))
		_, _ = w.Write(f.Data)
	}
}
