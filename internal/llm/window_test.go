package llm

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestARequestThatOllamaCutsIsSentAgainToFit(t *testing.T) {
	t.Run("plain", func(t *testing.T) { expectSentAgain(t, "http://ollama.test/v1", fine) })
	t.Run("behind a proxy", func(t *testing.T) {
		expectSentAgain(t, "https://models.test/v1", strings.Replace(fine, "{", `{"system_fingerprint":"fp_ollama",`, 1))
	})
}

func expectSentAgain(t *testing.T, address, reply string) {
	var sizes []int
	var lookups int
	m := anyModel()
	m.BaseURL = address
	c := newClient(roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path == "/api/ps" {
			if lookups++; lookups == 1 {
				return respond(200, nil, `{"models":[]}`), nil // another has taken its place for the moment
			}
			return respond(200, nil, `{"models":[{"name":"m:latest","context_length":4096}]}`), nil
		}
		sizes = append(sizes, int(r.ContentLength)/4)
		return respond(200, nil, reply), nil
	}), m)

	if complete(t, c, question()); lookups > 0 {
		t.Error("a request too small to be cut drew a lookup")
	}
	long := question(slices.Repeat([]Message{answer("Yes."), user(strings.Repeat("More. ", 200))}, 30)...)
	complete(t, c, long)
	sizes = sizes[:1]
	complete(t, c, long)
	complete(t, c, long)
	if len(sizes) != 4 || sizes[1] < 4096 || sizes[2] > 3072 || sizes[3] > 3072 || lookups != 2 {
		t.Errorf("sent requests of %v tokens, with %d lookups", sizes, lookups)
	}
}
