package extract

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tetratelabs/wazero"
	"golang.org/x/sync/semaphore"

	"bobbin/internal/sim"
)

func pdf(trailer string, pages ...string) Source { return Source{Data: sim.PDF(trailer, pages...)} }

// All cases share one engine, which is slow to compile.
func TestPDF(t *testing.T) {
	t.Parallel()
	e, log := extractor(t), new(strings.Builder)
	e.pdf.log = slog.New(slog.NewTextHandler(log, nil))
	info, _ := debug.ReadBuildInfo()
	interpreted := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if interpreted {
		e.pdf.runtime = wazero.NewRuntimeConfigInterpreter // compiling would take half a minute
	}
	readable := func(t *testing.T) {
		doc, err := e.Text(t.Context(), pdf("", sim.PDFPage(`Caf\351 menu`, "A well-", "known dish"), "", sim.PDFPage("The end")))
		want := "[Page 1]\nCafé menu\nA well-known dish\n\n[Page 2]\n[This page has no text. It may be a picture.]\n\n[Page 3]\nThe end"
		if doc != (Document{"The plan", want}) {
			t.Errorf("got %q, %v", doc, err)
		}
	}
	t.Run("pages are marked", readable)
	t.Run("refusals say why", func(t *testing.T) {
		key := "<" + strings.Repeat("ab", 32) + ">"
		for name, c := range map[string]struct {
			src  Source
			want error
		}{
			"a scan":     {pdf("", "0 0 99 99 re f"), ErrNoText},
			"cut short":  {Source{Data: []byte("%PDF-1.7\n1 0 obj")}, ErrDamaged},
			"a password": {pdf("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", sim.PDFPage("x")), ErrDamaged},
		} {
			if _, err := e.Text(t.Context(), c.src); !errors.Is(err, c.want) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
	t.Run("a cancelled read spoils nothing", func(t *testing.T) {
		long, stopped := Source{Data: sim.Book(2000)}, errors.New("stopped")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, stopped)
		defer cancel()
		if _, err := e.Text(ctx, long); !errors.Is(err, stopped) {
			t.Errorf("got %v", err)
		}
		readable(t)
	})
	t.Run("an idle engine is let go", func(t *testing.T) {
		loaded := func() bool {
			defer hold(e.pdf.turn, 1)()
			return e.pdf.pool != nil
		}
		if !loaded() || !e.pdf.idle.Reset(0) {
			t.Fatal("the engine is not waiting to be let go")
		}
		sim.Await(t, "the engine to be let go", func() bool { return !loaded() })
	})
	t.Run("the code is kept, and dropped once it is spoilt", func(t *testing.T) {
		kept := e.pdf.keptCode()
		if interpreted {
			t.Skip("an interpreter has none, so .ci/run repeats this test without -race")
		} else if len(kept) != 1 {
			t.Fatalf("the folder holds %q", kept)
		}
		path := filepath.Join(e.pdf.folder, kept[0])
		before, err := os.Stat(path)
		sim.Must(t, err)
		readable(t)
		if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
			t.Errorf("it was compiled again: %v", err)
		}
		has(t, log.String(), "!compiled afresh")
		sim.Must(t, errors.Join(e.pdf.unload(), os.Truncate(path, before.Size()/2)))
		if readable(t); slices.Contains(e.pdf.keptCode(), kept[0]) {
			t.Error("the spoilt code is left")
		}
		has(t, log.String(), "compiled afresh", e.pdf.folder)
	})
}

func TestWorkOutlivesItsCallerButKeepsItsShare(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		limit, start := semaphore.NewWeighted(1), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := bounded(ctx, limit, 1, func() (int, error) { time.Sleep(time.Minute); return 1, nil })
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("%v after %s", err, time.Since(start))
		}
		_, err = bounded(t.Context(), limit, 1, func() (int, error) { panic("a decoder's bug") })
		if !errors.Is(err, ErrDamaged) || time.Since(start) != time.Minute {
			t.Errorf("%v after %s", err, time.Since(start))
		}
	})
}

func TestCodeIsKeptOnlyInAFolderOfOnesOwn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("none is kept here")
	}
	dir := t.TempDir()
	own, open, link := filepath.Join(dir, "own"), filepath.Join(dir, "open"), filepath.Join(dir, "link")
	sim.Must(t, errors.Join(claimFolder(own), os.Mkdir(open, 0o700), os.Chmod(open, 0o777), os.Symlink(own, link)))
	for _, folder := range []string{open, link, ""} {
		if claimFolder(folder) == nil {
			t.Errorf("%q was trusted", folder)
		}
	}
}
