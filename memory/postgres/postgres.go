// Package postgres keeps the bot's memory in PostgreSQL, which any number of nodes can share.
//
// A write is sent whole, as one batch that is one transaction, and checks in the database that what
// it was based on still holds. So no lock waits for a node, which may be slow, frozen or dead.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"bobbin/memory"
)

const (
	// patience bounds an ordinary call, and slowPatience one that reads a whole table.
	patience, slowPatience = 5 * time.Second, 10 * time.Minute
	// poolSize holds unless the URL has pool_max_conns. A node has two more connections: to listen, and for its pulse.
	poolSize = 10
)

// Store is a memory.Store in a database, as one node sees it.
type Store struct {
	pool  *pgxpool.Pool
	heart *pgxpool.Pool // one connection for the pulse, which must not queue behind work that waits for a lock
	log   *slog.Logger
	id    string // tells its own broadcasts from others'

	lanes  [2]*lane
	leases leases
	joined atomic.Bool               // it is a node, and not a command
	others atomic.Int64              // nodes, at the last count
	back   atomic.Pointer[time.Time] // when the last outage of the database ended; nil during one
	radio  radio

	stop    context.CancelFunc
	running sync.WaitGroup
}

var _ memory.Store = (*Store)(nil)

// Open connects to a database, and creates or updates its schema. ctx bounds only that.
func Open(ctx context.Context, url string, log *slog.Logger) (*Store, error) {
	config, err := configure(url)
	if err != nil { // which may quote the password
		return nil, errors.New("store.url is not a PostgreSQL URL that can be used: write postgres://user:password@host:5432/database, " +
			"percent-encode the password, and check the options and any files that they name")
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Store{log: log, id: rand.Text(), lanes: [2]*lane{newLane(), newLane()}, stop: stop}
	s.leases.held, s.leases.unsent = map[uint64]*lease{}, map[*lease]*batch{}
	if s.pool, err = pgxpool.NewWithConfig(life, config); err != nil {
		stop()
		return nil, explain(config.ConnConfig, err)
	}
	single := config.Copy()
	single.MaxConns, single.MinConns, single.MinIdleConns, single.MaxConnLifetime = 1, 0, 0, 0 // a change of connection would look like a death
	if s.heart, err = pgxpool.NewWithConfig(life, single); err != nil {
		stop()
		s.pool.Close()
		return nil, explain(config.ConnConfig, err)
	}
	var conn *pgx.Conn
	if err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return prepare(ctx, tx) }); err == nil {
		conn, err = s.tuneIn(ctx)
	}
	if err != nil {
		return nil, errors.Join(explain(config.ConnConfig, err), s.Close())
	}
	s.beat(ctx)
	s.running.Go(func() { s.listen(life, conn) })
	s.running.Go(func() { s.pulse(life) })
	return s, nil
}

func configure(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, patience)
	maps.Copy(config.ConnConfig.RuntimeParams, map[string]string{
		"application_name": poolName, "search_path": "bobbin", "default_transaction_isolation": "read committed",
		"lock_timeout": "5s", "idle_in_transaction_session_timeout": "3s",
		// A plan outlasts the moment when a queue's table was nearly empty.
		"enable_seqscan": "off", "jit": "off",
		// The server drops a node that has vanished, or has stopped reading.
		"tcp_keepalives_idle": "10", "tcp_keepalives_interval": "2", "tcp_user_timeout": "15s",
	})
	return config, nil
}

// explain turns a failure to open a database into one line with its fix.
func explain(c *pgx.ConnConfig, err error) error {
	fix := "check that PostgreSQL is running, and the host, port and sslmode in store.url"
	switch code := codeOf(err); {
	case errors.Is(err, errFormat):
		fix = "upgrade Bobbin"
	case code == "28P01":
		fix = "check the user and password in store.url"
	case code == "28000":
		fix = "check the user and sslmode in store.url, and the server's pg_hba.conf"
	case code == "3D000":
		fix = "create it with CREATE DATABASE, or correct its name in store.url"
	case code == "42501":
		fix = "make the user in store.url the database's owner"
	case code == "25006":
		fix = "point store.url at the primary, not a standby"
	case code == "53300":
		fix = "raise the server's max_connections, or lower pool_max_conns in store.url"
	}
	lines := strings.Split(err.Error(), "\n") // one for each address and TLS mode that was tried
	cause := strings.TrimSpace(lines[len(lines)-1])
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		cause = refusal.Message
	}
	explained := fmt.Errorf("open %s: %s: %s", describe(c), cause, fix)
	if passing(err) {
		return UnreachableError{explained}
	}
	return explained
}

// UnreachableError is a failure of Open that may pass by itself.
type UnreachableError struct{ error }

// passing tells whether the server is out of reach, stopping, starting or full.
func passing(err error) bool {
	if code := codeOf(err); code != "" {
		return slices.Contains([]string{"57P01", "57P02", "57P03", "53300"}, code)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// String names the database, without its password.
func (s *Store) String() string { return describe(s.pool.Config().ConnConfig) }

func describe(c *pgx.ConnConfig) string {
	return fmt.Sprintf("the database %q at %s:%d", c.Database, c.Host, c.Port)
}

// codeOf returns the SQLSTATE with which the server refused something, or "".
func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// Close abandons the leases that are still held, and disconnects.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	s.abandon(s.leases.all()...)
	s.pool.Close()
	s.heart.Close()
	return nil
}
