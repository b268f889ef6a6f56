package discord

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"bobbin/internal/lenient"
	"bobbin/internal/socket"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatACK   = 11
)

const (
	maxFrame       = 64 << 20
	goodbyeTimeout = 100 * time.Millisecond
)

var (
	errReconnect      = errors.New("asked by Discord to reconnect")
	errInvalidSession = errors.New("the session has expired")
)

// relay stands between a discordgo session, on a pipe, and the gateway's socket. It is there for
// what discordgo does with a socket of its own:
//
//   - It deadlocks on op 7 or op 11 during the handshake. The relay holds those back.
//   - It answers op 9 with an Identify at once, however often. The relay ends the connection.
//   - It hides close codes, and closes with 1000, which destroys the session.
//   - It has no deadlines, and takes minutes to notice a missed heartbeat.
//   - It cannot be told to resume at another address.
//   - It decodes each event, slowly, into types that lose some. The relay tells it only their numbers.
type relay struct {
	remote *websocket.Conn
	emit   func(dispatch)

	interval time.Duration // between heartbeats
	flowing  bool          // an event has passed, so discordgo's handshake is over
}

func dialGateway(ctx context.Context, url string) (*websocket.Conn, error) {
	remote, err := socket.Dial(ctx, strings.TrimSuffix(url, "/")+"/?v="+discordgo.APIVersion+"&encoding=json", nil, maxFrame)
	if err != nil {
		return nil, fmt.Errorf("open the gateway's socket: %w", err)
	}
	return remote, nil
}

// run relays frames until ctx ends, and ends ctx with the reason if either side does first.
func (r *relay) run(ctx context.Context, end context.CancelCauseFunc, pipe net.Conn) {
	var pumps sync.WaitGroup
	pumps.Go(func() {
		local, err := accept(pipe)
		if err != nil {
			end(err)
			return
		}
		pumps.Go(func() { end(r.up(local)) })
		end(r.down(local))
	})
	<-ctx.Done()
	code := websocket.CloseServiceRestart
	if errors.Is(context.Cause(ctx), errShutdown) {
		code = websocket.CloseNormalClosure // no other process can resume the session
	}
	_ = r.remote.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(goodbyeTimeout))
	_, _ = r.remote.Close(), pipe.Close()
	pumps.Wait()
}

// up passes on what discordgo sends, except for its close frame.
func (r *relay) up(local *websocket.Conn) error {
	for {
		kind, frame, err := local.ReadMessage()
		if err != nil {
			return fmt.Errorf("discordgo closed the connection: %w", err)
		}
		// If the socket is broken, down has the reason, which may be a close code.
		_ = r.remote.WriteMessage(kind, frame)
	}
}

func (r *relay) down(local *websocket.Conn) error {
	for {
		kind, frame, err := r.remote.ReadMessage()
		if err != nil {
			return err
		}
		if frame, err = r.inspect(frame); frame != nil && err == nil {
			err = local.WriteMessage(kind, frame)
		}
		if err != nil {
			return err
		}
	}
}

// inspect acts on a frame, and returns what discordgo may see of it, or why the connection must end.
func (r *relay) inspect(frame []byte) ([]byte, error) {
	var f struct {
		Op       *int            `json:"op"`
		Sequence int64           `json:"s"`
		Kind     string          `json:"t"`
		Data     json.RawMessage `json:"d"`
	}
	if readable := lenient.Decode(frame, &f) == nil && f.Op != nil; !readable {
		return nil, nil
	}
	switch *f.Op {
	case opReconnect:
		return nil, errReconnect
	case opInvalidSession:
		if resumable := string(f.Data) == "true"; resumable {
			return nil, errReconnect
		}
		return nil, errInvalidSession
	case opHello:
		return frame, r.hello(f.Data)
	case opHeartbeatACK:
		if !r.flowing {
			return nil, nil
		}
		r.emit(dispatch{kind: heartbeatAcknowledged})
		r.expectACK()
	case opDispatch:
		if !r.flowing {
			r.flowing = true
			r.expectACK()
		}
		if r.emit(dispatch{f.Kind, f.Data}); f.Kind != "READY" { // which names the session to resume
			return fmt.Appendf(nil, `{"op":0,"s":%d}`, f.Sequence), nil
		}
	}
	return frame, nil
}

func (r *relay) hello(data json.RawMessage) error {
	var hello struct {
		Milliseconds int32 `json:"heartbeat_interval"`
	}
	if json.Unmarshal(data, &hello) != nil || hello.Milliseconds <= 0 {
		return errors.New("the gateway's greeting has no heartbeat interval")
	}
	r.interval = time.Duration(hello.Milliseconds) * time.Millisecond
	return nil
}

// expectACK fails the socket's reads unless the next heartbeat is acknowledged in good time.
func (r *relay) expectACK() {
	grace := min(max(r.interval, time.Second), 10*time.Second)
	_ = r.remote.SetReadDeadline(time.Now().Add(r.interval + grace))
}

// accept answers discordgo's WebSocket handshake on the pipe.
func accept(pipe net.Conn) (*websocket.Conn, error) {
	buffers := bufio.NewReadWriter(bufio.NewReader(pipe), bufio.NewWriter(pipe))
	req, err := http.ReadRequest(buffers.Reader)
	if err != nil {
		return nil, err
	}
	upgrader := websocket.Upgrader{Error: func(http.ResponseWriter, *http.Request, int, error) {}}
	return upgrader.Upgrade(hijacked{conn: pipe, buffers: buffers}, req, nil)
}

// hijacked is as much of a response as an Upgrader with its own Error uses.
type hijacked struct {
	http.ResponseWriter
	conn    net.Conn
	buffers *bufio.ReadWriter
}

func (h hijacked) Hijack() (net.Conn, *bufio.ReadWriter, error) { return h.conn, h.buffers, nil }
