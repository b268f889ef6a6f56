package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	slackgo "github.com/slack-go/slack"

	"bobbin/internal/lenient"
	"bobbin/internal/socket"
)

// slack-go's Socket Mode client redials with no delay, retries some permanent errors for ever, hides
// why Slack hung up, blocks when its queues are full, and fails on events that it does not know.
// So slack-go only asks for a socket's address, and the frames are read here.

const (
	// backlog is how many frames may wait for the inbox while pings are still answered. Past it the
	// socket stalls, and catch-up finds whatever that loses.
	backlog      = 4096
	maxFrame     = 16 << 20
	writeTimeout = 2 * time.Second
)

// envelope is a frame from Slack.
type envelope struct {
	Type        string          `json:"type"`
	ID          string          `json:"envelope_id"`
	Retries     int             `json:"retry_attempt"`
	Payload     json.RawMessage `json:"payload"`
	Connections int             `json:"num_connections"` // of a hello
	Reason      string          `json:"reason"`          // of a disconnect
}

// The reasons for a disconnect that only the operator can remove.
const linkDisabled, tooManySockets = "link_disabled", "too_many_websockets"

// dial opens a socket, which closes when ctx ends.
func (a *Adapter) dial(ctx context.Context) (*websocket.Conn, error) {
	opening, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	app := slackgo.New("", slackgo.OptionAPIURL(a.cfg.APIURL), slackgo.OptionAppLevelToken(a.cfg.AppToken), slackgo.OptionHTTPClient(a.http))
	_, address, err := app.StartSocketModeContext(opening)
	if err != nil {
		return nil, err
	}
	conn, err := socket.Dial(opening, address, http.Header{"Origin": {"https://api.slack.com"}}, maxFrame)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// connect serves one connection until it ends, and returns how long it lasted.
func (l *listener) connect(ctx context.Context) (time.Duration, error) {
	var pumps sync.WaitGroup
	defer pumps.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := l.dial(ctx)
	if err != nil {
		return 0, err
	}

	opened, frames, acks := time.Now(), make(chan []byte, backlog), make(chan string, backlog)
	pumps.Go(func() {
		defer close(frames)
		l.read(conn, frames)
	})
	pumps.Go(func() {
		defer hangUp()
		acknowledge(ctx, conn, acks)
	})
	l.dismissal = ""
	for frame := range frames {
		var e envelope
		if lenient.Decode(frame, &e) != nil {
			continue
		}
		if e.Type == "disconnect" {
			l.dismissal = e.Reason
			hangUp()
		}
		l.receive(&e, func() {
			select {
			case acks <- e.ID:
			case <-ctx.Done(): // Slack sends the envelope again
			}
		})
	}
	return time.Since(opened), nil
}

// read passes frames on and answers pings, until the socket breaks or falls silent.
func (l *listener) read(conn *websocket.Conn, frames chan<- []byte) {
	heard := func() error {
		l.tracker.Heard()
		return conn.SetReadDeadline(time.Now().Add(l.silence))
	}
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error { return errors.Join(heard(), pong(data)) })
	for heard() == nil {
		_, frame, err := conn.ReadMessage()
		if err != nil {
			return
		}
		frames <- frame
	}
}

// acknowledge answers envelopes until ctx ends or the socket takes no more.
func acknowledge(ctx context.Context, conn *websocket.Conn, envelopes <-chan string) {
	for err := error(nil); err == nil; {
		select {
		case id := <-envelopes:
			if id != "" {
				err = errors.Join(conn.SetWriteDeadline(time.Now().Add(writeTimeout)), conn.WriteJSON(map[string]string{"envelope_id": id}))
			}
		case <-ctx.Done():
			return
		}
	}
}
