package discordsim

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"bobbin/internal/pace"
)

const (
	gatewayPath = "/gateway/"
	resumePath  = "/resume/"

	guildsIntent          = 1 << 0
	guildMessagesIntent   = 1 << 9
	guildReactionsIntent  = 1 << 10
	directMessagesIntent  = 1 << 12
	directReactionsIntent = 1 << 13
	contentIntent         = 1 << 15
)

// Handshake is what one connection meets. The zero Handshake is a sound one.
type Handshake struct {
	Silent      bool     // the socket opens and says nothing
	BeforeHello []Object // frames
	AfterHello  []Object
	Stall       bool // Identify and Resume get no answer
	Invalid     bool // they get op 9
	Close       int  // they get this close code
}

// session keeps its events, so that a Resume can replay those that were missed.
type session struct {
	socket  *socket // nil between connections
	intents int
	events  [][]byte
}

// command is a frame from the bot.
type command struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
}

// login is the data of an Identify or a Resume.
type login struct {
	Token     string `json:"token"`
	Intents   int    `json:"intents"`
	SessionID string `json:"session_id"`
	Seq       int    `json:"seq"`
}

// Connected implements sim.Platform.
func (s *Server) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		if session.socket != nil {
			return true
		}
	}
	return false
}

// Drop implements sim.Platform: the sessions end with their sockets.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp(func(sock *socket) { _ = sock.conn.Close() })
	clear(s.sessions)
}

// Cut breaks the sockets, and leaves their sessions to be resumed.
func (s *Server) Cut() { s.locked(func() { s.hangUp(func(sock *socket) { _ = sock.conn.Close() }) }) }

// CloseWith closes the sockets with a code.
func (s *Server) CloseWith(code int) {
	s.locked(func() { s.hangUp(func(sock *socket) { sock.closeWith(code) }) })
}

// Deafen leaves the sockets open, but sends nothing more on them.
func (s *Server) Deafen() { s.locked(func() { s.hangUp((*socket).deafen) }) }

// SendFrame sends any text on the sockets.
func (s *Server) SendFrame(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sock := range s.sockets {
		sock.enqueue(websocket.TextMessage, []byte(text))
	}
}

// Dispatch sends any event.
func (s *Server) Dispatch(kind string, data Object) { s.locked(func() { s.broadcast(0, kind, data) }) }

func (s *Server) hangUp(end func(*socket)) {
	for sock := range s.sockets {
		end(sock)
	}
	for _, session := range s.sessions {
		session.socket = nil
	}
}

func (s *Server) broadcast(intent int, kind string, data Object) {
	for _, session := range s.sessions {
		if session.intents&intent == intent {
			session.dispatch(kind, data)
		}
	}
}

func (s *session) dispatch(kind string, data Object) {
	frame := encode(Object{"op": 0, "t": kind, "s": len(s.events) + 1, "d": data})
	if s.events = append(s.events, frame); s.socket != nil {
		s.socket.enqueue(websocket.TextMessage, frame)
	}
}

func (s *Server) socketURL(path string) string {
	return "ws" + strings.TrimPrefix(s.URL(), "http") + strings.TrimSuffix(path, "/")
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.handlers.Add(1)
	defer s.handlers.Done()
	if query := r.URL.Query(); query.Get("v") != "9" || query.Get("encoding") != "json" {
		s.record.Problem("a gateway connection with the query %q", r.URL.RawQuery)
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	conn.SetReadLimit(4096)
	sock := &socket{conn: conn, path: r.URL.Path, wake: make(chan struct{}, 1)}
	sock.frames.Rate = pace.Rate{N: 120, Per: time.Minute}
	done := make(chan struct{})
	defer close(done)
	s.handlers.Go(func() { sock.write(done) })
	handshake := s.greet(sock)
	for {
		var c command
		if err := conn.ReadJSON(&c); err != nil {
			s.part(sock, err)
			return
		}
		s.locked(func() { s.obey(sock, handshake, c) })
	}
}

func (s *Server) greet(sock *socket) (h Handshake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = sock.conn.Close()
	}
	s.sockets[sock] = true
	s.stats.Connections++
	if next := s.settings.Handshakes; len(next) > 0 {
		h, s.settings.Handshakes = next[0], next[1:]
	}
	if h.Silent {
		sock.deafen()
	}
	for _, frame := range h.BeforeHello {
		sock.send(frame)
	}
	sock.send(Object{"op": 10, "d": Object{"heartbeat_interval": s.settings.Heartbeat.Milliseconds()}})
	for _, frame := range h.AfterHello {
		sock.send(frame)
	}
	return h
}

// part forgets a socket. If the bot closed it with 1000 or 1001, its session ends too.
func (s *Server) part(sock *socket, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sockets, sock)
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code != websocket.CloseAbnormalClosure {
		s.stats.CloseCodes = append(s.stats.CloseCodes, closed.Code)
	}
	for id, session := range s.sessions {
		if session.socket != sock {
			continue
		}
		if session.socket = nil; websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
			delete(s.sessions, id)
		}
	}
}

func (s *Server) obey(sock *socket, h Handshake, c command) {
	if c.Op == 1 {
		sock.send(Object{"op": 11})
		return
	}
	var l login
	if c.Op == 2 {
		s.stats.Identifies++
		if s.settings.IdentifiesLeft--; s.settings.IdentifiesLeft < 0 {
			s.record.Problem("an Identify past the daily cap, which resets the token")
		}
	}
	switch {
	case sock.frames.Take() > 0:
		sock.closeWith(4008)
	case c.Op != 2 && c.Op != 6 || json.Unmarshal(c.Data, &l) != nil:
		s.record.Problem("a gateway frame with op %d", c.Op)
		sock.closeWith(4001)
	case h.Stall:
	case h.Invalid:
		sock.send(Object{"op": 9, "d": false})
	case h.Close != 0:
		sock.closeWith(h.Close)
	case strings.TrimPrefix(l.Token, "Bot ") != s.settings.Token:
		sock.closeWith(4004)
	case c.Op == 2:
		s.identify(sock, l)
	default:
		s.resume(sock, l)
	}
}

func (s *Server) identify(sock *socket, l login) {
	if s.stats.Intents = l.Intents; l.Intents&contentIntent != 0 && !s.settings.ContentIntent {
		sock.closeWith(4014)
		return
	}
	id, started := s.nextID(), &session{socket: sock, intents: l.Intents}
	s.sessions[id] = started
	guilds := []Object{}
	for _, g := range s.joined() {
		guilds = append(guilds, Object{"id": g.id, "unavailable": true})
	}
	started.dispatch("READY", Object{
		"v": 9, "session_id": id, "resume_gateway_url": s.socketURL(resumePath), "user": user(BotID),
		"application": Object{"id": BotID}, "guilds": guilds,
	})
	if l.Intents&guildsIntent != 0 {
		for _, g := range s.joined() {
			started.dispatch("GUILD_CREATE", s.wireGuild(g))
		}
	}
}

func (s *Server) resume(sock *socket, l login) {
	if sock.path != resumePath {
		s.record.Problem("a Resume that was not sent to resume_gateway_url")
	}
	resumed := s.sessions[l.SessionID]
	switch {
	case resumed == nil:
		sock.send(Object{"op": 9, "d": false})
	case l.Seq > len(resumed.events):
		sock.closeWith(4007)
	default:
		s.stats.Resumes++
		resumed.socket = sock
		for _, frame := range resumed.events[l.Seq:] {
			sock.enqueue(websocket.TextMessage, frame)
		}
		resumed.dispatch("RESUMED", Object{})
	}
}
