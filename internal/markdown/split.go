package markdown

import (
	"math"
	"slices"
	"strings"
)

const (
	// A source past either of these is not parsed, and is shown as written.
	maxSourceBytes = 4 << 20
	maxSourceLines = 200_000

	minLimit = 100 // a shorter message has no room for markup, so it is cut as plain text
	noLimit  = math.MaxInt32
)

// Split renders source in the dialect and cuts it into messages. No message is blank, and there is
// at least one unless source is blank. Images become links; the sender must still switch off the
// platform's link previews. Time and memory are linear in the size of source.
func Split(source string, d Dialect) []string {
	if isBlank(source) {
		return nil
	}
	source = normalise(source)
	if d.Limit <= 0 {
		d.Limit = noLimit
	}
	if d.Limit < minLimit {
		if d.Tags {
			source = strings.ReplaceAll(source, "<", "<"+wordJoiner)
		}
		return SplitPlain(source, d.Limit)
	}
	s := style{Dialect: d}
	if len(source) <= maxSourceBytes && strings.Count(source, "\n") <= maxSourceLines {
		src := []byte(source)
		doc := parse(src)
		parts := pack(layOut(doc, src, s), s)
		if d.Tags && slices.ContainsFunc(parts, mayPing) {
			s.defuseCode = true
			parts = pack(layOut(doc, src, s), s)
		}
		if len(parts) > 0 {
			return parts
		}
	}
	return asWritten(source, s)
}

// normalise leaves valid UTF-8 with no NUL and one kind of line ending, the last line included.
func normalise(source string) string {
	source = strings.ToValidUTF8(source, "\uFFFD")
	source = strings.ReplaceAll(source, "\x00", "\uFFFD")
	source = strings.ReplaceAll(source, "\r\n", "\n")
	source = strings.ReplaceAll(source, "\r", "\n")
	return strings.TrimSuffix(source, "\n") + "\n"
}

// asWritten shows every line of source as prose with no markup.
func asWritten(source string, s style) []string {
	p := packer{style: s}
	gap := false
	for text := range strings.Lines(source) {
		if text = strings.TrimSpace(text); text != "" {
			b := s.prose(line{{text: text}})
			b.gap = gap
			p.add(&b)
		}
		gap = text == ""
	}
	return p.finish()
}
