package secret

import (
	"net/url"
	"strings"
)

// OfRequest returns the parts of a configured address and its headers that a server may quote.
// The path counts up to its first {placeholder}.
func OfRequest(u *url.URL, headers map[string]string) []string {
	path, _, _ := strings.Cut(u.Path, "{")
	parts := []string{u.Host, u.Hostname(), path, u.RawQuery}
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	for _, value := range headers {
		parts = append(parts, value, value[strings.LastIndex(value, " ")+1:]) // a token, without "Bearer"
	}
	return parts
}
