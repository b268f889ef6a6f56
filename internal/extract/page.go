package extract

import (
	"context"
	"net/url"
	"strings"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const parseTimeout = 5 * time.Second

// readPage returns the readable part of a page as Markdown.
func readPage(ctx context.Context, source string, address *url.URL) (Document, error) {
	ctx, cancel := context.WithTimeout(ctx, parseTimeout)
	defer cancel()
	source, cut := simplify(source, address)
	root, err := html.Parse(interruptible{ctx, strings.NewReader(source)})
	if err != nil { // it takes any HTML but the too deeply nested
		return Document{}, ErrTooLarge
	}
	work := effort(root, 0, 0)
	if work > maxEffort {
		return Document{}, ErrTooLarge
	}
	doc := Document{Title: title(root)}
	if work <= maxArticleEffort {
		root = article(root, address)
	}
	if doc.Text, err = markdown(root); cut && doc.Text != "" {
		doc.Text += cutNote
	}
	return doc, err
}

func title(root *html.Node) string {
	for n := range root.Descendants() {
		if n.DataAtom == atom.Title && n.Namespace == "" && n.FirstChild != nil {
			return n.FirstChild.Data
		}
	}
	return ""
}

// article returns a page's main part, or the whole page if that part has under half of its text,
// as happens to indexes, references and forums.
func article(root *html.Node, address *url.URL) *html.Node {
	bareHeadings(root)
	parser := readability.NewParser()
	parser.CharThresholds = 1 // one pass: its own second tries only let the menus back in
	parser.KeepClasses = true // they name the language of code
	found, err := parser.ParseDocument(root, address)
	if err != nil || found.Node == nil {
		return root
	}
	var whole, kept substance
	whole.add(root, false)
	kept.add(found.Node, false)
	const shortest = 500 // less than this is no article, if the page has much more
	if kept.prose*2 <= whole.prose || kept.prose < shortest && (kept.prose+kept.links)*2 < whole.prose+whole.links {
		return root
	}
	return found.Node
}

// bareHeadings hides what makes readability take a heading for clutter: an id such as "comments"
// or "related-work", and the wrapper that wikis share between it and a link.
func bareHeadings(n *html.Node) {
	for child := range n.ChildNodes() {
		bareHeadings(child)
	}
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		n.Attr = nil
		if p := n.Parent; p.DataAtom == atom.Div && strings.Contains(attribute(p.Attr, "class"), "heading") {
			p.DataAtom, p.Data, p.Attr = atom.Section, "section", nil
		}
	}
}

// substance counts bytes of text, without what surrounds it on every page of a site.
type substance struct{ prose, links int }

func (s *substance) add(n *html.Node, linked bool) {
	switch n.DataAtom {
	case atom.Head, atom.Nav, atom.Footer, atom.Aside, atom.Select, atom.Button, atom.Svg, atom.Template:
		return
	}
	switch {
	case n.Type != html.TextNode:
	case linked:
		s.links += len(strings.TrimSpace(n.Data))
	default:
		s.prose += len(strings.TrimSpace(n.Data))
	}
	for child := range n.ChildNodes() {
		s.add(child, linked || n.DataAtom == atom.A)
	}
}

func markdown(root *html.Node) (string, error) {
	conv := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled), // the text is read, not rendered
		converter.WithPlugins(
			base.NewBasePlugin(),
			commonmark.NewCommonmarkPlugin(
				commonmark.WithListEndComment(false),
				commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
				commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
			strikethrough.NewStrikethroughPlugin(),
			table.NewTablePlugin(
				table.WithHeaderPromotion(true),
				table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
				table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return angles.Replace(text) }, converter.PriorityLate)
	text, err := conv.ConvertNode(root)
	if err != nil {
		return "", damaged(err)
	}
	return string(text), nil
}

// angles undoes the escapes that the converter makes in any mode.
var angles = strings.NewReplacer("&lt;", "<", "&gt;", ">")
