package markdown

import (
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"
)

func TestClipping(t *testing.T) {
	for _, c := range []struct {
		text       string
		limit      int
		head, tail string
	}{
		{"abc", 3, "abc", "abc"},
		{"abcd", 3, "ab…", "…cd"},
		{"abcd", 1, "…", "…"},
		{"abcd", 0, "", ""},
		{"🙂🙂🙂", 4, "🙂…", "…🙂"},
		{"e\u0301e\u0301e\u0301", 4, "e\u0301…", "…e\u0301"},
		{"👩‍👩‍👧👩‍👩‍👧", 8, "…", "…"},
		{"🇩🇪" + strings.Repeat("🇫🇷", 999), 8, "🇩🇪…", "…🇫🇷"},
	} {
		if head, tail := Head(c.text, c.limit), Tail(c.text, c.limit); head != c.head || tail != c.tail {
			t.Errorf("%.20q in %d: got %q and %q, want %q and %q", c.text, c.limit, head, tail, c.head, c.tail)
		}
	}
}

func TestSplitPlain(t *testing.T) {
	for text, want := range map[string][]string{
		" \n":          nil,
		"a\nb c d":     {"a", "b c d"},
		"aa bb\n  c":   {"aa bb", "  c"},
		"aa bbb c":     {"aa", "bbb c"},
		"北京很热。上海":      {"北京很热。", "上海"},
		"🙂🙂🙂":          {"🙂🙂", "🙂"},
		"a\n\n\n\n\nb": {"a", "b"},
		"👩‍👩‍👧":        {"👩‍👩", "\u200d👧"},
	} {
		if got := SplitPlain(text, 5); !slices.Equal(got, want) {
			t.Errorf("SplitPlain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPlainTextIsCutBetweenGraphemes(t *testing.T) {
	graphemes := []string{"a", " ", "\n", "\r\n", ".", "。", "北", "🙂", "🇫🇷", "e\u0301", "👩‍👩‍👧"}
	count := func(s string) int { return uniseg.GraphemeClusterCount(strings.Join(strings.Fields(s), "")) }
	check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(graphemes), 0, 300).Draw(t, "text"), "")
		limit := rapid.IntRange(8, 40).Draw(t, "limit")
		pieces, n := SplitPlain(text, limit), 0
		for _, p := range append(pieces, Head(text, limit), Tail(text, limit)) {
			if Len(p) > limit {
				t.Fatalf("%q is too long", p)
			}
		}
		for _, p := range pieces {
			n += count(p)
		}
		if n != count(text) {
			t.Fatalf("%q holds other graphemes than the text", pieces)
		}
		tail := strings.TrimPrefix(Tail(text, limit), ellipsis)
		if rest, ok := strings.CutSuffix(text, tail); !ok || count(rest)+count(tail) != n {
			t.Fatalf("the tail %q starts within a grapheme", tail)
		}
	})
}
