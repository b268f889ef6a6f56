// Package socket opens the WebSockets on which chat services send their events.
package socket

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"

	"github.com/gorilla/websocket"
)

// Dial opens a socket, and gives up when ctx ends, which gorilla's own handshake would not notice.
// Its errors leave out the address, which may hold a ticket.
func Dial(ctx context.Context, address string, header http.Header, maxFrame int64) (*websocket.Conn, error) {
	stop := func() bool { return true }
	defer func() { stop() }()
	dialer := websocket.Dialer{
		Proxy: http.ProxyFromEnvironment,
		NetDialContext: func(_ context.Context, network, host string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, host)
			if err == nil {
				stop = context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
	conn, res, err := dialer.DialContext(ctx, address, header)
	if res != nil {
		res.Body.Close()
	}
	if parse, ok := errors.AsType[*url.Error](err); ok {
		return nil, parse.Err
	} else if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxFrame)
	return conn, nil
}
