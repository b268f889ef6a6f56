package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bobbin/internal/control"
)

// staleControl is the age past which a control socket that does not answer is a dead node's, not a new one's.
const staleControl = time.Minute

// serveControl lets commands reach the store while this process has it locked.
func (w *wiring) serveControl(ctx context.Context, handlers control.Handlers) (stop func()) {
	server, err := control.Listen(w.claimControlPath(ctx), handlers)
	if err != nil {
		w.log.Warn("could not make the control socket, so bot console fails, and backup, export and erase need the bot stopped", "error", err)
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { server.Run(ctx) })
	return func() {
		cancel()
		serving.Wait()
	}
}

func (w *wiring) controlPath() string { return w.config.Store.Path + ".control" }

// claimControlPath returns a folder for this process's socket. Nodes may share a store.path, and
// have no lock on it, so each takes a name of its own and clears away those of the dead.
func (w *wiring) claimControlPath(ctx context.Context) string {
	if w.config.Store.URL == "" {
		return w.controlPath()
	}
	for _, path := range w.controlPaths() {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > staleControl && control.Refuses(ctx, path) {
			_ = os.RemoveAll(path)
		}
	}
	return w.controlPath() + "-" + strings.ToLower(rand.Text()[:8])
}

// controlPaths returns the folders in which bots on this machine may be listening.
func (w *wiring) controlPaths() (paths []string) {
	if w.config.Store.URL == "" {
		return []string{w.controlPath()}
	}
	dir, name := filepath.Split(w.controlPath())
	entries, _ := os.ReadDir(filepath.Clean(dir)) // without the folder there are none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+"-") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// callBot runs a handler in any bot that is running on this machine.
func (w *wiring) callBot(ctx context.Context, name string, out io.Writer) error {
	for _, path := range w.controlPaths() {
		if err := control.Call(ctx, path, name, "", out); !errors.Is(err, control.ErrUnreachable) {
			return err
		}
	}
	return control.ErrUnreachable
}
