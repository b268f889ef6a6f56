package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// textOf returns a result as text. Structured content usually repeats the text, so it is shown
// only where there is none.
func textOf(result *sdk.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok && strings.TrimSpace(text.Text) != "" {
			hasText = true
		}
		parts = append(parts, describe(content))
	}
	if !hasText && result.StructuredContent != nil {
		var structured strings.Builder
		encoder := json.NewEncoder(&structured)
		encoder.SetEscapeHTML(false)                 // a link must keep its &
		_ = encoder.Encode(result.StructuredContent) // it came from JSON
		parts = append(parts, structured.String())
	}
	return strings.TrimRight(strings.Join(parts, "\n"), "\n")
}

func describe(content sdk.Content) string {
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return notShown("An image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return notShown("Audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("Link: %s %s %s", cmp.Or(c.Title, c.Name), c.URI, c.Description))
	case *sdk.EmbeddedResource:
		if r := c.Resource; r != nil {
			if !utf8.Valid(r.Blob) || slices.Contains(r.Blob, 0) {
				return notShown("Resource "+r.URI, r.MIMEType, r.Blob)
			}
			return "Resource " + r.URI + "\n" + r.Text + string(r.Blob)
		}
	}
	return "[Content of another kind, not shown.]"
}

func notShown(what, mediaType string, data []byte) string {
	return fmt.Sprintf("[%s (%s, %d bytes), not shown.]", what, cmp.Or(mediaType, "unknown type"), len(data))
}
