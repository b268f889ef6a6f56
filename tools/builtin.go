package tools

import (
	"net/http"

	"bobbin/internal/config"
)

// Builtin returns the built-in tools and the configured HTTP tools.
func Builtin(_ config.Tools, _ http.RoundTripper) ([]Tool, error) {
	return nil, nil
}
