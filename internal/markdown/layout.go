package markdown

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

const (
	maxHeading = 150     // Slack's limit; a longer heading becomes a bold line
	maxIndent  = 32      // containers that would indent further start again at the margin
	maxCopied  = 1 << 20 // bytes copied from link definitions
	drawnRule  = "──────────"
)

type blockKind uint8

const (
	proseBlock blockKind = iota // one line
	headingBlock
	ruleBlock
	codeBlock
	tableBlock
)

// A block is the least that is put in a message at a time: a line of prose, or a frame of code or
// table rows. Frames stand at the margin even within a list or quote, since Discord would take
// the indentation for part of the code, and parsers differ on where an indented fence ends.
type block struct {
	kind       blockKind
	text       string // rendered
	line       line   // prose, kept in case it must be cut
	head, foot string // repeated around each piece of a frame
	size       int    // of head, text and foot
	in         *container
	gap        bool // a blank line comes first
	title      bool // belongs with what follows
	hold       int  // the size of the largest paragraph, item or list that starts here and fits in a message
}

// A container is a quote or a list item.
type container struct {
	parent  *container
	marker  string
	width   int // of all markers up to the margin
	stretch int // 1 + the packer's stretch in which the marker was written, or 0
}

const quoteMarker = "> "

func (c *container) indent() int {
	if c == nil {
		return 0
	}
	return c.width
}

func (c *container) nest(marker string) *container {
	if c.indent()+len(marker) > maxIndent {
		c = nil
	}
	return &container{parent: c, marker: marker, width: c.indent() + len(marker)}
}

// A layout flattens a document into blocks.
type layout struct {
	style
	src      []byte
	blocks   []block
	size     int  // of the blocks as one message
	gap      bool // before the next block
	resolved map[string]bool
	copied   int
}

func layOut(doc ast.Node, src []byte, s style) []block {
	l := layout{style: s, src: src, blocks: make([]block, 0, 2*doc.ChildCount()), resolved: map[string]bool{}}
	l.children(doc, nil)
	return l.blocks
}

func (s style) prose(l line) block {
	text := s.write(l)
	return block{text: text, line: l, size: Len(text)}
}

func frame(kind blockKind, head, text, foot string) block {
	return block{kind: kind, head: head, text: text, foot: foot, size: Len(head) + Len(text) + Len(foot)}
}

func (l *layout) add(b block, in *container) {
	b.in, b.gap, l.gap = in, l.gap, false
	l.size += 1 + in.indent() + b.size
	if b.gap {
		l.size++
	}
	l.blocks = append(l.blocks, b)
}

// together asks that the blocks which fill adds be kept in one message, if they fit in one.
func (l *layout) together(fill func()) {
	first, before := len(l.blocks), l.size
	fill()
	if first == len(l.blocks) {
		return
	}
	size := l.size - before - 1
	if l.blocks[first].gap {
		size--
	}
	if size <= l.Limit {
		l.blocks[first].hold = size
	}
}

func (l *layout) children(parent ast.Node, in *container) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if prev := n.PreviousSibling(); prev != nil && !adjoins(prev, n) {
			l.gap = true
		}
		l.together(func() { l.node(n, in) })
	}
}

// adjoins reports whether n followed prev with no blank line, and can do so again.
func adjoins(prev, n ast.Node) bool {
	if n.HasBlankPreviousLines() || n.Kind() == east.KindTable || n.Kind() == ast.KindThematicBreak {
		return false
	}
	switch prev.Kind() {
	case ast.KindHeading, ast.KindFencedCodeBlock, ast.KindLinkReferenceDefinition:
		return true
	case ast.KindParagraph, ast.KindTextBlock:
		return n.Kind() != prev.Kind()
	}
	return false
}

