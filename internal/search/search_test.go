package search

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobbin/internal/sim"
)

func TestMain(m *testing.M) { sim.Main(m) }

func open(t testing.TB, dir string, embedder Embedder, passages ...Passage) *Index {
	t.Helper()
	x, err := Open(dir, embedder, slog.New(slog.DiscardHandler))
	sim.Must(t, err)
	t.Cleanup(func() { sim.Must(t, x.Close()) })
	sim.Must(t, x.Update(t.Context(), passages, nil))
	return x
}

func find(t testing.TB, x *Index, query string, scopes ...string) string {
	t.Helper()
	hits, _, err := x.Search(t.Context(), query, 5, scopes...)
	sim.Must(t, err)
	var ids []string
	for _, hit := range hits {
		ids = append(ids, hit.ID)
	}
	return strings.Join(ids, " ")
}

func expect(t testing.TB, x *Index, query, want string, scopes ...string) {
	t.Helper()
	if got := find(t, x, query, scopes...); got != want {
		t.Errorf("%.40q found %q, not %q", query, got, want)
	}
}

func TestWords(t *testing.T) {
	t.Parallel()
	x := open(t, "", nil,
		Passage{ID: "vpn", Title: "Rotating keys", Text: "It is what the VPN's owner does."},
		Passage{ID: "door", Text: "The key to the door is with IT, next to the lift."},
		Passage{ID: "conf", Text: "Raise max_connections in os.path."},
		Passage{ID: "leave", Text: "我们的员工每年有十五天带薪年假，代号loquat。"},
		Passage{ID: "cat", Text: "办公室的猫可以叫什么都行"},
	)
	for query, want := range map[string]string{
		"how do I rotate it": "vpn", "key": "vpn door", "ＶＰＮ": "vpn", "IT": "door", "owner’s": "vpn",
		"max_connections": "conf", "connection": "conf", "path": "conf",
		"年假有几天": "leave", "loquat": "leave", "猫": "cat", "我的猫呢": "cat",
		"what is it": "", "WHAT IS THE TIME": "", "我们的密码可以是什么": "", "": "", "#": "", "\xff\x00": "",
		`-door +title:"x* (/[/`: "door", "lift " + strings.Repeat("y ", 1e6) + "vpn": "door",
	} {
		expect(t, x, query, want)
	}
}

func TestUpdatesAndScopes(t *testing.T) {
	t.Parallel()
	x := open(t, "", nil, Passage{ID: "a", Text: "fig"}, Passage{ID: "b", Text: "fig"}, Passage{ID: "c", Scope: "hr", Text: "fig"})
	expect(t, x, "fig", "c", "hr")
	expect(t, x, "fig", "", "none")
	sim.Must(t, x.Update(t.Context(), []Passage{{ID: "a", Text: "plum"}}, []string{"a", "b", "unknown"}))
	expect(t, x, "fig", "")
	expect(t, x, "plum", "a")
	sim.Must(t, x.Close())
	if _, _, err := x.Search(t.Context(), "plum", 1); err == nil {
		t.Error("a closed index was searched")
	}
}

func TestBestOfManyComesFirst(t *testing.T) {
	t.Parallel()
	var all []Passage
	for i := range 500 {
		all = append(all, Passage{ID: fmt.Sprint(i), Text: "fig" + strings.Repeat(" leaf", i)})
	}
	expect(t, open(t, "", nil, all...), "fig", "0 1 2 3 4")
}

func TestDamagedIndexOpensEmpty(t *testing.T) {
	t.Parallel()
	flip := func(data []byte) []byte { data[len(data)/2] ^= 1; return data }
	for name, tt := range map[string]struct {
		files  string
		damage func([]byte) []byte
		left   int
	}{
		"none":          {"*", bytes.Clone, 1},
		"a flipped bit": {"*.zap", flip, 0},
		"cut segments":  {"*.zap", func(data []byte) []byte { return data[:2] }, 0},
		"garbage":       {"*", func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) }, 0},
		"bad pages":     {"*.bolt", func(data []byte) []byte { clear(data[2*os.Getpagesize():]); return data }, 0},
		"a cut root":    {"*.bolt", func(data []byte) []byte { return data[:2*os.Getpagesize()] }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			sim.Must(t, open(t, dir, nil, Passage{ID: "a", Text: "fig"}).Close())
			files, _ := filepath.Glob(filepath.Join(dir, wordsFolder, tt.files))
			for _, file := range files {
				data, err := os.ReadFile(file)
				sim.Must(t, err)
				sim.Must(t, os.WriteFile(file, tt.damage(data), 0o600))
			}
			sim.Must(t, open(t, dir, nil, Passage{ID: "b", Text: "plum"}).Close())
			x := open(t, dir, nil)
			expect(t, x, "plum", "b")
			if ids, err := x.IDs(t.Context()); err != nil || len(ids) != tt.left+1 {
				t.Errorf("it holds %q, %v", ids, err)
			}
		})
	}
}

func TestOldFormatIsRemoved(t *testing.T) {
	t.Parallel()
	old := filepath.Join(t.TempDir(), wordsPrefix+"0")
	sim.Must(t, os.Mkdir(old, 0o700))
	open(t, filepath.Dir(old), nil)
	if _, err := os.Stat(old); err == nil {
		t.Error("it is still there")
	}
}

func TestFolderThatCannotBeUsedGivesAPrivateIndex(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := open(t, dir, nil, Passage{ID: "a", Text: "fig"})
	expect(t, open(t, dir, nil, Passage{ID: "b", Text: "fig"}), "fig", "b")
	sim.Must(t, first.Close())
	expect(t, open(t, dir, nil), "fig", "a")
	sim.Must(t, os.WriteFile(dir+"/file", nil, 0o600))
	expect(t, open(t, dir+"/file/index", nil, Passage{ID: "c", Text: "fig"}), "fig", "c")
}

func TestManySmallUpdatesLeaveFewSegmentsInMemory(t *testing.T) {
	t.Parallel()
	x := open(t, "", nil, Passage{ID: "first", Title: "Doors", Text: "kept", Scope: "s"})
	for n := range 30 {
		add := []Passage{{ID: fmt.Sprint(n), Text: fmt.Sprint("word", n)}, {ID: "replaced", Text: fmt.Sprint("version", n)}}
		sim.Must(t, x.Update(t.Context(), add, []string{fmt.Sprint(n - 10)}))
		expect(t, x, fmt.Sprintf("word%d version%d", n-10, n-1), "")
	}
	expect(t, x, "word20", "20")
	expect(t, x, "door", "first", "s")
	if segments := x.words.engine.StatsMap()["num_root_memorysegments"].(uint64); segments > spareSegments {
		t.Errorf("it has %d segments", segments)
	}
}
