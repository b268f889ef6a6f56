package bolt

import (
	"errors"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"bobbin/internal/sim"
	"bobbin/memory"
)

func TestAThreadIsHandedOverWhileItsInputIsSynced(t *testing.T) {
	for name, outcome := range map[string]error{"it arrives": nil, "the disk fails": errors.New("no space")} {
		t.Run(name, func(t *testing.T) {
			s, ctx := opened(t, filepath.Join(t.TempDir(), "bot.db")), t.Context()
			first, second := question(1), question(2)
			second.Event.Thread = first.Event.Thread
			waiting := func() int {
				inputs, err := s.Inputs(ctx, first.Event.Thread, 0)
				sim.Must(t, err)
				return len(inputs)
			}
			var lease memory.Lease
			_ = s.writer.do(func(tx *bbolt.Tx) error {
				for _, in := range []memory.Input{first, second} {
					_, err := s.enqueue(tx, in)
					sim.Must(t, err)
				}
				lease, _, _ = s.Claim(ctx, memory.Arrivals)
				select {
				case <-lease.Syncing:
					t.Error("the holder may act before the sync")
				default:
				}
				if lease.Syncing == nil || waiting() != 2 {
					t.Errorf("before the sync: lease %+v, %d inputs", lease, waiting())
				}
				return outcome
			})
			mayAct := lease.Synced() == nil
			_, err := s.Commit(ctx, lease, memory.Change{})
			unfinished, _ := s.Unfinished(ctx)
			if want := map[bool]int{true: 1}[outcome == nil]; mayAct != (want == 1) || (err == nil) != mayAct || waiting() != 2*want || len(unfinished) != want {
				t.Errorf("may act: %t, commit: %v, %d inputs, %d threads", mayAct, err, waiting(), len(unfinished))
			}
		})
	}
}
