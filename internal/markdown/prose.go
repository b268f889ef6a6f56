package markdown

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// This file holds the inline parsers that tell markup from prose that only resembles it.

// emphasis parses *, _ and ~~. Unlike CommonMark it leaves 2*3*4, src/*.go, __init__.py and 3~5
// alone, and accepts **注意：**正文.
type emphasis struct{}

func (emphasis) Trigger() []byte { return []byte("*_~") }

func (emphasis) IsDelimiter(c byte) bool { return c == '*' || c == '_' || c == '~' }

func (emphasis) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (emphasis) OnMatch(level int) ast.Node { return ast.NewEmphasis(level) }

type strike struct{ emphasis }

func (strike) OnMatch(int) ast.Node { return east.NewStrikethrough() }

func (e emphasis) Parse(_ ast.Node, r text.Reader, pc parser.Context) ast.Node {
	before := r.PrecendingCharacter()
	rest, at := r.PeekLine()
	d := parser.ScanDelimiter(rest, before, 1, e)
	d.Segment = at.WithStop(at.Start + d.Length)
	r.Advance(d.Length)
	rest = rest[d.Length:]
	next, _ := utf8.DecodeRune(rest)
	switch {
	case d.Length > 3, d.Char == '~' && d.Length != 2:
		d.CanOpen, d.CanClose = false, false
	case d.Char == '_':
		extension := next == '.' && len(rest) > 1 && util.IsAlphaNumeric(rest[1])
		d.CanOpen = d.CanOpen && before != '.' && before != '/'
		d.CanClose = d.CanClose && next != '(' && !extension
	case (isAlnum(before) || before == ')' || before == ']') && (isAlnum(next) || next == '(' || next == '-'):
		d.CanOpen, d.CanClose = false, d.Length > 1 || next == '-'
	case before == '/' || before == '^':
		d.CanOpen = false
	case d.Length > 1:
		d.CanOpen = d.CanOpen || isCJK(before) && !unicode.IsSpace(next)
		d.CanClose = d.CanClose || !unicode.IsSpace(before) && (isCJK(next) || isCJK(before) || before == ':')
	}
	if !d.CanOpen && !d.CanClose {
		return ast.NewTextSegment(d.Segment)
	}
	if d.Char == '~' {
		d.Processor = strike{}
	}
	pc.PushDelimiter(d)
	return d
}

func isAlnum(r rune) bool { return r < utf8.RuneSelf && util.IsAlphaNumeric(byte(r)) }

func isCJK(r rune) bool { return '\u2e80' <= r && r <= '\ud7af' || '\uff00' <= r && r <= '\uffef' }

// formula keeps LaTeX as written, backslashes and underscores included.
type formula struct{}

func (formula) Trigger() []byte { return []byte(`\$`) }

func (formula) Parse(_ ast.Node, r text.Reader, _ parser.Context) ast.Node {
	rest, _ := r.PeekLine()
	var closer string
	switch string(rest[:min(2, len(rest))]) {
	case `\(`:
		closer = `\)`
	case `\[`:
		closer = `\]`
	case "$$":
		closer = "$$"
	default:
		return take(r, dollarFormula(rest))
	}
	var tex []byte
	for from := 2; rest != nil; from = 0 {
		if i := bytes.Index(rest[from:], []byte(closer)); i >= 0 {
			end := from + i + len(closer)
			tex = append(tex, rest[:end]...)
			if bytes.ContainsRune(tex, '`') || closer == `\]` && !bytes.ContainsAny(tex[2:len(tex)-2], "\\^_= \n") {
				return nil // code, or escaped brackets as in \[1\]
			}
			r.Advance(end)
			return ast.NewString(tex)
		}
		tex = append(tex, rest...)
		r.AdvanceLine()
		rest, _ = r.PeekLine()
	}
	return nil
}

