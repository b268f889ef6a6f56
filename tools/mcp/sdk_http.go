package mcp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bobbin/internal/config"
)

const (
	streamWait  = 2 * time.Second // for the headers of an event stream
	goodbyeWait = time.Second
)

var errSessionLost = fault{"the server has forgotten the session", "this is usual after it restarts"}

// origin carries one connection's HTTP requests. It adds what the SDK lacks: headers, a bound on
// replies, errors that hold no address, and prompt notice of a server's death.
type origin struct {
	next http.RoundTripper
	cfg  config.MCPServer
	conn *connection
}

func (o *origin) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	if req.Method == http.MethodDelete { // ends the session, so comes after the connection's life
		defer cancel()
		defer time.AfterFunc(goodbyeWait, cancel).Stop()
		return o.send(req.Clone(ctx))
	}
	if req.Method == http.MethodGet {
		defer time.AfterFunc(streamWait, cancel).Stop()
	}
	unbind := context.AfterFunc(o.conn.life, cancel)
	release := func() { unbind(); cancel() }
	resp, err := o.send(req.Clone(ctx))
	if err == nil {
		resp.Body = &body{resp.Body, ctx, o.conn, release}
		return resp, nil
	}
	release()
	if req.Method == http.MethodGet {
		// The SDK would retry a stream for some 20 seconds, past any deadline. Told that there is
		// none, it starts a session without one, or ends the session that had one.
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody, Request: req}, nil
	}
	return nil, err
}

func (o *origin) send(req *http.Request) (*http.Response, error) {
	// Following a redirect elsewhere would hand over the arguments and the session, headers or not.
	if home, err := url.Parse(o.cfg.URL); err != nil || home.Scheme != req.URL.Scheme || home.Host != req.URL.Host {
		return nil, fault{"the server redirects to another origin", "set url to the address that it redirects to"}
	}
	req.Header.Set("User-Agent", "bobbin")
	for name, value := range o.cfg.Headers {
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host")
	resp, err := o.next.RoundTrip(req)
	if err != nil {
		return nil, unreachable(err)
	}
	if err := refusal(req, resp.StatusCode); err != nil {
		_ = resp.Body.Close()
		if errors.Is(err, errSessionLost) && req.Method == http.MethodPost {
			o.conn.cut(err)
		}
		return nil, err
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") { // the SDK bounds events
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	return resp, nil
}

func unreachable(err error) fault {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fault{"the server's certificate is not trusted", "add its authority to the system's, or set SSL_CERT_FILE"}
	case errors.As(err, new(*net.DNSError)):
		return fault{"the server's name could not be resolved", "check url"}
	}
	return fault{"the connection to the server failed", "check url, and that the server is running"}
}

// refusal returns what a status means, or nil if it is for the SDK to read.
func refusal(req *http.Request, status int) error {
	what := fmt.Sprintf("the server answered HTTP %d", status)
	switch {
	case req.Header.Get("Mcp-Session-Id") != "" && (status == http.StatusNotFound || status == http.StatusBadRequest):
		return errSessionLost // the protocol says 404, and many servers say 400
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault{what, "put a valid token in headers; signing in through OAuth is not supported"}
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fault{what, "set url to its streamable HTTP endpoint, often /mcp; the older SSE transport is not supported"}
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return fmt.Errorf("%w (HTTP %d)", errBusy, status)
	}
	return nil
}

// body is a reply that casts doubt on its connection if it breaks off.
type body struct {
	io.ReadCloser
	ctx     context.Context
	conn    *connection
	release func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		b.conn.cut(errTooLarge)
	case err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() == nil:
		b.conn.doubt()
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
