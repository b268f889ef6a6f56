package postgres

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"go.uber.org/goleak"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
	"bobbin/memory"
	"bobbin/memory/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// open starts a node.
func open(t testing.TB, url string) *Store {
	t.Helper()
	s := visit(t, url)
	s.join(t.Context())
	return s
}

// visit opens a store as a command does.
func visit(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url, slog.New(slog.DiscardHandler))
	sim.Must(t, err)
	t.Cleanup(func() { sim.Must(t, s.Close()) })
	return s
}

// pair is two nodes: one hears from the platforms and erases, and the other does the work.
type pair struct {
	*Store
	other *Store
}

func (p pair) Enqueue(ctx context.Context, inputs []memory.Input) ([]memory.Fate, error) {
	return p.other.Enqueue(ctx, inputs)
}

func (p pair) Erase(ctx context.Context, platform, person string) (int, error) {
	return p.other.Erase(ctx, platform, person)
}

func (p pair) Set(ctx context.Context, key, value string) error { return p.other.Set(ctx, key, value) }

func TestContractAcrossTwoNodes(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) (memory.Store, func() memory.Store) {
		url := pgsim.Database(t)
		p := pair{open(t, url), open(t, url)}
		return p, func() memory.Store {
			sim.Must(t, p.Close())
			return p.other
		}
	})
}

func TestLeasesAreRenewedWhileWorkHoldsThePool(t *testing.T) {
	t.Parallel()
	s := open(t, pgsim.Database(t))
	held := s.leases.find(own(t, s, 1).Epoch)
	for range poolSize {
		conn, err := s.pool.Acquire(t.Context())
		sim.Must(t, err)
		defer conn.Release()
	}
	full := time.Now()
	sim.Await(t, "a renewal", func() bool { return held.trusted.Load().After(full.Add(leaseTrusted)) })
}
