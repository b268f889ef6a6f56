package extract

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tetratelabs/wazero"
	"golang.org/x/sync/semaphore"
)

// pdf returns a document with a content stream for each page. PDFium rebuilds its missing index.
func pdf(trailer string, pages ...string) Source {
	var out strings.Builder
	fmt.Fprintf(&out, "%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Count %d/Kids[%s]>> endobj\n",
		len(pages), numbered("1%04d 0 R ", len(pages)))
	out.WriteString("3 0 obj <</Title(The  plan)>> endobj\n4 0 obj <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>> endobj\n")
	for i, content := range pages {
		fmt.Fprintf(&out, "1%04d 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 4 0 R>>>>/Contents 2%04[1]d 0 R>> endobj\n", i)
		fmt.Fprintf(&out, "2%04d 0 obj <</Length %d>> stream\n%s\nendstream endobj\n", i, len(content), content)
	}
	return Source{Data: []byte(out.String() + "trailer <</Root 1 0 R/Info 3 0 R" + trailer + ">>\n%%EOF")}
}

func lines(all ...string) string {
	return "BT /F 10 Tf 12 TL 50 760 Td (" + strings.Join(all, ") ' (") + ") ' ET"
}

func book(pages int) Source {
	return pdf("", slices.Repeat([]string{lines(slices.Repeat([]string{strings.Repeat("Some words. ", 7)}, 40)...)}, pages)...)
}

// All cases share one engine, which is slow to compile.
func TestPDF(t *testing.T) {
	t.Parallel()
	e := extractor(t)
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		e.pdf.runtime = wazero.NewRuntimeConfigInterpreter // compiling would take half a minute
	}
	readable := func(t *testing.T) {
		doc, err := e.Text(t.Context(), pdf("", lines(`Caf\351 menu`, "A well-", "known dish"), "", lines("The end")))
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
			"a password": {pdf("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", lines("x")), ErrDamaged},
		} {
			if _, err := e.Text(t.Context(), c.src); !errors.Is(err, c.want) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
	t.Run("a cancelled read spoils nothing", func(t *testing.T) {
		long, stopped := book(2000), errors.New("stopped")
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
		for loaded() {
			time.Sleep(time.Millisecond)
		}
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

func BenchmarkPDFOf300Pages(b *testing.B) {
	src, e := book(300), extractor(b)
	read := func() {
		if doc, err := e.Text(b.Context(), src); !strings.Contains(doc.Text, "[Page 300]\nSome words.") {
			b.Fatal(err)
		}
	}
	read()
	for b.Loop() {
		read()
	}
}
