package mcp

import (
	"maps"
	"net/url"
	"slices"

	"bobbin/internal/config"
	"bobbin/internal/secret"
)

// fault is a failure in our own words. The model may read what happened; the fix is for the operator.
type fault struct{ what, fix string }

func (f fault) Error() string { return f.what }

var (
	errEnded    = fault{"the connection to the server ended", "if this keeps happening, see the server's own log"}
	errSilent   = fault{"the server did not answer in time", "check that it works and speaks MCP"}
	errBusy     = fault{"the server is busy or failing", "if this lasts, see the server's own log"}
	errTooLarge = fault{"the server sent a message of over 16 MiB", "leave the tool that does so out of tools"}
)

// minPrivate is in bytes. Masking anything shorter would shred a server's message.
const minPrivate = 8

// privateTo hides what a server was configured with, since its errors may quote that.
func privateTo(cfg config.MCPServer) *secret.Redactor {
	private := slices.Collect(maps.Values(cfg.Env))
	if u, err := url.Parse(cfg.URL); err == nil {
		private = append(private, secret.OfRequest(u, cfg.Headers)...)
	}
	return secret.NewRedactor(slices.DeleteFunc(private, func(s string) bool { return len(s) < minPrivate }))
}
