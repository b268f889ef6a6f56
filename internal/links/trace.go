package links

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxLayers is how many kinds of escape, one within another, are seen through.
const maxLayers = 4

// tracedIn tells whether text holds the link in any form that a tool might turn back into it.
func (t target) tracedIn(text string) bool {
	return slices.ContainsFunc(readings(text), func(reading string) bool {
		return slices.ContainsFunc(t.traces, func(trace string) bool { return strings.Contains(reading, trace) })
	})
}

// traces returns the readings of a link without the parts that a tool might add.
func traces(u *url.URL) []string {
	host := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(u.Host, "www."), ":80"), ":443")
	return readings(host + strings.TrimRight(u.RequestURI(), "/?"))
}

// readings returns text, folded, as it is and after each layer of escapes. All are kept, since
// decoding can also hide a link, as a % before its host would.
func readings(text string) []string {
	all := []string{fold(text)}
	for range maxLayers {
		plainer := decode(unescape(text))
		if plainer == text {
			break
		}
		text, all = plainer, append(all, fold(plainer))
	}
	return all
}

// fold drops the differences that tools commonly tidy away: case, width, spaces, slashes and what is invisible.
func fold(text string) string {
	text = norm.NFKC.String(text)
	folded := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case r == '+' || r == '/' || r == '\\':
		case 'A' <= r && r <= 'Z': // ASCII is spared the tables, since all that the model wrote in a thread comes here
			folded = append(folded, byte(r)+'a'-'A')
		case '!' <= r && r <= '~':
			folded = append(folded, byte(r))
		case r >= utf8.RuneSelf && unicode.IsGraphic(r) && !unicode.IsSpace(r):
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		}
	}
	return string(folded)
}
