package bolt

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/internal/sim"
	"bobbin/memory"
)

// The golden file holds storetest's samples as the first release stored them. Never write it again:
// if this test fails, people's stores need a migration.
func TestFormat1OpensWhole(t *testing.T) {
	packed, err := gzip.NewReader(bytes.NewReader(contents(t, "testdata/format1.db.gz")))
	sim.Must(t, err)
	data, err := io.ReadAll(packed)
	path := filepath.Join(t.TempDir(), "bot.db")
	sim.Must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	s, ctx := opened(t, path), t.Context()

	lease, _, claimErr := s.Claim(ctx, memory.Arrivals)
	state, stateErr := s.Load(ctx, lease.Thread)
	entries, entriesErr := s.Entries(ctx, lease.Thread, memory.View{})
	inputs, inputsErr := s.Inputs(ctx, lease.Thread, 0)
	file, _, fileErr := s.File(ctx, lease.Thread, "m1", "f")
	all, valuesErr := s.Scan(ctx, memory.Span{})
	fates, fatesErr := s.Enqueue(ctx, inputs)
	var h head
	headErr := s.db.View(func(tx *bbolt.Tx) (err error) {
		h, err = loadHead(tx, lease.Thread.Key())
		return err
	})
	listed, listErr := s.Threads(ctx, "test", h.Active)
	got, err := json.Marshal(struct {
		Threads []chat.Thread
		Intake  memory.Intake
		State   memory.State
		Entries []memory.Entry
		Inputs  []memory.Input
		Fates   []memory.Fate
		File    memory.File
		Values  []memory.Value
		Meters  map[string]memory.Meter
	}{listed, h.Intake, state, entries, inputs, fates, file, all, s.leases.meters})
	sim.Must(t, errors.Join(claimErr, stateErr, entriesErr, inputsErr, fileErr, valuesErr, fatesErr, headErr, listErr, err))

	var read, want any
	sim.Must(t, errors.Join(json.Unmarshal(got, &read), json.Unmarshal(contents(t, "testdata/format1.json"), &want)))
	if !reflect.DeepEqual(read, want) {
		t.Errorf("this is not what testdata/format1.json says the file holds:\n%s", got)
	}
}
