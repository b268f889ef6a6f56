package links

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookAhead is how many bytes after a link are read, so that a text of punctuation takes linear time.
const lookAhead = 64

// writtenIn tells whether text holds the whole link: no part of a longer one, and nothing more.
func (t target) writtenIn(text string) bool {
	text = unescape(text)
	lower, host := lowerASCII(text), t.url.Host
	for end := 0; ; {
		i := strings.Index(lower[end:], host)
		if i < 0 {
			return false
		}
		before := lower[:end+i]
		end += i + len(host)
		if t.startsAfter(before) && slices.ContainsFunc(t.tails, func(tail string) bool {
			after, found := strings.CutPrefix(text[end:], tail)
			return found && endsBefore(text[:end+len(tail)], after)
		}) {
			return true
		}
	}
}

// startsAfter tells whether the host, coming after this text, is that of a link with t's scheme or none.
func (t target) startsAfter(before string) bool {
	if rest, ok := strings.CutSuffix(before, "://"); ok {
		return strings.HasSuffix(rest, t.url.Scheme)
	}
	r, _ := utf8.DecodeLastRuneInString(before)
	return strings.Contains(t.url.Host, ".") && (separates(r) || unspaced(r) || strings.ContainsRune("([{'*_~:;,=", r))
}

// endsBefore tells whether a link that is at the end of text stops there.
func endsBefore(text, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case next == '#', next == ',': // a fragment, or the next field of a list
		return true
	case unspaced(next):
		return !unspaced(last) && !strings.ContainsRune("/=_-", last)
	}
	next, _ = utf8.DecodeRuneInString(strings.TrimLeft(after[:min(len(after), lookAhead)], ".,;:!?'*_~"))
	return separates(next) || strings.ContainsRune(")]}", next)
}

// unbroken tells whether a reader would take all of tail for part of one link. Without this, a
// link could run on into whatever private words follow it.
func unbroken(tail string) bool {
	depth := 0
	for _, r := range tail {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth < 0 || separates(r) {
			return false
		}
	}
	return depth == 0
}

// separates tells whether r is never part of a written link. The edge of a text decodes as such a rune.
func separates(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' || strings.ContainsRune("<>\"`|\\", r)
	}
	// Encyclopedias' titles have en dashes and middle dots.
	return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("–·・", r)
}

// unspaced tells whether r is of a script whose writers put no space around a link.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// lowerASCII moves no byte, unlike strings.ToLower.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}
