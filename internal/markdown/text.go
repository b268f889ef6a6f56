package markdown

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const ellipsis = "…"

// Len is the length of text in UTF-16 units.
func Len(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Head is text if it fits in limit UTF-16 units, or else as many of its first graphemes as fit
// with a closing "…". Its cost depends on limit, not on text.
func Head(text string, limit int) string {
	switch {
	case limit <= 0:
		return ""
	case fit(text, limit) == len(text):
		return text
	}
	return text[:graphemeStart(text, fit(text, limit-1))] + ellipsis
}

// Tail is the counterpart of Head: it keeps the end of text, after an opening "…".
func Tail(text string, limit int) string {
	switch {
	case limit <= 0:
		return ""
	case fit(text, limit) == len(text):
		return text
	}
	start := len(text)
	for room := limit - 1; ; {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		if room -= utf16.RuneLen(r); room < 0 {
			break
		}
		start -= size
	}
	rest := text[lookBack(text, start):]
	for state := -1; len(rest) > len(text)-start; {
		_, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
	}
	return ellipsis + rest
}

// SplitPlain cuts text into pieces of at most limit UTF-16 units, between lines if it can, or else
// between sentences, words or graphemes. Only white space at the end of a piece is dropped, and no
// piece is blank. A limit of 0 is no limit; one of 1 still lets a character of two units through.
func SplitPlain(text string, limit int) []string {
	var pieces []string
	for text != "" {
		at := len(text)
		if limit > 0 {
			at = boundary(text, limit)
		}
		if piece := strings.TrimRightFunc(text[:at], unicode.IsSpace); piece != "" {
			pieces = append(pieces, piece)
		}
		text = text[at:]
	}
	return pieces
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// fit is the size in bytes of the longest run of characters that starts text and fits in limit.
func fit(text string, limit int) int {
	for i, r := range text {
		if limit -= utf16.RuneLen(r); limit < 0 {
			return i
		}
	}
	return len(text)
}

// boundary is the best place to end a piece of text within limit, not counting white space at its
// end. It is past at least one character, so that callers always advance.
func boundary(text string, limit int) int {
	end := fit(text, limit)
	if end == len(text) {
		return end
	}
	window := text[:end]
	if text[end] == '\n' || text[end] == ' ' {
		window = text[:end+1]
	}
	at := strings.LastIndexByte(window, '\n') + 1
	if at == 0 {
		at = sentenceEnd(window)
	}
	if at == 0 {
		at = after(window, strings.LastIndexAny(window, " \t\u3000，、；："))
	}
	if at = graphemeStart(text, at); at > 0 {
		return at
	}
	return hardCut(text, end)
}

// hardCut is the last grapheme boundary up to end. A grapheme that fills all of that is itself cut.
func hardCut(text string, end int) int {
	if at := graphemeStart(text, end); at > 0 {
		return at
	}
	return max(end, after(text, 0))
}

// sentenceEnd is where the last whole sentence ends, or 0 if none does in the second half of text.
func sentenceEnd(text string) int {
	const closers = `"')”’」』）`
	for end := len(text); ; {
		i := strings.LastIndexAny(text[:end], " 。！？")
		if i < len(text)/2 {
			return 0
		}
		if text[i] != ' ' {
			return len(text) - len(strings.TrimLeft(text[after(text, i):], closers))
		}
		if strings.ContainsRune(".!?", lastRune(strings.TrimRight(text[:i], closers))) {
			return i + 1
		}
		end = i
	}
}

// after is the offset past the character at i, or 0 if i is negative.
func after(text string, i int) int {
	if i < 0 {
		return 0
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return i + size
}

// firstRune and lastRune count the edge of a text as a line break.
func firstRune(text string) rune {
	for _, r := range text {
		return r
	}
	return '\n'
}

func lastRune(text string) rune {
	if text == "" {
		return '\n'
	}
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

// graphemeStart is the start of the grapheme that holds the byte at i.
func graphemeStart(text string, i int) int {
	text = text[:after(text, i)] // one character past a boundary decides it
	at := strings.LastIndexByte(text[:i], '\n') + 1
	for state := -1; at < i; {
		var cluster string
		cluster, _, _, state = uniseg.FirstGraphemeClusterInString(text[at:], state)
		if at+len(cluster) > i {
			break
		}
		at += len(cluster)
	}
	return at
}

// lookBack is a place before i from which to find graphemes without reading all of text.
func lookBack(text string, i int) int {
	const reach = 256 // bytes; several times the longest emoji
	if i <= reach {
		return 0
	}
	rest := strings.TrimLeft(text[i-reach:], string(utf8.RuneError)) // the end of a cut character
	// A flag is two letters. In a run whose start is out of reach, they pair up from its end.
	const letter = len("🇦")
	flags := len(rest) - len(strings.TrimLeftFunc(rest, func(r rune) bool { return '🇦' <= r && r <= '🇿' }))
	return min(i, len(text)-len(rest)+flags%(2*letter))
}
