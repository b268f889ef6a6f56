// Package secret keeps configured secrets out of text that is shown, logged or stored.
package secret

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Redactor hides a fixed set of secrets. It is safe for concurrent use.
type Redactor struct {
	spellings []string
}

// NewRedactor returns a Redactor that hides each secret as it is, and as a URL, JSON or a log line escapes it.
func NewRedactor(secrets []string) *Redactor {
	var all []string
	for _, s := range secrets {
		if s != "" {
			all = append(all, spellings(s)...)
		}
	}
	slices.Sort(all)
	return &Redactor{spellings: slices.Compact(all)}
}

func spellings(s string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	encoded, _ := json.Marshal(s) // a string always encodes
	query, quoted := url.QueryEscape(s), unquote(strconv.Quote(s))
	return []string{
		s,
		query,
		strings.ReplaceAll(query, "+", "%20"),
		url.PathEscape(s),
		url.User(s).String(),
		unquote(string(encoded)),
		quoted,                                // slog's text, and JSON that leaves <, > and & alone
		strings.ReplaceAll(quoted, "/", `\/`), // PHP's JSON
	}
}

// Redact returns text with Mask in place of each secret. Secrets that overlap or hold one another
// share one Mask, so no part of the longer shows. Text with none is returned without allocating.
func (r *Redactor) Redact(text string) string {
	hidden := r.find(text)
	if hidden == nil {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for i, hide := range hidden {
		if !hide {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// find marks each byte of text that belongs to a secret, and returns nil if none does.
func (r *Redactor) find(text string) (hidden []bool) {
	for _, s := range r.spellings {
		for at := 0; ; {
			i := strings.Index(text[at:], s)
			if i < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			start := at + i
			for at = start; at < start+len(s); at++ {
				hidden[at] = true
			}
		}
	}
	return hidden
}
