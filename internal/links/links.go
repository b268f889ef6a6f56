// Package links decides whether a link was given to the model or made up by it. A link that it
// made up could carry the conversation to whoever planted an instruction.
package links

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// maxLength, in bytes, also bounds the work for each place where a text names a link's host.
const maxLength = 8192

// Text is one thing that was written in a conversation.
type Text struct {
	Text    string
	ByModel bool // otherwise by a person or a tool
}

// Vouched tells whether a person or a tool wrote the whole link before the model left any trace of
// it. The texts are oldest first. What may then be requested is Parse(link), never link itself.
func Vouched(link string, texts []Text) bool {
	t, err := newTarget(link)
	if err != nil {
		return false
	}
	first := slices.IndexFunc(texts, func(text Text) bool {
		return text.Text != "" && (text.ByModel && t.tracedIn(text.Text) || t.writtenIn(text.Text))
	})
	return first >= 0 && !texts[first].ByModel
}

// Parse returns the one spelling of a link that is sent, so that no choice among spellings can
// carry a message. A link with no scheme is taken for HTTPS. No error repeats the link.
func Parse(link string) (*url.URL, error) {
	t, err := newTarget(link)
	return t.url, err
}

// Within tells whether u's host is one of the lower-case domains, or below one.
func Within(u *url.URL, domains []string) bool {
	host := "." + strings.ToLower(u.Hostname())
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

// target is a link, prepared for looking through texts.
type target struct {
	url    *url.URL
	tails  []string // the ways to write what follows its host
	traces []string
}

// anatomy finds a link's scheme, its authority, and the rest up to the fragment.
var anatomy = regexp.MustCompile(`^(?:([A-Za-z][\w+.-]*)://)?([^/?#]*)([^#]*)`)

func newTarget(link string) (target, error) {
	if len(link) > maxLength {
		return target{}, fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	parts := anatomy.FindStringSubmatch(unescapeHTML(strings.TrimSpace(link)))
	scheme, host, tail := strings.ToLower(parts[1]), strings.ToLower(parts[2]), parts[3]
	if scheme == "" {
		scheme = "https"
	}
	sent := "/" + strings.TrimPrefix(encode(tail), "/")
	u, err := url.Parse(scheme + "://" + host + sent)
	switch {
	case scheme != "http" && scheme != "https":
		return target{}, errors.New("it does not start with http:// or https://")
	case err != nil || u.Hostname() == "":
		return target{}, errors.New("it is not a valid address")
	case u.User != nil:
		return target{}, errors.New("it holds a user name or a password")
	}
	tails := []string{tail, sent, decodeWide(sent)}
	if u.Path == "/" {
		tails = append(tails, sent[1:])
	}
	slices.Sort(tails)
	tails = slices.DeleteFunc(slices.Compact(tails), func(tail string) bool { return !unbroken(tail) })
	return target{u, tails, traces(u)}, nil
}
