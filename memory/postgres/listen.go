package postgres

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"bobbin/internal/pace"
	"bobbin/memory"
)

// partSize is how much of a broadcast fits in a notification's 8000 bytes, in base64.
const partSize = 5700

func (s *Store) tuneIn(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if _, err = conn.Exec(ctx, `LISTEN bobbin_arrivals; LISTEN bobbin_line; LISTEN bobbin_alarm; LISTEN bobbin_revoked; LISTEN bobbin_broadcast`); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listen passes on notifications until ctx ends. Polling makes up for those that it misses.
func (s *Store) listen(ctx context.Context, conn *pgx.Conn) {
	reconnect := pace.Backoff{First: 100 * time.Millisecond, Max: time.Second}
	for {
		err := s.hear(ctx, conn)
		if _ = conn.Close(ctx); ctx.Err() != nil {
			return
		}
		s.log.Warn("lost the database; will keep trying", "error", err)
		s.pool.Reset() // its connections are likely dead too
		s.heart.Reset()
		for failures := 1; err != nil; failures++ {
			if pace.Sleep(ctx, reconnect.After(failures)) != nil {
				return
			}
			conn, err = s.tuneIn(ctx)
		}
		s.log.Info("the database is back")
	}
}

// hear returns when the connection has failed. One that is silent is tested.
func (s *Store) hear(ctx context.Context, conn *pgx.Conn) error {
	for {
		waiting, cancel := context.WithTimeout(ctx, patience)
		n, err := conn.WaitForNotification(waiting)
		if cancel(); err == nil {
			s.notified(n)
		} else if pgconn.Timeout(err) && ctx.Err() == nil {
			waiting, cancel = context.WithTimeout(ctx, patience)
			err = conn.Ping(waiting)
			cancel()
		}
		if err != nil {
			return err
		}
	}
}

func (s *Store) notified(n *pgconn.Notification) {
	switch n.Channel {
	case "bobbin_arrivals":
		s.lanes[memory.Arrivals].stir()
	case "bobbin_line":
		s.lanes[memory.Line].stir()
	case "bobbin_broadcast":
		s.radio.receive(s.id, n.Payload)
	default:
		epoch, _ := strconv.ParseUint(n.Payload, 10, 64) // no lease has 0
		if l := s.leases.find(epoch); l != nil && n.Channel == "bobbin_alarm" {
			signal(l.alarm)
		} else if l != nil {
			s.leases.end(l)
		}
	}
}

// Publish sends a payload to every other node that is connected. Each gets it whole or not at all,
// and all get payloads in the same order. It is not stored.
func (s *Store) Publish(ctx context.Context, payload []byte) error {
	var parts []string
	last := max(0, len(payload)-1) / partSize
	for i := range last + 1 {
		part := payload[i*partSize : min(len(payload), (i+1)*partSize)]
		parts = append(parts, fmt.Sprintf("%s %d %d =%s", s.id, i, last, base64.StdEncoding.EncodeToString(part)))
	}
	return s.do(ctx, func(b *batch) {
		b.Queue(`SELECT count(pg_notify('bobbin_broadcast', part)) FROM unnest($1::text[]) part`, parts)
	})
}

// Subscribe has receive called with what other nodes publish, one payload at a time. It must not block.
func (s *Store) Subscribe(receive func(payload []byte)) {
	s.radio.mu.Lock()
	defer s.radio.mu.Unlock()
	s.radio.subscribers = append(s.radio.subscribers, receive)
}

// radio puts broadcasts together. The parts of one come in a row, being of one transaction.
type radio struct {
	partial []byte

	mu          sync.Mutex // guards subscribers
	subscribers []func([]byte)
}

func (r *radio) receive(self, notification string) {
	var sender, encoded string
	var i, last int
	if _, err := fmt.Sscan(notification, &sender, &i, &last, &encoded); err != nil || sender == self {
		return
	}
	if i == 0 {
		r.partial = nil
	}
	payload, err := base64.StdEncoding.AppendDecode(r.partial, []byte(encoded[1:]))
	if r.partial = payload; err != nil || i < last {
		return
	}
	r.partial = nil
	r.mu.Lock()
	subscribers := slices.Clone(r.subscribers)
	r.mu.Unlock()
	for _, receive := range subscribers {
		receive(payload)
	}
}
