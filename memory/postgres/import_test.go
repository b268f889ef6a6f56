package postgres

import (
	"path/filepath"
	"strings"
	"testing"

	"bobbin/internal/sim"
	"bobbin/internal/sim/pgsim"
	"bobbin/memory"
	"bobbin/memory/bolt"
	"bobbin/memory/storetest"
)

func TestImportIsWholeOrNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	file, err := bolt.Open(filepath.Join(t.TempDir(), "bot.db"))
	sim.Must(t, err)
	defer func() { sim.Must(t, file.Close()) }()
	_, err = file.Enqueue(ctx, []memory.Input{question(1, 1), question(10, 2)})
	sim.Must(t, err)
	for _, c := range []memory.Change{
		{Seen: 2, Release: &memory.Release{}},
		{
			State: storetest.SampleState(), Entries: storetest.SampleEntries(), Files: []memory.File{storetest.SampleFile()},
			Values: map[string]string{"k\x00": "\xff"}, Charges: []memory.Charge{unit(0).Charge},
		},
	} {
		l, _, _ := file.Claim(ctx, memory.Arrivals)
		_, err = file.Commit(ctx, l, c)
		sim.Must(t, err)
	}

	s, reads := open(t, pgsim.Database(t)), 0
	_, err = s.Import(ctx, func(visit func(memory.Item) error) error {
		reads++
		return file.Dump(func(item memory.Item) error {
			if item.Meter != nil {
				item.Meter.Used += reads
			}
			return visit(item)
		})
	})
	if err == nil || !strings.Contains(err.Error(), `differs at "m"`) {
		t.Fatalf("a copy that differs gave %v", err)
	}
	n, err := s.Import(ctx, file.Dump)
	if sim.Must(t, err); n != (Census{Threads: 2, Unfinished: 1, Entries: 2, Inputs: 2, Files: 1, Names: 2, Meters: 1, Values: 1}) {
		t.Errorf("copied %+v", n)
	}
	fates, err := s.Enqueue(ctx, []memory.Input{question(10, 2), question(10, 3)})
	sim.Must(t, err)
	l := claim(t, s)
	inputs, err := s.Inputs(ctx, l.Thread, 0)
	if sim.Must(t, err); l.Thread.ID != "10" || !l.Recovered || fates[0] != memory.Duplicate || len(inputs) != 2 || inputs[1].Event.ID != "3" {
		t.Errorf("after %v, claimed %+v with %+v", fates, l, inputs)
	}
}
