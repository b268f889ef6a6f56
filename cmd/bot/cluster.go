package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bobbin/internal/cluster"
	"bobbin/internal/control"
	"bobbin/memory"
)

// staleControl is the age past which a control socket that does not answer is a dead node's, not a new one's.
const staleControl = time.Minute

// peersOf returns the other processes that share a store.
func peersOf(store memory.Store) cluster.Peers {
	if shared, ok := store.(cluster.Peers); ok {
		return shared
	}
	return cluster.Alone{}
}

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
