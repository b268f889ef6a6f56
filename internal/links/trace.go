package links

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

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
	return strings.Map(func(r rune) rune {
		if r == '+' || r == '/' || r == '\\' || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}
