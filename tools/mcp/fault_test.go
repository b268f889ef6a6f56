package mcp

import (
	"strings"
	"testing"

	"bobbin/internal/config"
)

func TestEachPartOfAServersConfigIsMaskedByItself(t *testing.T) {
	private := privateTo(config.MCPServer{
		URL:     "https://tools.example:8443/mcp/of-ours?key=in-the-query&v=1",
		Headers: map[string]string{"Authorization": "Bearer in-a-header"}, Env: map[string]string{"KEY": "in-a-variable"},
	})
	for _, part := range []string{"tools.example", "/mcp/of-ours", "in-the-query", "in-a-header", "in-a-variable"} {
		if got := private.Redact("refused: " + part); strings.Contains(got, part) {
			t.Errorf("got %q", got)
		}
	}
}
