package markdown

import (
	"regexp"
	"strings"
)

const (
	wordJoiner     = "\u2060"
	zeroWidthSpace = "\u200b"
)

// mention matches the start of a tag that pings. <!DOCTYPE and <!-- are not among them.
var mention = regexp.MustCompile(`<(?i:@|#\w|!(?:channel|here|everyone|group|subteam|date))`)

// defuse breaks each mention with a character that does not show. It is for code, where an entity would.
func defuse(code string) string {
	return mention.ReplaceAllStringFunc(code, func(tag string) string { return "<" + wordJoiner + tag[1:] })
}

// mayPing reports whether a rendered message holds a mention that some parser might not take for
// code. It trusts only what all of them agree on: fences of three backticks on lines of their own,
// and pairs of single backticks in a message with no other backtick to confuse the count.
func mayPing(message string) bool {
	if !mention.MatchString(message) {
		return false
	}
	fenced := false
	for text := range strings.Lines(message) {
		switch {
		case strings.HasPrefix(text, "```") && strings.Count(text, "`") == 3 && (!fenced || isBlank(text[3:])):
			fenced = !fenced
		case strings.Contains(text, "```"), !fenced && !plainlyPaired(text):
			return true
		}
	}
	return fenced
}

// plainlyPaired reports whether a line has its backticks in simple pairs and its mentions inside them.
func plainlyPaired(text string) bool {
	if strings.Contains(text, "``") || strings.Contains(text, "\\`") || strings.Count(text, "`")%2 != 0 {
		return false
	}
	if mention.MatchString(text) && strings.ContainsAny(text, "|[$") {
		return false // a cell, a link or a formula may be read before the code in it
	}
	for i, piece := range strings.Split(text, "`") {
		word := piece[strings.LastIndexAny(piece, " \n")+1:]
		address := strings.Contains(word, "://") || strings.Contains(word, "www.") // may swallow the backtick
		if i%2 == 0 && (address || mention.MatchString(piece)) {
			return false
		}
	}
	return true
}
