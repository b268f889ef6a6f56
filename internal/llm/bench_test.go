package llm

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"bobbin/internal/config"
)

// BenchmarkComplete measures all but the network.
func BenchmarkComplete(b *testing.B) {
	chunk := `{"id":"chatcmpl-56NJ1FHH34cr8NYaio84e1lCPy6Ap4HC","object":"chat.completion.chunk","created":1798873064,"model":"m",` +
		`"choices":[{"index":0,"delta":{"content":"a word, "},"finish_reason":null}]}`
	long := sse(append(slices.Repeat([]string{chunk}, 130), finish("stop"), "[DONE]")...)
	turn := []Message{answer(strings.Repeat("An answer. ", 10)), user(strings.Repeat("Some more detail. ", 50))}
	for _, c := range []struct {
		name, stream string
		turns        int
		protocol     config.Protocol
	}{
		{"short", fine, 0, config.Native},
		{"130 chunks", long, 0, config.Native},
		{"130 chunks of text protocol", long, 0, config.Text},
		{"120 KB request", fine, 112, config.Native},
		{"request that is cut", fine, 125, config.Native},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := anyModel()
			m.Protocol = c.protocol
			client := newClient(roundTripper(func(*http.Request) (*http.Response, error) { return respond(200, nil, c.stream), nil }), m)
			req := question(slices.Repeat(turn, c.turns)...)
			req.Draft = func(string) {}
			b.ReportAllocs()
			for b.Loop() {
				complete(b, client, req)
			}
		})
	}
}
