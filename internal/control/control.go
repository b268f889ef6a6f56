// Package control lets a command have a running bot do something, through a Unix socket that only
// the bot's user can open.
package control

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"bobbin/internal/pace"
)

const (
	maxRequest = 64 << 10
	// maxAddress is the longest path that every system takes as a socket's address.
	maxAddress = 100
	// acceptRetry is the pause after a failure to accept, as when the process is out of files.
	acceptRetry = time.Second
)

// Handler does one job, and writes its output.
type Handler func(ctx context.Context, argument string, out io.Writer) error

// Handlers holds handlers by their names.
type Handlers map[string]Handler

// Call runs a handler in this process.
func (h Handlers) Call(ctx context.Context, name, argument string, out io.Writer) error {
	handler, ok := h[name]
	if !ok {
		return fmt.Errorf("the running bot cannot do %q: restart it with this version", name)
	}
	return handler(ctx, argument, out)
}

// A connection carries one request, and then frames. The last is Done, so that no output that was
// cut short passes for whole.
type (
	request struct{ Name, Argument string }
	frame   struct {
		Output []byte
		Done   bool
		Error  string
	}
)

// Server serves handlers on a socket.
type Server struct {
	folder   string
	listener *net.UnixListener
	handlers Handlers
}

// Listen makes a socket in a new folder, which is closed to other users from its first moment.
// It removes whatever a crash left there, so the caller must hold a lock that makes the folder its own.
func Listen(folder string, handlers Handlers) (*Server, error) {
	if err := os.RemoveAll(folder); err != nil {
		return nil, err
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, err
	}
	s := &Server{folder: folder, handlers: handlers}
	err := reach(folder, func(address string) (err error) {
		if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address}); err != nil {
			return err
		}
		s.listener.SetUnlinkOnClose(false) // by then the address may lead elsewhere
		if err := os.Chmod(address, 0o600); err != nil {
			return errors.Join(err, s.listener.Close())
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return s, nil
}

// Run serves until ctx ends, waits for the handlers that are running, and removes the socket.
func (s *Server) Run(ctx context.Context) {
	var calls sync.WaitGroup
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	for ctx.Err() == nil {
		if conn, err := s.listener.Accept(); err == nil {
			calls.Go(func() { s.serve(ctx, conn) })
		} else {
			_ = pace.Sleep(ctx, acceptRetry)
		}
	}
	calls.Wait()
	_ = os.RemoveAll(s.folder) // or else the next Listen does
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	defer closeWith(ctx, conn)()
	var r request
	err := gob.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r)
	out := framer{gob.NewEncoder(conn)}
	if err == nil {
		err = s.handlers.Call(ctx, r.Name, r.Argument, out)
	}
	last := frame{Done: true}
	if err != nil {
		last.Error = err.Error()
	}
	_ = out.Encode(last) // a caller that has gone needs no answer
}

type framer struct{ *gob.Encoder }

func (f framer) Write(p []byte) (int, error) {
	if err := f.Encode(frame{Output: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

// ErrUnreachable means that nothing answers on the socket, so that no handler has run.
var ErrUnreachable = errors.New("no bot answers on the control socket")

// Refuses tells whether no process listens in a folder. One that is frozen still does.
func Refuses(ctx context.Context, folder string) bool {
	conn, err := dial(ctx, folder)
	if err == nil {
		_ = conn.Close()
	}
	return err != nil && ctx.Err() == nil
}

func dial(ctx context.Context, folder string) (conn net.Conn, err error) {
	err = reach(folder, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return conn, err
}

// Call runs a handler in the process that listens in a folder.
func Call(ctx context.Context, folder, name, argument string, out io.Writer) error {
	conn, err := dial(ctx, folder)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer closeWith(ctx, conn)()
	if err := gob.NewEncoder(conn).Encode(request{name, argument}); err != nil {
		return err
	}
	for frames := gob.NewDecoder(conn); ; {
		var f frame
		switch err := frames.Decode(&f); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return fmt.Errorf("the bot stopped before it had finished; try again: %w", err)
		case f.Error != "":
			return errors.New(f.Error)
		case f.Done:
			return nil
		}
		if _, err := out.Write(f.Output); err != nil {
			return err
		}
	}
}

// closeWith closes a connection when ctx ends or the returned function is called.
func closeWith(ctx context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// reach calls use with an address of a folder's socket. If its path is too long to be one, the
// address goes through a link that lasts for the call.
func reach(folder string, use func(address string) error) error {
	const name = "socket"
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	if address := filepath.Join(folder, name); len(address) <= maxAddress {
		return use(address)
	}
	short, err := os.MkdirTemp("/tmp", "bobbin-") // TMPDIR may be what made the path long
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(short) }() // it holds only the link
	link := filepath.Join(short, "to")
	if err := os.Symlink(folder, link); err != nil {
		return err
	}
	return use(filepath.Join(link, name))
}
