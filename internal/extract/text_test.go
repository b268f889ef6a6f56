package extract

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func extractor(t testing.TB) *Extractor {
	e := New(filepath.Join(t.TempDir(), "code"), slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

func in(enc encoding.Encoding, text string) string {
	encoded, _ := enc.NewEncoder().String(text)
	return encoded
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// has checks that a text holds each part, or with a leading "!" does not.
func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted := part[0] == '!'; strings.Contains(text, strings.TrimPrefix(part, "!")) == unwanted {
			t.Errorf("want %q in:\n%.1500s", part, text)
		}
	}
}

const (
	french  = "café;crème\r\nthé;brûlée\r\n"
	chinese = "城市,温度\n北京,二十度\n"
)

func TestTextIsReadAsWritten(t *testing.T) {
	t.Parallel()
	late := strings.Repeat("plain\n", 400) + french
	for name, c := range map[string]struct{ kind, data, want string }{
		"a wrong type":       {"application/pdf", french, french},
		"a late accent":      {"", late, late},
		"a byte order mark":  {"text/csv; charset=latin1", "\ufeff" + french, french},
		"UTF-16":             {"text/plain; charset=utf-8", in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), chinese), chinese},
		"a declared charset": {"text/csv; charset=gbk", in(simplifiedchinese.GBK, chinese), chinese},
		"stray bytes":        {"", "started\x00 \xff ok", "started \ufffd ok"},
		"colours":            {"", "\x1b[1;31mFAIL\x1b[0m x", "FAIL x"},
		"separators":         {"", "a\x01b\x01c\x01d\n", "a\x01b\x01c\x01d\n"},
		"HTML with no URL":   {"text/html", "<html><p>Hi</p>", "<html><p>Hi</p>"},
		"code about HTML":    {"", `s = "<meta charset=gbk>é"`, `s = "<meta charset=gbk>é"`},
		"words about PDFs":   {"", "A PDF starts with %PDF-1.7", "A PDF starts with %PDF-1.7"},
	} {
		doc, err := extractor(t).Text(t.Context(), Source{Name: "f", Type: c.kind, Data: []byte(c.data)})
		if err != nil || doc != (Document{"f", c.want}) {
			t.Errorf("%s: got %.80q, %v", name, doc, err)
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, french)
	_ = w.Close()
	for name, c := range map[string]struct {
		kind, data string
		want       error
	}{
		"empty":             {"", "", ErrNoText},
		"blank":             {"", "\ufeff \r\n", ErrNoText},
		"gzip":              {"text/plain", packed.String(), ErrUnsupported},
		"noise":             {"", string(noise(5000)), ErrUnsupported},
		"noise as Latin-1":  {"text/plain; charset=latin1", string(noise(5000)), ErrUnsupported},
		"undeclared 1252":   {"text/csv", in(charmap.Windows1252, french), ErrEncoding},
		"undeclared GBK":    {"", in(simplifiedchinese.GBK, chinese), ErrEncoding},
		"UTF-8 called 1252": {"text/plain; charset=iso-8859-1", french, ErrEncoding},
		"huge":              {"", string(make([]byte, maxInput+1)), ErrTooLarge},
	} {
		if doc, err := extractor(t).Text(t.Context(), Source{Type: c.kind, Data: []byte(c.data)}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %.80q, %v", name, doc, err)
		}
	}
}

func TestLongTextIsCutWithANote(t *testing.T) {
	t.Parallel()
	doc, err := extractor(t).Text(t.Context(), Source{Data: bytes.Repeat([]byte("北"), maxText/3+99)})
	if err != nil || len(doc.Text) > maxText+len(cutNote) || !strings.HasSuffix(doc.Text, "北"+cutNote) || !utf8.ValidString(doc.Text) {
		t.Errorf("%d bytes, %v", len(doc.Text), err)
	}
}
