package slack

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	slackgo "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// Left to itself, slack-go's Socket Mode client redials with no delay, retries some permanent
// errors for ever, waits on a handshake past its context, and blocks when its queues are full.
// This file holds it to one connection at a time, and leaves the decision to redial to the listener.

const (
	// backlog is how many frames may wait for the inbox while pings are still answered. Past it the
	// socket stalls, and catch-up finds whatever that loses.
	backlog    = 4096
	ackTimeout = 2 * time.Second
)

// connect serves one connection until it ends, and returns how long it lasted.
func (l *listener) connect(ctx context.Context) (lasted time.Duration, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client := l.socketClient(ctx, hangUp)
	var runErr error
	go func() {
		defer close(client.Events)
		runErr = client.RunContext(ctx)
	}()

	var opened time.Time
	for event := range client.Events {
		switch data := event.Data.(type) {
		case *slackgo.ConnectionErrorEvent:
			if err == nil {
				err = data.ErrorObj
			}
			hangUp()
		case *socketmode.ConnectedEvent:
			opened = time.Now()
		case *socketmode.ErrorWriteFailed:
			hangUp()
		default:
			if request := requestIn(event); request != nil {
				l.receive(request, func() { ack(ctx, client, request.EnvelopeID, hangUp) })
			}
		}
	}
	switch {
	case !opened.IsZero():
		return time.Since(opened), nil
	case err != nil:
		return 0, err
	}
	return 0, runErr
}

// requestIn returns the envelope behind an event, even one that slack-go could not decode.
func requestIn(event socketmode.Event) *socketmode.Request {
	bad, ok := event.Data.(*socketmode.ErrorBadMessage)
	if !ok {
		return event.Request
	}
	var request socketmode.Request
	if decode(bad.Message, &request) != nil {
		return nil
	}
	return &request
}

// ack gives up on a connection that takes no more writes. Slack sends the envelope again.
func ack(ctx context.Context, client *socketmode.Client, envelope string, hangUp func()) {
	if envelope == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	if client.AckCtx(ctx, envelope, nil) != nil {
		hangUp()
	}
}

// socketClient returns a client for one connection, which lasts no longer than ctx.
func (l *listener) socketClient(ctx context.Context, hangUp func()) *socketmode.Client {
	once := &dialOnce{client: http.Client{Transport: l.http.Transport, Timeout: callTimeout}, hangUp: hangUp}
	client := socketmode.New(l.appClient(once), socketmode.OptionDialer(&websocket.Dialer{
		Proxy:            http.ProxyFromEnvironment,
		HandshakeTimeout: callTimeout,
		NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialing, network, address)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			return watchedConn{Conn: conn, silence: l.silence, heard: l.tracker.Heard}, nil
		},
	}))
	client.Events = make(chan socketmode.Event, backlog)
	return client
}

// appClient returns a client that calls with the app token.
func (a *Adapter) appClient(via interface {
	Do(*http.Request) (*http.Response, error)
}) *slackgo.Client {
	return slackgo.New("", slackgo.OptionAPIURL(a.cfg.APIURL), slackgo.OptionAppLevelToken(a.cfg.AppToken), slackgo.OptionHTTPClient(via))
}

// dialOnce lets slack-go ask for one socket's address, and hangs up when it asks for another.
type dialOnce struct {
	client http.Client
	hangUp func()
	used   bool
}

func (d *dialOnce) Do(req *http.Request) (*http.Response, error) {
	if d.used {
		d.hangUp()
		return nil, context.Canceled
	}
	d.used = true
	return d.client.Do(req)
}

// watchedConn is the watchdog. It sits below the WebSocket because slack-go keeps pings to itself.
type watchedConn struct {
	net.Conn
	silence time.Duration
	heard   func()
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard()
	}
	return n, err
}
