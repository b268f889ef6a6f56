package discordsim

import (
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"bobbin/internal/pace"
)

// socket is a WebSocket whose writes queue without bound, so that a slow bot never blocks a test.
type socket struct {
	conn   *websocket.Conn
	path   string
	frames pace.Window // from the bot
	wake   chan struct{}

	mu    sync.Mutex
	queue []outgoing
	deaf  bool
}

type outgoing struct {
	kind int
	data []byte
}

func (s *socket) send(frame Object) { s.enqueue(websocket.TextMessage, encode(frame)) }

func (s *socket) closeWith(code int) {
	s.enqueue(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
}

func (s *socket) deafen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deaf = true
}

func (s *socket) enqueue(kind int, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deaf {
		return
	}
	s.queue = append(s.queue, outgoing{kind, data})
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// write sends what is queued until done is closed. Errors are left for the reader to meet.
func (s *socket) write(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-s.wake:
		}
		s.mu.Lock()
		queue := s.queue
		s.queue = nil
		s.mu.Unlock()
		for _, frame := range queue {
			_ = s.conn.WriteMessage(frame.kind, frame.data)
			if frame.kind == websocket.CloseMessage {
				_ = s.conn.NetConn().SetReadDeadline(time.Now().Add(time.Second))
			}
		}
	}
}