// dollarFormula is the size of the $…$ that starts rest, or 0 if the signs are more likely money.
func dollarFormula(rest []byte) int {
	if rest[0] != '$' {
		return 0
	}
	tex, tail, found := bytes.Cut(rest[1:], []byte("$"))
	if !found || len(bytes.TrimSpace(tex)) != len(tex) || len(tail) > 0 && util.IsAlphaNumeric(tail[0]) ||
		!bytes.ContainsAny(tex, `\^_`) || bytes.ContainsRune(tex, '`') || bytes.Contains(tex, []byte("**")) {
		return 0
	}
	return len(tex) + 2
}

var (
	entity      = regexp.MustCompile(`^&#?[0-9A-Za-z]{1,31};`)
	networkPath = regexp.MustCompile(`^\\\\[\w.-]+\\`)
)

// literal parses what stands for itself: escapes, entities, Windows paths and bare addresses.
// It yields strings, of which the addresses are raw.
type literal struct{}

func (literal) Trigger() []byte { return []byte(`\&:`) }

func (literal) Parse(block ast.Node, r text.Reader, _ parser.Context) ast.Node {
	rest, at := r.PeekLine()
	before := r.Source()[:at.Start]
	switch {
	case rest[0] == '&':
		decoded, size := decodeEntity(rest)
		if size == 0 {
			return nil
		}
		r.Advance(size)
		return ast.NewString([]byte(decoded))
	case bytes.HasPrefix(rest, []byte("://")):
		return address(block, r)
	case bytes.HasPrefix(rest, []byte(`:\`)) && endsInDrive(before), rest[0] == '\\' && networkPath.Match(rest):
		return take(r, len(token(rest, "`")))
	case rest[0] == '\\' && len(rest) > 1 && util.IsPunct(rest[1]):
		r.Advance(1)
		return take(r, 1)
	}
	return nil
}

// take consumes size bytes as a string, unless there are none.
func take(r text.Reader, size int) ast.Node {
	if size == 0 {
		return nil
	}
	rest, _ := r.PeekLine()
	r.Advance(size)
	return ast.NewString(rest[:size])
}

func endsInDrive(before []byte) bool {
	n := len(before)
	return n > 0 && isAlnum(rune(before[n-1])) && (n == 1 || !isAlnum(rune(before[n-2])))
}

// decodeEntity reads the entity that starts b. Its size is 0 if there is none.
func decodeEntity(b []byte) (decoded string, size int) {
	name := string(entity.Find(b))
	decoded = html.UnescapeString(name)
	if decoded == name || len(decoded) > 1 && strings.HasSuffix(decoded, ";") { // &copyright; is not ©right;
		return "", 0
	}
	if unicode.IsControl(firstRune(decoded)) {
		decoded = " "
	}
	return decoded, len(name)
}

// token is the start of rest up to a space, one of stops, wide punctuation or closing emphasis.
func token(rest []byte, stops string) []byte {
	for i := 0; i < len(rest); {
		r, size := utf8.DecodeRune(rest[i:])
		if unicode.IsSpace(r) || strings.ContainsRune(stops, r) || size > 1 && unicode.IsPunct(r) ||
			bytes.HasPrefix(rest[i:], []byte("**")) {
			return rest[:i]
		}
		i += size
	}
	return rest
}

// address parses a bare URL from its "://", and takes its scheme back from the text before.
func address(block ast.Node, r text.Reader) ast.Node {
	rest, at := r.PeekLine()
	prev, ok := block.LastChild().(*ast.Text)
	if !ok || prev.Segment.Stop != at.Start {
		return nil
	}
	for _, scheme := range []string{"https", "http"} {
		if !bytes.HasSuffix(prev.Value(r.Source()), []byte(scheme)) {
			continue
		}
		url := token(rest, "`<>[]|\\\"")
		surplus := bytes.Count(url, []byte(")")) - bytes.Count(url, []byte("("))
		for url = bytes.TrimRight(url, ".,:;!?*_~'"); surplus > 0 && url[len(url)-1] == ')'; surplus-- {
			url = bytes.TrimRight(url[:len(url)-1], ".,:;!?*_~'")
		}
		prev.Segment.Stop -= len(scheme)
		r.Advance(len(url))
		s := ast.NewString(r.Source()[prev.Segment.Stop : at.Start+len(url)])
		s.SetRaw(true)
		return s
	}
	return nil
}
