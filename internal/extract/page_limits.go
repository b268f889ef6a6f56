package extract

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The parser, the search for the article and the converter each take far more than linear time or
// memory on some pages. This file keeps such pages from them.
const (
	maxTags       = 150_000
	maxMarkup     = 3 * maxText
	maxAttributes = 32
	maxAttribute  = 2048

	maxEffort        = 400e6
	maxArticleEffort = 60e6
)

// simplify rewrites a page without what is never read, and with absolute links. It tells whether it
// stopped before the end.
func simplify(source string, base *url.URL) (simple string, cut bool) {
	var out strings.Builder
	z := html.NewTokenizer(strings.NewReader(source))
	for tags, hidden := 0, false; z.Next() != html.ErrorToken; {
		if tags > maxTags || out.Len() > maxMarkup {
			return out.String(), true
		}
		t := z.Token()
		wasHidden := hidden
		hidden = false
		switch t.Type {
		case html.TextToken:
			if !wasHidden {
				out.WriteString(html.EscapeString(head(t.Data, maxMarkup)))
			}
			continue
		case html.CommentToken:
			continue
		case html.SelfClosingTagToken:
			z.NextIsNotRawText()
		}
		switch t.DataAtom {
		case atom.Script, atom.Style, atom.Noscript, atom.Iframe, atom.Noembed, atom.Noframes, atom.Textarea:
			hidden = t.Type == html.StartTagToken
		case atom.Base:
			if to, err := base.Parse(attribute(t.Attr, "href")); err == nil && len(to.String()) <= maxAttribute {
				base = to
			}
		case atom.B, atom.Big, atom.Em, atom.Font, atom.I, atom.Nobr, atom.Small, atom.Strong, atom.Tt, atom.U:
			// The parser copies each one that is left open into every later paragraph.
		default:
			tags++
			out.WriteString(simplifyTag(t, base).String())
		}
	}
	return out.String(), false
}

func simplifyTag(t html.Token, base *url.URL) html.Token {
	switch t.DataAtom {
	case atom.S, atom.Strike: // are copied as well, and del is not
		t.Data = "del"
	case atom.Code: // of tags that are alike, only three are copied
		t.Attr = nil
	case atom.Html, atom.Body: // each further one is merged into the first
		t.Attr = nil
	}
	t.Attr = t.Attr[:min(len(t.Attr), maxAttributes)]
	for i, a := range t.Attr {
		if a.Key == "href" || a.Key == "src" {
			t.Attr[i].Val = absolute(a.Val, base)
		}
	}
	t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return len(a.Val) > maxAttribute })
	return t
}

// absolute returns "" for a link that leads to no other place.
func absolute(link string, base *url.URL) string {
	link = strings.TrimSpace(link)
	to, err := base.Parse(link)
	if err != nil || link == "" || link[0] == '#' || to.Scheme == "data" || to.Scheme == "javascript" {
		return ""
	}
	return to.String()
}

func attribute(all []html.Attribute, key string) string {
	if i := slices.IndexFunc(all, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return all[i].Val
	}
	return ""
}

// effort estimates the bytes that are handled to convert a tree: each node is visited for each of
// its ancestors, each list or quote indents its lines again, and neighbouring texts are joined one by one.
func effort(n *html.Node, depth, indent float64) float64 {
	const nodeBytes = 64
	size := float64(nodeBytes + len(n.Data))
	for _, a := range n.Attr {
		size += float64(nodeBytes/4 + len(a.Val))
	}
	sum := size*depth + float64(1+strings.Count(n.Data, "\n"))*indent*indent*4
	switch n.DataAtom {
	case atom.Li, atom.Blockquote:
		indent++
	case atom.Table:
		sum += cells(n) * nodeBytes
	}
	joined := 0
	for child := range n.ChildNodes() {
		if sum += effort(child, depth+1, indent); child.Type == html.TextNode {
			joined += len(child.Data)
			sum += float64(joined) / 32
		}
		if sum > maxEffort {
			break
		}
	}
	return sum
}

// cells is the most that a table can have once its spans are filled in and its rows made equal.
func cells(table *html.Node) float64 {
	var rows, width, widest, tallest, spanned float64
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Tr:
			rows, width = rows+1, 0
		case atom.Td, atom.Th:
			across, down := span(n, "colspan"), span(n, "rowspan")
			width += across
			widest, tallest, spanned = max(widest, width), max(tallest, down), spanned+across*(down-1)
		}
	}
	return (rows + tallest) * (widest + spanned)
}

func span(cell *html.Node, key string) float64 {
	n, _ := strconv.Atoi(attribute(cell.Attr, key))
	return float64(max(n, 1))
}
