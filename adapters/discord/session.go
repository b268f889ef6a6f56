package discord

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"bobbin/internal/lenient"
)

var (
	errShutdown  = errors.New("shutting down")
	errHandshake = errors.New("the gateway did not finish its handshake in time")
)

// session is one gateway session, which discordgo identifies, keeps alive and resumes, over one
// connection after another.
type session struct {
	sdk     *discordgo.Session
	events  *listener
	url     string // where to connect next
	started bool   // READY has come, so discordgo will resume rather than identify
	resumes int    // failed in a row

	ready   chan string   // READY's resume_gateway_url, or "" for RESUMED
	closed  chan struct{} // discordgo has finished with a connection
	closing bool          // it has yet to
}

// newSession returns a session whose events go to a listener.
func newSession(token, url string, intents discordgo.Intent, events *listener) *session {
	s := &session{sdk: newSDKSession(token), events: events, url: url, ready: make(chan string, 1), closed: make(chan struct{}, 1)}
	s.sdk.Identify.Intents, s.sdk.Compress, s.sdk.SyncEvents = intents, false, true
	s.sdk.Client = &http.Client{Transport: relayAddress{}}
	s.sdk.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { offer(s.closed, struct{}{}) })
	return s
}

// dial opens the next connection's socket, once discordgo has let go of the last.
func (s *session) dial(ctx context.Context, timeout time.Duration) (*websocket.Conn, error) {
	if s.closing {
		select {
		case <-s.closed:
			s.closing = false
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return dialGateway(ctx, s.url)
}

// serve runs the session on a socket, calls onReady once events flow, and returns why it ended.
func (s *session) serve(ctx context.Context, remote *websocket.Conn, timeout time.Duration, onReady func()) error {
	conn, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { end(errShutdown) })()
	handshake := time.AfterFunc(timeout, func() { end(errHandshake) })
	defer handshake.Stop()

	near, far := net.Pipe()
	r := &relay{remote: remote, emit: func(d dispatch) { s.receive(ctx, d) }}
	drain(s.ready)
	drain(s.closed)
	var relaying sync.WaitGroup
	relaying.Go(func() { r.run(conn, end, far) })
	defer relaying.Wait()

	s.sdk.Dialer = &websocket.Dialer{NetDial: func(string, string) (net.Conn, error) { return near, nil }}
	if err := s.sdk.Open(); err != nil {
		end(err)
		return context.Cause(conn)
	}
	s.closing = true

	var resumeURL string
	var isReady bool
	select {
	case resumeURL, isReady = <-s.ready:
	case <-conn.Done():
		resumeURL, isReady = drain(s.ready)
	}
	if isReady {
		handshake.Stop()
		if s.started, s.resumes = true, 0; resumeURL != "" {
			s.url = resumeURL
		}
		onReady()
	}
	<-conn.Done()
	return context.Cause(conn)
}

func (s *session) receive(ctx context.Context, d dispatch) {
	if d.kind == "READY" || d.kind == "RESUMED" {
		var r ready
		_ = lenient.Decode(d.data, &r) // without an address, the old one serves
		offer(s.ready, r.ResumeURL)
	}
	s.events.enqueue(ctx, d)
}

// relayAddress answers the one REST call that discordgo makes before it dials the relay's pipe.
type relayAddress struct{}

func (relayAddress) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"url":"ws://relay.invalid"}`))}, nil
}

// offer sends a value unless the channel is full.
func offer[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}

// drain receives a value if one is waiting.
func drain[T any](c <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-c:
	default:
	}
	return value, ok
}
