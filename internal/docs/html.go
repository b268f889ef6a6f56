package docs

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// nowhere is the host that a page is read as coming from. Links to it are links within the folder.
const nowhere = "docs.invalid"

var innerLink = regexp.MustCompile(`!?\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(https://` + regexp.QuoteMeta(nowhere) + `[^\s)]*(?: "[^\n]*?")?\)`)

// htmlOutline takes a page as Markdown, and its source for the anchors that Markdown has lost.
func htmlOutline(title, text string, source []byte) outline {
	text = strings.ReplaceAll(innerLink.ReplaceAllString(text, "$1"), "https://"+nowhere, "")
	o := outline{title: title, parts: cutAtHeadings(text)}
	anchors := headingAnchors(source)
	for i, p := range o.parts {
		if left := anchors[letters(p.heading)]; p.level > 0 && len(left) > 0 {
			o.parts[i].anchor, anchors[letters(p.heading)] = left[0], left[1:]
		}
	}
	return o
}

// headingAnchors returns, by the letters of each heading, the ids of those that have them, in order.
// An id is the heading's own, or else that of something which opens just before it or inside it.
func headingAnchors(source []byte) map[string][]string {
	anchors := map[string][]string{}
	var id string
	var heading *strings.Builder // nil outside one
	for z := html.NewTokenizer(bytes.NewReader(source)); z.Next() != html.ErrorToken; {
		t := z.Token()
		isHeading := len(t.Data) == 2 && t.Data >= "h1" && t.Data <= "h6"
		switch {
		case t.Type == html.TextToken && heading != nil:
			heading.WriteString(t.Data)
		case t.Type == html.TextToken && strings.TrimSpace(t.Data) != "":
			id = ""
		case t.Type == html.EndTagToken && isHeading && heading != nil:
			name := letters(heading.String())
			anchors[name], id, heading = append(anchors[name], id), "", nil
		case heading != nil:
			id = cmp.Or(id, idOf(t))
		default:
			if id = cmp.Or(idOf(t), id); t.Type == html.StartTagToken && isHeading {
				heading = new(strings.Builder)
			}
		}
	}
	return anchors
}

func idOf(t html.Token) string {
	for _, a := range t.Attr {
		if (a.Key == "id" || a.Key == "name" && t.DataAtom == atom.A) && len(a.Val) <= maxHeading {
			return a.Val
		}
	}
	return ""
}

func letters(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}