func (l *layout) node(n ast.Node, in *container) {
	switch n := n.(type) {
	case *ast.Heading:
		l.heading(n, in)
	case *ast.ThematicBreak:
		if l.Rules && in == nil {
			l.add(frame(ruleBlock, "", "---", ""), nil)
		} else {
			l.add(l.prose(line{{text: drawnRule}}), in)
		}
	case *ast.Blockquote:
		l.children(n, in.nest(quoteMarker))
	case *ast.List:
		l.list(n, in)
	case *ast.FencedCodeBlock:
		l.fenced(n, in)
	case *ast.CodeBlock:
		l.code("", "", string(n.Lines().Value(l.src)))
	case *east.Table:
		l.table(n, in)
	case *ast.LinkReferenceDefinition:
		l.definition(n, in)
	default:
		l.paragraph(n, in)
	}
}

func (l *layout) paragraph(n ast.Node, in *container) {
	for i, ln := range l.inlines(n) {
		if i == 0 && !l.standard() && n.PreviousSibling() == nil && n.Parent().Kind() == ast.KindListItem {
			drawTaskBox(&ln[0])
		}
		l.add(l.prose(ln), in)
	}
}

func drawTaskBox(s *span) {
	if s.kind != textSpan || len(s.marks) > 0 {
		return
	}
	switch s.text[:min(4, len(s.text))] {
	case "[ ] ":
		s.text = "☐" + s.text[3:]
	case "[x] ", "[X] ":
		s.text = "☑" + s.text[3:]
	}
}

func (l *layout) heading(n *ast.Heading, in *container) {
	if n.Level <= l.Headings && in == nil && n.Lines().Len() == 1 {
		if lines := l.inlines(n); len(lines) == 1 {
			text := l.inline(lines[0])
			if strings.HasSuffix(strings.TrimRight(text, "#"), " ") || strings.Trim(text, "#") == "" {
				text += " #" // or its own last signs would be taken for the closing ones
			}
			b := frame(headingBlock, "", strings.Repeat("#", n.Level)+" "+text, "")
			if b.title = true; b.size <= min(maxHeading, l.Limit/2) {
				l.add(b, nil)
				return
			}
		}
	}
	for _, ln := range l.inlines(n, bold) {
		b := l.prose(ln)
		b.title = in == nil
		l.add(b, in)
	}
}

func (l *layout) list(list *ast.List, in *container) {
	i := 0
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "- "
		if list.IsOrdered() {
			marker = strconv.Itoa(l.number(list, item, i)) + ". "
		}
		l.gap = l.gap || i > 0 && !list.IsTight
		l.together(func() {
			c := in.nest(marker)
			// An item's marker needs a line of its own if no prose is there to carry it.
			switch item.FirstChild().(type) {
			case nil, *ast.FencedCodeBlock, *ast.CodeBlock, *east.Table:
				l.gap = l.gap || i == 0 // under a line of text, a lone "-" would make it a heading
				l.add(block{}, c)
			}
			l.children(item, c)
		})
		i++
	}
}

// number is an item's number as written, unless it only repeats the first, as in 1. 1. 1.
func (l *layout) number(list *ast.List, item ast.Node, index int) int {
	const maxNumber = 999_999_999
	at := bytes.TrimLeft(l.src[min(max(item.Pos(), 0), len(l.src)):], " \t")
	digits := at[:len(at)-len(bytes.TrimLeft(at, "0123456789"))]
	n, err := strconv.Atoi(string(digits))
	if err != nil || n == list.Start {
		n = list.Start + index
	}
	return min(n, maxNumber)
}

// definition shows a link definition that no link has used, as it may be a footnote or plain prose.
func (l *layout) definition(n *ast.LinkReferenceDefinition, in *container) {
	if l.resolved[util.ToLinkReference(n.Label)] {
		return
	}
	g := gatherer{layout: l}
	g.add(textSpan, "["+unescape(n.Label)+"]: ", nil)
	if url := unescape(n.Destination); isWeb(url) {
		g.add(urlSpan, encodeURL(url), nil)
	} else {
		g.add(textSpan, url, nil)
	}
	g.aside(textSpan, unescape(n.Title), nil)
	l.add(l.prose(g.current), in)
}
