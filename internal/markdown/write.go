package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/util"
)

// A style is a dialect and what else decides how text is written in it.
type style struct {
	Dialect
	defuseCode bool // mentions in code are broken too
	inCell     bool
}

// A writer writes one line as Markdown. It escapes only what the platform could take for markup.
type writer struct {
	style
	out   []byte
	open  []string
	space []byte // held back, since emphasis cannot close after a space
}

// blockStart matches up to the character that would make a line of prose start some other block.
var blockStart = regexp.MustCompile(`^(?:>|#|[-+](?:[ \t#]|$)|[-=|:][-=|: \t]*$|\[(?:[^\]]*$|.*\]:)|(\d{1,9})[.)](?:[ \t]|$))`)

// write renders a line that stands at the start of a line of the message.
func (s style) write(l line) string {
	text := s.inline(l)
	if s.Raw || text == "" || !strings.ContainsRune(">#-+=|:[0123456789", rune(text[0])) {
		return text
	}
	if text[0] == '[' && inLink(l.trim()[0].marks) || text[0] == '#' && !isHeading(text) {
		return text
	}
	m := blockStart.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	return m[1] + `\` + text[len(m[1]):]
}

func isHeading(text string) bool { return unicode.IsSpace(firstRune(strings.TrimLeft(text, "#"))) }

// inline renders a line that follows other markup.
func (s style) inline(l line) string {
	w := writer{style: s}
	size := 0
	for _, sp := range l {
		size += len(sp.text) + 4
	}
	w.out = make([]byte, 0, size)
	for _, sp := range l {
		w.span(sp)
	}
	w.closeTo(0, ' ')
	return string(w.out)
}

func (w *writer) span(sp span) {
	text, lead, trail := sp.text, "", ""
	if sp.kind != codeSpan {
		rest := strings.TrimLeftFunc(text, unicode.IsSpace)
		lead, text = text[:len(text)-len(rest)], strings.TrimRightFunc(rest, unicode.IsSpace)
		trail = rest[len(text):]
	}
	keep := shared(w.open, sp.marks)
	if w.space = append(w.space, lead...); text == "" {
		w.closeTo(keep, ' ')
		return
	}
	first := firstRune(text)
	if sp.kind == codeSpan || inLink(sp.marks[keep:]) {
		first = '`' // any punctuation
	}
	next := first
	if len(w.space) > 0 {
		next = ' '
	}
	w.closeTo(keep, next)
	if len(w.out) > 0 {
		w.out = append(w.out, w.space...)
	}
	w.space = append(w.space[:0], trail...)
	w.openTo(sp.marks, first)
	switch {
	case sp.kind == codeSpan:
		w.code(text)
	case w.Raw, sp.kind == urlSpan && !inLink(sp.marks):
		w.put(text)
	default:
		w.escape(text, trail != "")
	}
}

func (w *writer) put(text string) { w.out = append(w.out, text...) }

func (w *writer) last() rune {
	if len(w.out) == 0 {
		return '\n'
	}
	r, _ := utf8.DecodeLastRune(w.out)
	return r
}

// hugs reports whether CommonMark would miss emphasis between these runes inside and outside it.
func (w *writer) hugs(inside, outside rune) bool {
	return w.Tables && util.IsPunctRune(inside) && !util.IsPunctRune(outside) && !unicode.IsSpace(outside)
}

func (w *writer) closeTo(depth int, next rune) {
	for i := len(w.open) - 1; i >= depth; i-- {
		if (i == len(w.open)-1 || isLink(w.open[i+1])) && !inLink(w.open[depth:i+1]) && w.hugs(w.last(), next) {
			w.put(zeroWidthSpace)
		}
		w.put(w.open[i])
	}
	w.open = w.open[:depth]
}

func (w *writer) openTo(marks []string, first rune) {
	hug := w.hugs(first, w.last())
	for i, mark := range marks[len(w.open):] {
		if !isLink(mark) {
			w.put(mark)
			continue
		}
		if w.last() == '!' || i > 0 && hug { // "![" would be an image
			w.put(zeroWidthSpace)
		}
		w.put("[")
		hug = false
	}
	if hug && len(marks) > len(w.open) {
		w.put(zeroWidthSpace)
	}
	w.open = marks
}

// escape writes prose. Unless a space follows it, anything may.
func (w *writer) escape(text string, spaced bool) {
	for {
		i := strings.IndexAny(text, "\\`*_~|[](<&")
		if i < 0 {
			w.put(text)
			return
		}
		w.put(text[:i])
		c, next := text[i], rune(0)
		if i+1 < len(text) {
			next = rune(text[i+1])
		} else if spaced {
			next = ' '
		}
		switch {
		case c == '<' && w.Tags && (next != ' ' && next != '=' || i+1 == len(text)):
			w.put("&lt;")
		case c == '&' && w.Tags && entity.MatchString(text[i:]):
			w.put("&amp;")
		case w.isMarkup(c, next) || c == '\\' && i+1 == len(text):
			w.out = append(w.out, '\\', c)
		default:
			w.out = append(w.out, c)
		}
		text = text[i+1:]
	}
}

// isMarkup reports whether c could be read as markup before next, which is 0 if it is not known.
func (w *writer) isMarkup(c byte, next rune) bool {
	prev := w.last()
	switch c {
	case '\\':
		return !isAlnum(next) && next != ' '
	case '*':
		return prev != ' ' || next != ' ' || len(w.open) > 0
	case '_':
		return !isAlnum(prev) || !isAlnum(next)
	case '~':
		closes := !unicode.IsSpace(prev) || len(w.open) > 0 // GFM strikes between single tildes too
		return prev == '~' || next == '~' || next == 0 || closes && w.standard()
	case '|':
		return w.inCell || !w.standard() && (prev == '|' || next == '|') // Discord's spoiler
	case '[', ']':
		return inLink(w.open) || c == '[' && prev == '!'
	case '(':
		return prev == ']'
	}
	return c == '`'
}
