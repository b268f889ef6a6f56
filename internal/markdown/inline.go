package markdown

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// linkRoom is what a message needs besides a link's address: indentation, emphasis and some label.
const linkRoom = 72

// A gatherer turns the inline nodes of one block into lines.
type gatherer struct {
	*layout
	lines   []line
	current line
	cell    bool
}

// inlines is the lines of a block that are not blank. The marks apply to all of them.
func (l *layout) inlines(block ast.Node, marks ...string) []line {
	g := gatherer{layout: l, cell: block.Kind() == east.KindTableCell}
	g.current = make(line, 0, block.ChildCount())
	g.children(block, marks)
	g.endLine()
	return g.lines
}

func (g *gatherer) endLine() {
	if l := g.current.trim(); len(l) > 0 {
		g.lines = append(g.lines, slices.Clip(l))
	}
	g.current = g.current[len(g.current):]
}

func (g *gatherer) add(kind spanKind, text string, marks []string) {
	if text != "" {
		g.current = append(g.current, span{kind: kind, text: text, marks: marks})
	}
}

// text adds prose, in which a line break ends the line unless it is inside a link or a cell.
func (g *gatherer) text(text string, marks []string) {
	for {
		first, rest, more := strings.Cut(text, "\n")
		g.add(textSpan, first, marks)
		if !more {
			return
		}
		if text = rest; g.cell || inLink(marks) {
			g.add(textSpan, " ", marks)
		} else {
			g.endLine()
		}
	}
}

func (g *gatherer) children(parent ast.Node, marks []string) {
	var run []byte // neighbouring text is escaped as one
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if t, ok := n.(*ast.Text); ok {
			run = append(run, t.Value(g.src)...)
			if t.HardLineBreak() && bytes.HasPrefix(g.src[max(t.Segment.Stop-1, 0):], []byte(" \\")) {
				run = append(run, '\\') // a command that goes on, more likely than a hard break
			}
			if t.SoftLineBreak() || t.HardLineBreak() {
				run = append(run, '\n')
			}
		} else if s, ok := n.(*ast.String); ok && !s.IsRaw() {
			run = append(run, s.Value...)
		} else {
			g.run(run, marks)
			run = run[:0]
			g.node(n, marks)
		}
	}
	g.run(run, marks)
}

func (g *gatherer) run(run []byte, marks []string) {
	text := string(run)
	if g.cell { // <br> is how a model breaks a line in a cell
		for _, br := range []string{"<br>", "<br/>", "<br />"} {
			text = strings.ReplaceAll(text, br, "\n")
		}
	}
	g.text(text, marks)
}

func (g *gatherer) node(n ast.Node, marks []string) {
	switch n := n.(type) {
	case *ast.String:
		g.add(urlSpan, string(n.Value), marks)
	case *ast.CodeSpan:
		g.code(n, marks)
	case *ast.Emphasis:
		g.children(n, with(marks, bold[:n.Level]))
	case *east.Strikethrough:
		g.children(n, with(marks, struck))
	case *ast.Link:
		g.link(n, n.Destination, n.Title, n.Reference, marks)
	case *ast.Image:
		g.link(n, n.Destination, n.Title, n.Reference, marks)
	case *ast.AutoLink:
		url := string(n.Label(g.src))
		if isWeb(url) {
			g.add(urlSpan, encodeURL(url), marks)
		} else {
			g.text("<"+url+">", marks) // a mail address, or <xsl:template>
		}
	}
}

func (g *gatherer) code(n *ast.CodeSpan, marks []string) {
	var b strings.Builder
	for t := n.FirstChild(); t != nil; t = t.NextSibling() {
		b.Write(t.(*ast.Text).Value(g.src))
	}
	code := strings.ReplaceAll(b.String(), "\n", " ")
	if g.cell {
		code = strings.ReplaceAll(code, `\|`, "|")
	}
	if g.defuseCode {
		code = defuse(code)
	}
	g.add(codeSpan, code, marks)
}

// link adds a link or an image. One that is not to the web, or cannot fit in a message, becomes
// its label and then its address: a platform might turn the address "!here" into a mention.
func (g *gatherer) link(n ast.Node, destination, title []byte, ref *ast.ReferenceLink, marks []string) {
	if ref != nil {
		// Each use copies the definition, so a long one is soon left to be shown once.
		if g.copied += len(destination) + len(title); g.copied > maxCopied {
			destination, title = nil, nil
		}
		g.resolved[util.ToLinkReference(ref.Value)] = g.copied <= maxCopied
	}
	url, kind := unescape(destination), textSpan
	if isWeb(url) {
		url, kind = encodeURL(url), urlSpan
	}
	linked := (kind == urlSpan || strings.HasPrefix(url, "mailto:")) && Len(encodeURL(url)) <= g.Limit-linkRoom
	inner := marks
	if linked && !inLink(marks) {
		inner = with(marks, "]("+encodeURL(url)+")")
	}
	before := len(g.current)
	g.children(n, inner)
	label := g.current[min(before, len(g.current)):]
	switch {
	case len(label.trim()) == 0, len(label) == 1 && label[0].text == url:
		g.current = g.current[:len(g.current)-len(label)]
		g.add(kind, url, marks) // Discord refuses a label that is an address
	case !linked && !inLink(marks):
		g.aside(kind, url, marks)
	}
	g.aside(textSpan, unescape(title), marks)
}

func (g *gatherer) aside(kind spanKind, text string, marks []string) {
	if text != "" {
		g.add(textSpan, " (", marks)
		g.add(kind, text, marks)
		g.add(textSpan, ")", marks)
	}
}

func isWeb(url string) bool {
	scheme, _, ok := strings.Cut(url, "://")
	return ok && (strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http"))
}

// unescape resolves the escapes and entities of a destination or title, and puts it on one line.
func unescape(b []byte) string {
	out := make([]byte, 0, len(b))
	for i := 0; i < len(b); i++ {
		switch c := b[i]; {
		case c == '\\' && i+1 < len(b) && util.IsPunct(b[i+1]):
			i++
		case c == '\n':
			out = append(out, ' ')
			continue
		case c == '&':
			if decoded, size := decodeEntity(b[i:]); size > 0 {
				out = append(out, decoded...)
				i += size - 1
				continue
			}
		}
		out = append(out, b[i])
	}
	return string(out)
}

// encodeURL percent-encodes what would end an address early or be read as markup around it.
func encodeURL(url string) string {
	unsafe := "<>`\"\\|"
	if !simplyBalanced(url) {
		unsafe += "()"
	}
	if strings.Contains(url, "](") {
		unsafe += "]"
	}
	var b strings.Builder
	b.Grow(len(url))
	for _, r := range url {
		if !unicode.IsSpace(r) && !unicode.IsControl(r) && !strings.ContainsRune(unsafe, r) {
			b.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

// simplyBalanced reports whether the parentheses pair up without nesting, which all parsers accept.
func simplyBalanced(url string) bool {
	open := false
	for _, r := range url {
		if r == '(' || r == ')' {
			if open == (r == '(') {
				return false
			}
			open = !open
		}
	}
	return !open
}
