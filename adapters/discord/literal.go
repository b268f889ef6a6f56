package discord

import (
	"regexp"
	"strings"
)

// literalLimit holds because escaping at most doubles a text.
const literalLimit = textLimit / 2

// markup matches what is left alone, and then what ends in a character to escape.
var markup = regexp.MustCompile(`(?m)` + strings.Join([]string{
	`https?://[^\s<]+[^<.,:;"')\]\s][.,:;"')\]]*(?:\s|$)`, // a link, inside which a backslash would show
	`[[:alnum:]]+(?:_[[:alnum:]]+)+`,                      // snake_case, which is not emphasis

	`^[ \t]*(?:[#>+-]|\d+\.)`,         // a heading, quote or list
	`:[a-z][a-z0-9]*(?:_[a-z0-9]+)*:`, // an emoji's name
	`:/`,                              // any other link, which so becomes text
	"[\\\\*_~|`\\[<]",                 // inline marks, masked links, mentions and times
}, "|"))

// escape makes Discord show a text character for character.
func escape(text string) string {
	return markup.ReplaceAllStringFunc(text, func(match string) string {
		last := len(match) - 1
		isLink := strings.HasPrefix(match, "http")
		isSnakeCase := match[0] != ':' && strings.Index(match, "_") > 0
		if isLink || isSnakeCase {
			return match
		}
		return match[:last] + `\` + match[last:]
	})
}
