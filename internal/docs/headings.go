package docs

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// blocks reads as much of Markdown as tells a heading from a line of code, HTML, a list or a quote.
var blocks = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewSetextHeadingParser(), 1),
	util.Prioritized(parser.NewThematicBreakParser(), 2),
	util.Prioritized(outermost{parser.NewListParser()}, 3),
	util.Prioritized(parser.NewListItemParser(), 4),
	util.Prioritized(parser.NewCodeBlockParser(), 5),
	util.Prioritized(parser.NewATXHeadingParser(), 6),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
	util.Prioritized(outermost{parser.NewBlockquoteParser()}, 8),
	util.Prioritized(parser.NewHTMLBlockParser(), 9),
	util.Prioritized(parser.NewParagraphParser(), 10),
))

// outermost opens no container inside another, which can take goldmark quadratic time.
type outermost struct{ parser.BlockParser }

func (o outermost) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if parent.Kind() != ast.KindDocument {
		return nil, parser.NoChildren
	}
	return o.BlockParser.Open(parent, r, pc)
}

// maxHeadings bounds the passages of one page. Further headings stay text.
const maxHeadings = 5000

type heading struct {
	level      int
	text       string
	start, end int // of its whole lines
}

// headings leaves as text a heading that is empty, or so long that a rule under a paragraph made it one.
func headings(source string) []heading {
	var all []heading
	for n := blocks.Parse(text.NewReader([]byte(source))).FirstChild(); n != nil && len(all) < maxHeadings; n = n.NextSibling() {
		h, ok := n.(*ast.Heading)
		if !ok || h.Lines().Len() == 0 {
			continue
		}
		from, to := h.Lines().At(0).Start, h.Lines().At(h.Lines().Len()-1).Stop
		if from >= to || h.Lines().Len() > 1 || to-from > maxPassage/2 {
			continue
		}
		start, end := strings.LastIndexByte(source[:from], '\n')+1, lineEnd(source, to-1)
		if underlined := !strings.Contains(source[start:from], "#"); underlined {
			end = lineEnd(source, end)
		}
		all = append(all, heading{h.Level, strings.TrimSpace(source[from:to]), start, end})
	}
	return all
}

func lineEnd(source string, at int) int {
	if i := strings.IndexByte(source[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(source)
}
