package docs

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"bobbin/internal/config"
	"bobbin/internal/extract"
)

func TestPagesAreCutAtHeadings(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 30) + "end"
	for _, tt := range []struct {
		name, text string
		want       []section
	}{
		{"front.md", "---\ntitle: \"Leave\"\ntags: [a]\n---\nAsk.", []section{{"Leave", "", "Ask."}}},
		{"toml.md", "\ufeff+++\r\ntitle = 'Leave'\r\n+++\r\n## Sick\r\nCall.", []section{{"Leave › Sick", "sick", "Call."}}},
		{"rules.md", "---\nNot metadata.\n\n---\nMore.", []section{{"rules", "", "---\nNot metadata.\n\n---\nMore."}}},
		{"fence.md", "# A\n- ```\n  # no\n  ```\n~~~\n# no\n~~~\n# B\nb", []section{{"A", "a", "- ```\n  # no\n  ```\n~~~\n# no\n~~~"}, {"A › B", "b", "b"}}},
		{"setext.md", "Top\n===\n" + long + "\n\nSub\n---\nb", []section{{"Top", "top", long}, {"Top › Sub", "sub", "b"}}},
		{"tiny.md", "# T\nHello.\n## One\na\n## One\nb", []section{{"T › One", "one", "Hello.\n\na"}, {"T › One", "one-1", "b"}}},
		{"marks.md", "## **Set** `a_b_` [up](x.md)? ##\na\n## Own {#mine}\nb", []section{{"marks › Set a_b_ up?", "set-a_b_-up", "a"}, {"marks › Own", "mine", "b"}}},
		{"bare.md", "# Only", []section{{"Only", "only", "Only"}}},
		{"plain.txt", "# no heading", []section{{"plain", "", "# no heading"}}},
		{
			"page.html", `<title>T</title><h2 id="x">A</h2><p id="p">See <a href="b.html">this</a>.<h2>B</h2><p>b<h2><a name="y"></a>A</h2><p>c`,
			[]section{{"T › A", "x", "See this."}, {"T › B", "", "b"}, {"T › A", "y", "c"}},
		},
	} {
		w := newWorld(t, map[string]string{tt.name: tt.text})
		got, err := folder{w.config["handbook"], "handbook", extract.New("", slog.New(slog.DiscardHandler)), nil}.read(t.Context(), tt.name)
		if err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("%s gives %q, %v", tt.name, got, err)
		}
	}
}

func TestPDFIsCutAtPagesThatHaveText(t *testing.T) {
	t.Parallel()
	text := "[Page 1]\n[This page has no text. It may be a picture.]\n\n[Page 2]\nFire drill.\n\n[Page 3]\nExits."
	got := outlineOf(pdfFile, extract.Document{Text: text}, nil).sections("safety")
	if want := []section{{"safety › page 2", "page=2", "Fire drill."}, {"safety › page 3", "page=3", "Exits."}}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLinks(t *testing.T) {
	t.Parallel()
	const site = "https://d.example/h/"
	for _, tt := range []struct{ url, extension, name, anchor, want string }{
		{"", ".html", "a/b.md", "c", "a/b.md#c"},
		{site, "", "a/b.md", "", site + "a/b.md"},
		{site, ".html", "a/b.md", "c", site + "a/b.html#c"},
		{site, "none", "c#?.md", "", site + "c%23%3F"},
		{site, "/", "a/README.md", "", site + "a/"},
		{site, "/", "a.pdf", "page=2", site + "a.pdf#page=2"},
	} {
		if got := (folder{Docs: config.Docs{URL: tt.url, Extension: tt.extension}}).link(tt.name, tt.anchor); got != tt.want {
			t.Errorf("%+v gives %s", tt, got)
		}
	}
}

func TestCuttingLosesNoWord(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"\n", "\n\n", "# ", "## ", "```", "- ", "> ", "===", "---", "\t", " ", "<p>", "。", "z", strings.Repeat("z文", 300)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "")
		var kept strings.Builder
		for _, p := range markdownOutline(text).parts {
			kept.WriteString(p.heading)
			for _, passage := range split(p.text) {
				if kept.WriteString(passage); len(passage) > maxPassage || !utf8.ValidString(passage) {
					t.Fatalf("a bad passage: %q", passage)
				}
			}
		}
		if strings.Count(kept.String(), "z") != strings.Count(text, "z") {
			t.Fatalf("kept %q", kept.String())
		}
	})
}
