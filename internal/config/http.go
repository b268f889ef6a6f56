package config

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// url checks an address, and returns it parsed or else empty. The parser's errors quote it, so none is passed on.
func (l *loader) url(k key, address *string) *url.URL {
	*address = strings.TrimSpace(*address)
	u, err := url.Parse(*address)
	switch {
	case strings.ContainsFunc(*address, unicode.IsSpace):
		l.fail(k, "holds a space or a line break; remove it, or write %%20")
	case !strings.HasPrefix(*address, "http://") && !strings.HasPrefix(*address, "https://"):
		l.fail(k, "must be an address that starts with http:// or https://")
	case strings.Contains(*address, "#"):
		l.fail(k, "what follows # is never sent; remove it, or write %%23")
	case err != nil || u.Hostname() == "" || u.Port() != "" && !isPort(u.Port()):
		l.fail(k, "not a valid address; check its host and port, and percent-encode signs in a password")
	default:
		if _, err := url.ParseQuery(u.RawQuery); err != nil {
			l.fail(k, "its query is not valid; write %%25 for %% and %%3B for ;")
		}
		l.keepFromURL(k, u)
		return u
	}
	return new(url.URL)
}

// baseURL checks an address that paths are added to, and drops its trailing slash.
func (l *loader) baseURL(k key, address *string) {
	if l.url(k, address); strings.Contains(*address, "?") {
		l.fail(k, "paths are added to this address, so it cannot have a query; remove the ? and what follows")
	}
	*address = strings.TrimRight(*address, "/")
}

// shownURL is baseURL for an address that people get to see.
func (l *loader) shownURL(k key, address *string, shownIn string) {
	if l.url(k, address).User != nil {
		l.fail(k, "%s show this address, so it cannot hold a login; remove what comes before the @", shownIn)
	}
	l.baseURL(k, address)
}

func (l *loader) headers(k key, headers map[string]string) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value, lower := strings.TrimSpace(headers[name]), strings.ToLower(name)
		switch {
		case !headerName.MatchString(name):
			l.failName(k.at(name), `a header's name is letters, digits and -, with no colon or space; give the name and its value apart`)
		case slices.Contains([]string{"host", "content-length", "transfer-encoding", "connection", "accept-encoding"}, lower):
			l.fail(k.at(name), "the HTTP client sets this header itself; remove it")
		case seen[lower]:
			l.fail(k.at(name), "this header is given twice, in different case; remove one")
		case strings.ContainsFunc(value, unicode.IsControl):
			l.fail(k.at(name), "holds a line break or another control character; remove it")
		case oddSpace.MatchString(value):
			l.fail(k.at(name), "holds a non-breaking or invisible space; type it again with plain spaces")
		}
		if l.err != nil {
			return
		}
		headers[name], seen[lower] = value, true
		l.keepFromHeader(k.at(name), name, value)
	}
}
