// Package modelsim is a scripted OpenAI-compatible model on loopback. It speaks chat completions
// and the Responses API, and refuses a history that any widely used provider would.
package modelsim

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Name is the one model that a Server lists.
const Name = "sim"

// Server is the model. It is safe for concurrent use.
type Server struct {
	Embeddings Embeddings

	http    *httptest.Server
	closing chan struct{} // ends the replies that are waiting
	refused func(error)

	mu       sync.Mutex
	script   func(Request) Reply
	requests []Request
	count    int // of the requests, forgotten or not
}

// New starts a server that lasts as long as the test, and fails it on a malformed request.
func New(t testing.TB) *Server {
	s := Start(func(err error) { t.Errorf("the model refused a request: %v", err) })
	t.Cleanup(s.Close)
	return s
}

// Start starts a server that tells refused of each malformed request. Until it is given a script,
// it answers "OK." to everything.
func Start(refused func(error)) *Server {
	s := &Server{closing: make(chan struct{}), refused: refused}
	s.Script(func(Request) Reply { return Reply{Text: "OK."} })
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.serve(parseChat, chatEvents))
	mux.HandleFunc("POST /v1/responses", s.serve(parseResponses, responsesEvents))
	mux.HandleFunc("POST /v1/embeddings", s.embed)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, encode(object{"object": "list", "data": []object{{"id": Name, "object": "model"}}}))
	})
	s.http = httptest.NewServer(mux)
	return s
}

// Close stops the server.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// URL returns the base_url to configure.
func (s *Server) URL() string { return s.http.URL + "/v1" }

// Script sets how later requests are answered. The script is called concurrently.
func (s *Server) Script(script func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests returns every request for a completion so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Forget empties Requests, which keeps a long run from growing.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// InTurn returns a script that gives the replies in order, and then repeats the last.
func InTurn(replies ...Reply) func(Request) Reply {
	var asked atomic.Int64
	return func(Request) Reply { return replies[min(int(asked.Add(1)), len(replies))-1] }
}

func (s *Server) serve(parse func([]byte) (Request, error), events func(Request, Reply) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		req, err := parse(body)
		req.Raw, req.Path, req.Header = string(body), r.URL.Path, r.Header
		script := s.record(&req)
		if err != nil {
			s.refused(err)
			script = InTurn(Failure(http.StatusBadRequest, "invalid_request_error", err.Error()))
		}
		reply := script(req)
		if reply.SSE == "" && reply.Status == 0 {
			reply.SSE = strings.Join(events(req, reply), "\n\n") + "\n\n"
		}
		s.send(r.Context(), w, reply)
	}
}

func (s *Server) record(req *Request) (script func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	req.Number = s.count
	s.requests = append(s.requests, *req)
	return s.script
}

func (s *Server) send(ctx context.Context, w http.ResponseWriter, reply Reply) {
	wait(ctx, s, time.After(reply.Delay))
	if reply.Hang || reply.Until != nil && !reply.Stall {
		wait(ctx, s, reply.Until)
	}
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, reply.Body)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	events := strings.SplitAfter(reply.SSE, "\n\n")
	for i, event := range events {
		if (reply.Cut || reply.Stall) && i == len(events)/2 {
			_ = http.NewResponseController(w).Flush()
			if reply.Cut {
				panic(http.ErrAbortHandler)
			}
			wait(ctx, s, reply.Until)
		}
		fmt.Fprint(w, event)
	}
}

// wait drops the connection if the client leaves, or the server closes, before until yields.
func wait[T any](ctx context.Context, s *Server, until <-chan T) {
	select {
	case <-until:
		return
	case <-ctx.Done():
	case <-s.closing:
	}
	panic(http.ErrAbortHandler)
}
