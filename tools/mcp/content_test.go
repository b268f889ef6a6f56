package mcp

import (
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestEveryKindOfContentBecomesText(t *testing.T) {
	for wire, want := range map[string]string{
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"structuredContent":{"a":1}}`: "a\nb",
		`{"content":[],"structuredContent":{"url":"/?a&b"}}`:                                              `{"url":"/?a&b"}`,
		`{"content":[{"type":"image","mimeType":"image/png","data":"AAEC"}],"structuredContent":[1]}`:     "[An image (image/png, 3 bytes), not shown.]\n[1]",
		`{"content":[{"type":"audio","data":"AAEC"}]}`:                                                    "[Audio (unknown type, 3 bytes), not shown.]",
		`{"content":[{"type":"resource_link","name":"Log","uri":"file:///log"}]}`:                         "Link: Log file:///log",
		`{"content":[{"type":"resource","resource":{"uri":"a:b","text":"hi"}}]}`:                          "Resource a:b\nhi",
		`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"aGk="}}]}`:                        "Resource a:b\nhi",
		`{"content":[{"type":"resource","resource":{"uri":"a:b","mimeType":"x/y","blob":"AAEC"}}]}`:       "[Resource a:b (x/y, 3 bytes), not shown.]",
		`{"content":[{"type":"resource"}]}`:                                                               "[Content of another kind, not shown.]",
	} {
		var result sdk.CallToolResult
		if err := json.Unmarshal([]byte(wire), &result); err != nil {
			t.Fatal(err)
		}
		if got := textOf(&result); got != want {
			t.Errorf("%s became %q, want %q", wire, got, want)
		}
	}
}
