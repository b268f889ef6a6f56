package slacksim

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	pingInterval = 200 * time.Millisecond // far shorter than Slack's, so that tests of silence are quick
	maxSockets   = 10
	ackWithin    = 3 * time.Second
	maxRetries   = 3
)

type envelope struct {
	ID      string          `json:"envelope_id"`
	Type    string          `json:"type"`
	Retry   int             `json:"retry_attempt"`
	Payload json.RawMessage `json:"payload"`

	to   *socket // where it was last sent, and when
	sent time.Time
}

// socket queues its writes, so that a slow bot never blocks a test.
type socket struct {
	conn *websocket.Conn
	out  chan []byte
	deaf atomic.Bool // open, but carrying nothing to the bot
}

// Connected implements sim.Platform.
func (s *Server) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.sockets, func(sock *socket) bool { return !sock.deaf.Load() })
}

// Drop implements sim.Platform. Envelopes that were sent and not acknowledged do come again.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sock := range s.sockets {
		_ = sock.conn.Close()
	}
	s.sockets = nil
}

// Deafen leaves the open sockets open, but sends no further events or pings on them.
func (s *Server) Deafen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sock := range s.sockets {
		sock.deaf.Store(true)
	}
}

// Favour sends all new envelopes to one of the open sockets, counted in the order of their opening.
func (s *Server) Favour(socket int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.favoured = s.sockets[socket]
}

// Send writes any frame to the open sockets.
func (s *Server) Send(frame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sock := range s.sockets {
		sock.out <- []byte(frame)
	}
}

// Disconnect asks the open sockets to close, for a reason such as "refresh_requested".
func (s *Server) Disconnect(reason string) { s.Send(string(disconnect(reason))) }

// TurnAway greets each new socket and then asks it to close, for a reason such as "link_disabled".
// An empty reason ends that.
func (s *Server) TurnAway(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turnAway = reason
}

// Unacked returns how many envelopes the bot has not acknowledged.
func (s *Server) Unacked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.unacked)
}

// deliver sends an envelope to any one socket, and to each new one until it is acknowledged.
// With no socket open it is lost, as in an outage that outlasts Slack's retries.
func (s *Server) deliver(kind string, retry int, payload Object) {
	if len(s.sockets) == 0 {
		return
	}
	e := &envelope{ID: s.nextID("e"), Type: kind, Retry: retry, Payload: encode(payload)}
	sock := s.favoured
	if !slices.Contains(s.sockets, sock) {
		sock = s.sockets[rand.N(len(s.sockets))]
	}
	if !sock.deaf.Load() {
		s.unacked = append(s.unacked, e)
		sock.send(e)
	}
}

func (sock *socket) send(e *envelope) {
	e.to, e.sent = sock, time.Now()
	sock.out <- encode(e)
}

// retry sends on one socket what others have left unacknowledged for long.
func (s *Server) retry(sock *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.unacked {
		if e.to != sock && e.Retry < maxRetries && time.Since(e.sent) > ackWithin && slices.Contains(s.sockets, sock) {
			e.Retry++
			sock.send(e)
		}
	}
}

func (s *Server) openConnection(url.Values) reply {
	ticket := s.nextID("t")
	s.tickets[ticket] = true
	return ok(Object{"url": "ws" + strings.TrimPrefix(s.http.URL, "http") + "/socket/" + ticket})
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.pumps.Add(1)
	defer s.pumps.Done()
	sock := s.accept(w, r)
	if sock == nil {
		return
	}
	done := make(chan struct{})
	defer close(done)
	defer func() { _ = sock.conn.Close() }()
	s.pumps.Go(func() { s.write(sock, done) })
	for {
		var ack envelope
		err := sock.conn.ReadJSON(&ack)
		s.mu.Lock()
		if err != nil {
			s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == sock })
			s.mu.Unlock()
			return
		}
		s.unacked = slices.DeleteFunc(s.unacked, func(e *envelope) bool { return e.ID == ack.ID })
		s.mu.Unlock()
	}
}

func (s *Server) accept(w http.ResponseWriter, r *http.Request) *socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.tickets[r.PathValue("ticket")] {
		s.record.Problem("a socket's address was used twice")
		http.NotFound(w, r)
		return nil
	}
	delete(s.tickets, r.PathValue("ticket"))
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil
	}
	sock := &socket{conn: conn, out: make(chan []byte, 1<<16)}
	// The greeting is written before anything is read, so that a client which leaves at once sees all of it.
	_ = conn.WriteJSON(Object{"type": "hello", "num_connections": len(s.sockets) + 1})
	switch {
	case s.turnAway != "":
		_ = conn.WriteMessage(websocket.TextMessage, disconnect(s.turnAway))
	case len(s.sockets) == maxSockets:
		_ = conn.WriteMessage(websocket.TextMessage, disconnect("too_many_websockets"))
	default:
		s.sockets = append(s.sockets, sock)
		for _, e := range s.unacked {
			e.Retry++
			sock.send(e)
		}
	}
	return sock
}

func (s *Server) write(sock *socket, done <-chan struct{}) {
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		kind, data := websocket.PingMessage, []byte(nil)
		select {
		case data = <-sock.out:
			kind = websocket.TextMessage
		case <-ping.C:
			s.retry(sock)
		case <-done:
			return
		}
		if !sock.deaf.Load() {
			_ = sock.conn.WriteMessage(kind, data) // the reader sees a broken connection too
		}
	}
}

func disconnect(reason string) []byte { return encode(Object{"type": "disconnect", "reason": reason}) }

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
