package extract

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

func page(markup string) Source {
	return Source{Type: "text/html", URL: &url.URL{Scheme: "https", Host: "site.test", Path: "/docs/start"}, Data: []byte(markup)}
}

func numbered(format string, n int) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

var prose = "<p>" + strings.Repeat("Threads are wound on a bobbin, slowly and with care. ", 8) + "</p>"

func TestAPageBecomesMarkdown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		markup string
		want   []string
	}{
		"an article": {`<title>Winding</title><script>alert("<p>")</script><nav><a href="/">Menu</a></nav><article><h2>Steps</h2>` + prose +
			`<p>See <a href="../faq?a=1&b=2">the <b>FAQ</b></a> if a &lt; b_c. <img alt="chart" src="data:image/png;base64,AAAA"></p>` +
			`<pre class="language-go">if a {` + "\n\tb()\n}</pre>" + `<table><tr><th>Size<th>Turns<tr><td>S<td>40</table>` + prose +
			`</article><footer>Imprint</footer>`,
			[]string{"Winding\n", "## Steps", "[the FAQ](https://site.test/faq?a=1&b=2) if a < b_c.", "```go\nif a {\n\tb()", "| S | 40 |",
				"!Menu", "!Imprint", "!alert", "!AAAA"}},
		"wrapped headings": {"<main>" + prose + `<div class="mw-heading"><h2>History</h2><span>[<a href="/edit">edit</a>]</span></div>` + prose +
			`<h2 id="related-work">Related work</h2>` + prose + "</main>", []string{"## History", "## Related work"}},
		"an index": {"<p>Welcome to the index of all our pages, which is long.</p><div class=sidebar><ul>" + numbered(`<li><a href="p%d">Page %[1]d</a>`, 40) + "</ul></div>",
			[]string{"- [Page 39](https://site.test/docs/p39)"}},
		"a forum":            {"<div>" + prose + "</div>" + numbered(`<div class="comment">Reply %d, which has the fix that people came for.</div>`, 30), []string{"Reply 29"}},
		"a base":             {`<base href="https://cdn.test/v2/"><a href="x">X</a> <a href="javascript:go()">Go</a>`, []string{"(https://cdn.test/v2/x)", "!javascript"}},
		"a declared charset": {in(charmap.Windows1252, `<meta charset="iso-8859-1"><p>`+french), []string{"café;crème"}},
		"no charset":         {prose + prose + prose + french, []string{"café;crème"}},
		"unclosed styles":    {numbered("<p><font size=%d>x", 3000) + "end", []string{"end"}},
	} {
		t.Run(name, func(t *testing.T) {
			doc, err := extractor(t).Text(t.Context(), page(c.markup))
			if err != nil {
				t.Fatal(err)
			}
			has(t, doc.Title+"\n"+doc.Text, c.want...)
		})
	}
}

func TestOnlyHTMLIsReadAsAPage(t *testing.T) {
	t.Parallel()
	const markup = "<html><p>Hi</p>"
	for kind, want := range map[string]string{"": "Hi", "application/xhtml+xml": "Hi", "text/plain": markup} {
		src := page(markup)
		src.Type = kind
		if doc, err := extractor(t).Text(t.Context(), src); doc.Text != want {
			t.Errorf("%q: got %q, %v", kind, doc.Text, err)
		}
	}
	if _, err := extractor(t).Text(t.Context(), page(`<div id="app"></div><script>run()</script>`)); !errors.Is(err, ErrNoText) {
		t.Errorf("a page that needs scripts: %v", err)
	}
}

func TestCostlyPagesAreRefused(t *testing.T) {
	t.Parallel()
	for name, markup := range map[string]string{
		"deep":          strings.Repeat("<div>", 5000),
		"deep and wide": strings.Repeat("<div>", 400) + strings.Repeat("<p>x", 20000),
		"nested quotes": strings.Repeat("<blockquote>", 200) + "<pre>" + strings.Repeat("x\n", 20000),
		"a huge span":   "<table><tr><td colspan=99999999999999999999 rowspan=99999>x",
		"ragged rows":   "<table><tr>" + strings.Repeat("<td>x", 5000) + strings.Repeat("<tr><td>x", 5000),
	} {
		if _, err := extractor(t).Text(t.Context(), page(markup)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func BenchmarkPage(b *testing.B) {
	src, e := page(strings.Repeat(`<h2>Part</h2>`+prose+`<ul><li><a href="x">A link</a></ul>`, 200)), extractor(b)
	for b.Loop() {
		if _, err := e.Text(b.Context(), src); err != nil {
			b.Fatal(err)
		}
	}
}
