// Package console is the bot's own HTTP server.
package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Console serves /healthz.
type Console struct {
	listener net.Listener
}

// Listen takes the address at once, so that a clash stops the start.
func Listen(address string) (*Console, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf(`%w: set console.listen to a free address, or to "" to turn the console off`, err)
	}
	return &Console{listener}, nil
}

// Address returns the address that it listens on.
func (c *Console) Address() string { return c.listener.Addr().String() }

// Run serves until ctx ends.
func (c *Console) Run(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(c.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the console: %w", err)
	}
	return nil
}
