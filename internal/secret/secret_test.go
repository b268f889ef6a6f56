package secret

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const awkward = `p@ss w/rd+"<&>\end`

func TestRedactHidesEverySpelling(t *testing.T) {
	r := NewRedactor([]string{"", "sk-short", "sk-short-and-long", "long-overlap", awkward})
	for text, want := range map[string]string{
		"":                            "",
		"nothing here, 北京":            "nothing here, 北京",
		"北sk-short京 sk-short":         "北[redacted]京 [redacted]",
		"a sk-short-and-long b":       "a [redacted] b",
		"a sk-short-and-long-overlap": "a [redacted]",

		awkward:                                Mask,
		`p%40ss+w%2Frd%2B%22%3C%26%3E%5Cend`:   Mask,
		`p%40ss%20w%2Frd%2B%22%3C%26%3E%5Cend`: Mask,
		`p@ss%20w%2Frd+%22%3C&%3E%5Cend`:       Mask,
		`p%40ss%20w%2Frd+%22%3C&%3E%5Cend`:     Mask,
		`p@ss w/rd+\"\u003c\u0026\u003e\\end`:  Mask,
		`p@ss w/rd+\"<&>\\end`:                 Mask,
		`p@ss w\/rd+\"<&>\\end`:                Mask,
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedactDoesNotAllocateForCleanText(t *testing.T) {
	r, text := NewRedactor([]string{"sk-secret", awkward}), strings.Repeat("an ordinary answer ", 100)
	if n := testing.AllocsPerRun(10, func() { r.Redact(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestNoSecretSurvivesHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[xyz]{1,5}`), 0, 4).Draw(t, "secrets")
		writes := append(rapid.SliceOf(rapid.StringMatching(`[xyz \n]{0,6}`)).Draw(t, "writes"), "\n")
		r := NewRedactor(secrets)
		var out strings.Builder
		w := r.Writer(&out)
		for _, text := range writes {
			if n, err := io.WriteString(w, text); n != len(text) || err != nil {
				t.Fatalf("wrote %d of %q: %v", n, text, err)
			}
		}
		if want := r.Redact(strings.Join(writes, "")); out.String() != want {
			t.Fatalf("got %q, want %q", out.String(), want)
		}
		for _, s := range secrets {
			if strings.Contains(out.String(), s) {
				t.Fatalf("%q shows in %q", s, out.String())
			}
		}
	})
}

func TestWriterCleansLogsFromSeveralHandlers(t *testing.T) {
	var out bytes.Buffer
	w := NewRedactor([]string{awkward}).Writer(&out)
	var wg sync.WaitGroup
	for _, handler := range []slog.Handler{slog.NewTextHandler(w, nil), slog.NewJSONHandler(w, nil)} {
		wg.Go(func() { slog.New(handler).Error(awkward, "error", errors.New("bad key "+awkward)) })
	}
	wg.Wait()
	if got := out.String(); strings.Count(got, Mask) != 4 || strings.Contains(got, "p@ss") {
		t.Errorf("the log is %s", got)
	}
}

func TestWriterPassesOnAFailure(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	if _, err := io.WriteString(NewRedactor(nil).Writer(closed), "line\n"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRedactCleanText(b *testing.B) {
	r := NewRedactor([]string{
		"sk-proj-" + strings.Repeat("a1B2", 30), "xoxb-" + strings.Repeat("12ab", 12),
		"xapp-" + strings.Repeat("34cd", 22), "MTA" + strings.Repeat("e5F.", 17),
	})
	text := strings.Repeat("It is 25 °C in Beijing, so four degrees warmer than Shanghai. ", 32)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		r.Redact(text)
	}
}
