package markdown

import (
	"flag"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

// check runs a property with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

var (
	gfm       = goldmark.New(goldmark.WithExtensions(extension.GFM))
	liveTag   = regexp.MustCompile(`<(!(channel|here|everyone|subteam)|@\w|#\w)`)
	naiveCode = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
)

// read is what a standard parser makes of a message: its code blocks, all that is not code, and
// how many nodes of each kind it has.
func read(message string, d Dialect) (code, prose string, kinds map[string]int) {
	src, kinds := []byte(message+"\n"), map[string]int{}
	if !d.Tags { // Discord and terminals know no HTML, whose blocks would hide a fence
		src = []byte(strings.ReplaceAll(message, "<", ",") + "\n")
	}
	outside := []byte(message + "\n")
	hide := func(s text.Segment) { copy(outside[s.Start:s.Stop], strings.Repeat("x", s.Stop-s.Start)) }
	_ = ast.Walk(gfm.Parser().Parse(text.NewReader(src)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		kinds[n.Kind().String()]++
		if n.Kind() == ast.KindFencedCodeBlock {
			code += string(n.Lines().Value(outside))
			for i := range n.Lines().Len() {
				hide(n.Lines().At(i))
			}
		} else if t, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			hide(t.Segment)
		}
		return ast.WalkContinue, nil
	})
	return code, string(outside), kinds
}

// fault names the first promise that Split breaks for source, if any.
func fault(source string, d Dialect) (parts []string, problem string) {
	parts = Split(source, d)
	if (len(parts) == 0) != isBlank(source) {
		return parts, "no part, or a part of nothing"
	}
	for _, part := range parts {
		_, prose, kinds := read(part+"\n\nEND", d)
		switch {
		case isBlank(part) || !utf8.ValidString(part):
			problem = "blank or broken"
		case d.Limit > 0 && Len(part) > d.Limit:
			problem = "too long"
		case d.Raw:
		case !strings.HasSuffix(prose, "END\n"):
			problem = "an open fence"
		case kinds["Image"] > 0:
			problem = "an image"
		case d.Tags && (liveTag.MatchString(prose) || liveTag.MatchString(naiveCode.ReplaceAllString(part, "x"))):
			problem = "a live tag"
		case d.Tables && kinds["Table"] > 1:
			problem = "two tables"
		}
		if problem != "" {
			return []string{part}, problem
		}
	}
	return parts, ""
}

var scraps = strings.Split(ticks("\n¦\n¦\n\n¦ ¦ ¦    ¦\t¦> ¦- ¦1. ¦12) ¦# ¦#### ¦---¦===¦*¦**¦_¦__¦~~¦´¦´´¦´´´¦\n´´´\n¦\n~~~\n¦"+
	"[¦]¦(¦)¦!¦](https://x.example)¦https://x.example/¦www.x.example¦\\¦$¦$$¦\\(¦\\)¦&lt;¦&#10;¦&¦|¦\na|b\n-|-\n¦[ ] ¦:¦"+
	"<¦>¦<!here>¦<@U1>¦!channel>¦<div>¦<br>¦a¦word ¦. ¦。¦🙂¦👩‍👩‍👧¦a long run of ordinary words that takes up room "), "¦")

func anyDialect(t *rapid.T) Dialect {
	d := rapid.SampledFrom([]Dialect{slack, discord, terminal}).Draw(t, "dialect")
	return limited(d, rapid.IntRange(minLimit, 300).Draw(t, "limit"))
}

func TestAnyTextGivesSafePartsThatFitAndLoseNothing(t *testing.T) {
	check(t, func(t *rapid.T) {
		var source strings.Builder
		const first = '一' // each such character occurs once, so its loss shows
		next := first
		for _, scrap := range rapid.SliceOfN(rapid.SampledFrom(scraps), 20, 200).Draw(t, "scraps") {
			source.WriteString(scrap)
			if scrap == "a" || scrap == "word " || scrap == " " {
				source.WriteRune(next)
				next++
			}
		}
		parts, problem := fault(source.String(), anyDialect(t))
		if problem != "" {
			t.Fatalf("%s: %q from %q", problem, parts, &source)
		}
		for r := first; r < next; r++ {
			if !strings.ContainsRune(strings.Join(parts, ""), r) {
				t.Fatalf("lost %c: %q from %q", r, parts, &source)
			}
		}
	})
}

func TestCodeArrivesAsWritten(t *testing.T) {
	codeLine := rapid.StringMatching("[ \t]{0,3}[a-c*_<>&\\\\#|北🙂`~-]{1,6}[a-c][ a-c]{0,40}")
	check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(codeLine, 1, 40).Draw(t, "lines")
		in := rapid.SampledFrom([][2]string{{"", ""}, {"> ", "> "}, {"1. a\n   ", "   "}}).Draw(t, "container")
		source := in[0] + "~~~~~~~go\n" + in[1] + strings.Join(lines, "\n"+in[1])
		d := anyDialect(t)
		var got string
		for _, part := range Split(source, d) {
			code, _, _ := read(part, d)
			if got += code; !d.standard() && code != "" && strings.Count(part, "```") != 2 {
				t.Fatalf("Discord would end the block early in %q", part)
			}
		}
		if !d.standard() {
			got = strings.ReplaceAll(got, zeroWidthSpace, "")
		}
		if got = strings.ReplaceAll(got, wordJoiner, ""); got != strings.Join(lines, "\n")+"\n" {
			t.Fatalf("got %q from %q", got, source)
		}
	})
}

func TestProseLooksAsWrittenToAStandardParser(t *testing.T) {
	prose := rapid.StringMatching("[ -/:-@\\[-`{-~a1北]{0,8}[!-/:-@\\[-`{-~a1北]")
	htmlTag := regexp.MustCompile(`<[^>]*>`)
	check(t, func(t *rapid.T) {
		var source, want, page strings.Builder
		for _, l := range rapid.SliceOfN(prose, 1, 4).Draw(t, "lines") {
			for _, r := range l {
				fmt.Fprintf(&source, "&#%d;", r)
			}
			source.WriteString("\n")
			want.WriteString(strings.TrimSpace(l) + "\n")
		}
		message := Split(source.String(), slack)[0]
		if err := gfm.Convert([]byte(message), &page); err != nil {
			t.Fatal(err)
		}
		if got := html.UnescapeString(htmlTag.ReplaceAllString(page.String(), "")); got != want.String() {
			t.Fatalf("%q shows as %q, want %q", message, got, &want)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(answer, uint8(0))
	f.Add(strings.Join(scraps, ""), uint8(50))
	for _, scrap := range scraps {
		f.Add(scrap+"a"+scrap+"<!here>"+scrap, uint8(0))
	}
	f.Fuzz(func(t *testing.T, source string, extra uint8) {
		for _, d := range []Dialect{slack, discord} {
			if parts, problem := fault(source, limited(d, minLimit+int(extra))); problem != "" {
				t.Fatalf("%s: %q", problem, parts)
			}
		}
	})
}
