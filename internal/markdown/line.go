package markdown

import (
	"slices"
	"sort"
	"strings"
)

type spanKind uint8

const (
	textSpan spanKind = iota
	codeSpan
	urlSpan // a bare address, which an escape would harm
)

// A mark is named by the text that closes it: one of these, "*", or "](address)" for a link.
const (
	bold   = "**"
	struck = "~~"
)

// A span is text as the reader should see it, with the marks around it, outermost first.
type span struct {
	kind  spanKind
	text  string
	marks []string
}

// A line is prose before it is escaped. Any stretch of it can be written as valid Markdown, which
// is how emphasis, links and code are closed and reopened when a line must be cut.
type line []span

func isLink(mark string) bool { return mark[0] == ']' }

func inLink(marks []string) bool { return slices.ContainsFunc(marks, isLink) }

func with(marks []string, mark string) []string {
	if slices.Contains(marks, mark) {
		return marks
	}
	return append(slices.Clip(marks), mark)
}

// shared is how many outer marks two spans have in common.
func shared(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// trim drops the blank spans at either end.
func (l line) trim() line {
	for len(l) > 0 && isBlank(l[0].text) && l[0].kind != codeSpan {
		l = l[1:]
	}
	for len(l) > 0 && isBlank(l[len(l)-1].text) && l[len(l)-1].kind != codeSpan {
		l = l[:len(l)-1]
	}
	return l
}

// plain is the text without its marks, or at least the first size bytes of it.
func (l line) plain(size int) string {
	var b strings.Builder
	for i := 0; i < len(l) && b.Len() < size; i++ {
		b.WriteString(l[i].text[:min(len(l[i].text), size)])
	}
	return b.String()
}

// find is the span that holds the byte at offset, and where in it.
func (l line) find(offset int) (i, within int) {
	for i < len(l) && offset >= len(l[i].text) {
		offset -= len(l[i].text)
		i++
	}
	return i, offset
}

// head is a copy of the first size bytes.
func (l line) head(size int) line {
	i, within := l.find(size)
	if within == 0 {
		return l[:i]
	}
	last := l[i]
	last.text = last.text[:within]
	return append(l[:i:i], last)
}

// drop removes the first size bytes, in place.
func (l line) drop(size int) line {
	i, within := l.find(size)
	if within > 0 {
		l[i].text = l[i].text[within:]
	}
	return l[i:]
}

// whole moves a cut at offset out of the emphasis, link, code or address around it: to its end if
// that is within reach, or else to its start, unless that starts the line.
func (l line) whole(offset, reach int) int {
	i, within := l.find(offset)
	if i == len(l) {
		return offset
	}
	for depth := 1; depth <= len(l[i].marks)+1; depth++ {
		start, end := offset-within, offset-within+len(l[i].text)
		for j := i - 1; j >= 0 && shared(l[j].marks, l[i].marks) >= depth; j-- {
			start -= len(l[j].text)
		}
		for j := i + 1; j < len(l) && end <= reach && shared(l[j].marks, l[i].marks) >= depth; j++ {
			end += len(l[j].text)
		}
		switch {
		case start == offset, depth > len(l[i].marks) && l[i].kind == textSpan:
			return offset
		case end <= reach:
			return end
		case start > 0:
			return start
		}
	}
	return offset
}

// cut writes the best start of l that fits in room, and says how many bytes of l that was. If not
// even a character fits, it returns that character and false.
func (s style) cut(l line, room int) (text string, size int, ok bool) {
	room = max(room, 0)
	plain := l.plain(3*room + 8) // no unit takes more than three bytes
	try := func(window int) bool {
		n := l.whole(boundary(plain, window), fit(plain, window))
		written := s.write(l.head(n))
		fits := Len(written) <= room
		if fits || !ok {
			text, size, ok = written, n, fits
		}
		return fits
	}
	// Markup and escapes take room too, so look for the most text that leaves them enough.
	if !try(room) {
		const steps = 16
		sort.Search(steps, func(step int) bool { return !try(room * step / steps) })
	}
	return text, size, ok
}
