// Package pgsim gives tests a real PostgreSQL, run from the server binaries on the machine.
package pgsim

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"bobbin/internal/sim"
)

// Password is that of a Server's only user.
const Password = "pgsim-password"

// keeper runs a server until its own input ends, which it does even if the test is killed. Unless
// it has read a word by then, nobody is left to remove the server's folder.
const keeper = `"$@" & read -r word; kill -INT $!; wait; [ "$word" ] || rm -rf "$PWD"`

// Server is a PostgreSQL on loopback. It does not sync, so it survives its own crash but not the machine's.
type Server struct {
	t         testing.TB
	bin, dir  string
	port      int
	interrupt func() // nil while it is stopped
}

// Start starts a server that lasts as long as the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := create(t)
	t.Cleanup(s.remove)
	s.Resume()
	return s
}

func create(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: binaries(t), port: freePort(t)}
	var err error
	s.dir, err = os.MkdirTemp("", "pgsim-") //nolint:usetesting // t.TempDir is closed to other users, and a shared server outlasts t
	sim.Must(t, err)
	password := filepath.Join(s.dir, "password")
	sim.Must(t, os.WriteFile(password, []byte(Password), 0o600))
	initdb := s.command(filepath.Join(s.bin, "initdb"), "-D", "data", "-U", "bobbin", "-A", "password", "--pwfile", password, "-E", "UTF8", "--no-locale", "--no-sync")
	sim.Must(t, handOver(s.dir, password))
	if out, err := initdb.CombinedOutput(); err != nil {
		s.remove()
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	return s
}

// freePort returns one below those that systems hand out, so that no other socket is given it while
// the server is being made or is stopped.
func freePort(t testing.TB) int {
	t.Helper()
	for tries := 1; ; tries++ {
		port := 12_000 + mathrand.N(20_000)
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil || tries == 10 {
			sim.Must(t, err)
			sim.Must(t, listener.Close())
			return port
		}
	}
}

func binaries(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		const why = "PostgreSQL's server is not installed: found no initdb in /usr/lib/postgresql or on PATH"
		if os.Getenv("CI") == "true" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	return filepath.Dir(initdb)
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir = s.dir
	unprivileged(cmd)
	return cmd
}

// URL returns the address of a database on the server, which begins empty.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://bobbin:%s@127.0.0.1:%d/postgres?sslmode=disable", Password, s.port)
}

// Stop ends every session and shuts the server down.
func (s *Server) Stop() {
	if s.interrupt != nil {
		s.interrupt()
		s.interrupt = nil
	}
}

// Resume starts a stopped server, and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	cmd := s.command("sh", "-c", keeper, "sh", filepath.Join(s.bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port),
		"-k", "", "-F", "-N", "400", "-B", "32MB", "-c", "log_min_messages=fatal")
	var log strings.Builder
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	sim.Must(s.t, err)
	sim.Must(s.t, cmd.Start())
	s.interrupt = func() {
		_, _ = fmt.Fprintln(input, "stop")
		_ = cmd.Wait()
	}
	for deadline := time.Now().Add(time.Minute); run(s.URL(), "SELECT") != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Stop()
			s.t.Fatalf("PostgreSQL did not start:\n%s", &log)
		}
	}
}

func (s *Server) remove() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
}

// shared is the server of Database, which runs while any test uses it.
var shared struct {
	sync.Mutex
	server *Server
	users  int
}

// Database returns the URL of a new database that lasts as long as the test: on the server that
// BOBBIN_TEST_POSTGRES names, or else on one that is shared by the tests that run at the same time.
func Database(t testing.TB) string {
	t.Helper()
	name := "bobbin_test_" + strings.ToLower(rand.Text())
	server := os.Getenv("BOBBIN_TEST_POSTGRES")
	if server == "" {
		server = share(t)
	} else {
		t.Cleanup(func() { sim.Must(t, run(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })
	}
	address, err := url.Parse(server)
	sim.Must(t, err)
	sim.Must(t, run(server, "CREATE DATABASE "+name))
	address.Path = "/" + name
	return address.String()
}

func share(t testing.TB) string {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		shared.server = create(t)
		shared.server.Resume()
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			shared.server.remove()
		}
	})
	return shared.server.URL()
}

func run(url, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, statement)
	return err
}
