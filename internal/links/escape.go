package links

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
)

var (
	// A run of backslashes counts as one, since JSON is often quoted within JSON.
	backslashed = regexp.MustCompile(`\\+(?:u[[:xdigit:]]{4}(?:\\+u[[:xdigit:]]{4})?|[nrt[:punct:]])`)
	// The semicolon is required, or else a query's &copy=1 would be read as ©=1.
	entity = regexp.MustCompile(`&#?\w{1,10};`)

	encodable   = regexp.MustCompile(`%[[:xdigit:]]{2}|[^!-~]`)
	encodedWide = regexp.MustCompile(`(?:%[89A-F][0-9A-F])+`)
)

// unescape undoes the escapes of JSON, Markdown and HTML.
func unescape(text string) string {
	if !strings.Contains(text, `\`) && !strings.Contains(text, "&") { // as in most of a long thread, which the patterns would copy twice
		return text
	}
	text = backslashed.ReplaceAllStringFunc(text, func(escape string) string {
		parts := strings.FieldsFunc(escape, func(r rune) bool { return r == '\\' })
		var plain string
		if json.Unmarshal([]byte(`"\`+strings.Join(parts, `\`)+`"`), &plain) != nil {
			return escape[len(escape)-1:] // one of Markdown's
		}
		return plain
	})
	return unescapeHTML(text)
}

func unescapeHTML(text string) string { return entity.ReplaceAllStringFunc(text, html.UnescapeString) }

// encode percent-encodes all but printable ASCII, and puts every escape in upper case.
func encode(text string) string {
	return encodable.ReplaceAllStringFunc(text, func(s string) string {
		if s[0] == '%' {
			return strings.ToUpper(s)
		}
		return url.PathEscape(s)
	})
}

// decodeWide undoes encode for what is not ASCII, as a browser's address bar does.
func decodeWide(text string) string { return encodedWide.ReplaceAllStringFunc(text, decode) }

// decode undoes percent-encoding, however often it was applied, and leaves a stray % alone.
func decode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		out = append(out, text[i])
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			var b [1]byte
			if _, err := hex.Decode(b[:], out[n-2:]); err != nil {
				break
			}
			out = append(out[:n-3], b[0])
		}
	}
	return string(out)
}
