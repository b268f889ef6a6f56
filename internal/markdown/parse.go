package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// goldmark takes quadratic time on some input. Markup past these limits stays text.
const (
	maxDepth       = 16      // nested blocks: a quote is one, a level of a list two
	maxDefinitions = 256     // lines in a paragraph of link definitions
	freeMarks      = 32      // inline marks in one block before each is charged the block's size
	markBudget     = 1 << 25 // what one document may be charged
)

// grammar is GFM less HTML, which chat shows as text, and with a model's habits in mind.
var grammar = parser.NewParser(
	parser.WithBlockParsers(inOrder(
		parser.NewSetextHeadingParser(),
		parser.NewThematicBreakParser(),
		shallow{parser.NewListParser()},
		parser.NewListItemParser(),
		parser.NewCodeBlockParser(),
		parser.NewATXHeadingParser(),
		parser.NewFencedCodeBlockParser(),
		shallow{parser.NewBlockquoteParser()},
		parser.NewParagraphParser(),
	)...),
	parser.WithInlineParsers(inOrder(
		metered{parser.NewCodeSpanParser()},
		metered{parser.NewLinkParser()},
		metered{parser.NewAutoLinkParser()},
		metered{emphasis{}},
		metered{formula{}},
		literal{},
	)...),
	parser.WithParagraphTransformers(inOrder(definitions{}, tables{})...),
)

var meterKey = parser.NewContextKey()

func inOrder(values ...any) []util.PrioritizedValue {
	list := make([]util.PrioritizedValue, len(values))
	for i, v := range values {
		list[i] = util.Prioritized(v, i)
	}
	return list
}

func parse(src []byte) ast.Node {
	pc := parser.NewContext()
	pc.Set(meterKey, &meter{})
	return grammar.Parse(text.NewReader(src), parser.WithContext(pc))
}

// shallow opens no container past maxDepth.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, r, pc)
}

// A meter charges for the inline marks of one document, since each may cost a scan of its block.
type meter struct {
	block        ast.Node
	marks, spent int
}

type metered struct{ parser.InlineParser }

func (p metered) Parse(block ast.Node, r text.Reader, pc parser.Context) ast.Node {
	m := pc.Get(meterKey).(*meter)
	if m.block != block {
		m.block, m.marks = block, 0
	}
	if m.marks++; m.marks > freeMarks {
		if m.spent > markBudget {
			return nil
		}
		m.spent += extent(block.Lines())
	}
	return p.InlineParser.Parse(block, r, pc)
}

func (p metered) CloseBlock(block ast.Node, r text.Reader, pc parser.Context) {
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(block, r, pc)
	}
}

func extent(lines *text.Segments) int { return lines.At(lines.Len()-1).Stop - lines.At(0).Start }

type definitions struct{}

func (definitions) Transform(p *ast.Paragraph, r text.Reader, pc parser.Context) {
	if n := p.Lines().Len(); n > 0 && n <= maxDefinitions {
		parser.LinkReferenceParagraphTransformer.Transform(p, r, pc)
	}
}

// tables finds GFM's tables without its two ways of losing text: a pipe in code does not end a
// cell, and cells that the header has no column for join the last one.
type tables struct{}

func (tables) Transform(p *ast.Paragraph, r text.Reader, pc parser.Context) {
	lines := p.Lines().Sliced(0, p.Lines().Len())
	src, pipes := r.Source(), 0
	for _, l := range lines {
		pipes = max(pipes, bytes.Count(src[l.Start:l.Stop], []byte("|")))
	}
	// Short rows are filled up, so the cells could far outnumber the bytes.
	if pipes == 0 || pipes*len(lines) > 2*extent(p.Lines()) {
		return
	}
	all := src[lines[0].Start:lines[len(lines)-1].Stop]
	for _, l := range lines {
		hidePipes(src[l.Start:l.Stop])
	}
	parent, next := p.Parent(), p.NextSibling()
	extension.NewTableParagraphTransformer().Transform(p, r, pc)
	for i, c := range all {
		if c == 0 {
			all[i] = '|'
		}
	}
	last := parent.LastChild()
	if next != nil {
		last = next.PreviousSibling()
	}
	if table, ok := last.(*east.Table); ok {
		keepSurplus(table, src)
	}
}

// hidePipes turns the pipes between pairs of backticks into NULs, of which the source has none.
func hidePipes(row []byte) {
	for i, piece := range bytes.SplitAfter(row, []byte("`")) {
		if i%2 == 0 || !bytes.HasSuffix(piece, []byte("`")) || bytes.HasPrefix(piece, []byte(" |")) {
			continue // not code, or a backtick that is all of its cell
		}
		for j, c := range piece {
			if c == '|' {
				piece[j] = 0
			}
		}
	}
}

func keepSurplus(table *east.Table, src []byte) {
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		lines := row.LastChild().Lines()
		if lines.Len() == 0 {
			continue
		}
		cell := lines.At(0)
		rest, _, _ := bytes.Cut(src[cell.Stop:], []byte("\n"))
		cell.Stop += len(bytes.TrimRight(rest, "| \t"))
		lines.Set(0, cell)
	}
}
