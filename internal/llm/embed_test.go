package llm_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/sim/modelsim"
)

func TestEmbed(t *testing.T) {
	t.Parallel()
	if llm.NewEmbedder(config.Embeddings{}, nil) != nil {
		t.Error("an embedder without a model")
	}
	for _, tt := range []struct {
		name       string
		status     int
		body, want string
	}{
		{"out of order", 200, `{"data":[{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}],"usage":{"prompt_tokens":7}}`, "[[1] [2]] 7 14"},
		{"no numbers or usage", 200, `{"data":[{"embedding":[1]},{"embedding":[2]}]}`, "[[1] [2]] 2 4"},
		{"too few", 200, `{"data":[{"embedding":[1]}]}`, "one vector for each text"},
		{"uneven", 200, `{"data":[{"embedding":[1]},{"index":1,"embedding":[1,2]}]}`, "one vector for each text"},
		{"a wrong key", 401, `{"error":{"message":"bad key sk-secret"}}`, "bad key [redacted]; see that the server is running, and check name, base_url and api_key under [embeddings]"},
	} {
		s := modelsim.New(t)
		s.Embeddings.Script(func([]string) modelsim.Reply { return modelsim.Reply{Status: tt.status, Body: tt.body} })
		e := llm.NewEmbedder(config.Embeddings{Name: "e", BaseURL: s.URL(), APIKey: "sk-secret", InputPrice: 2}, &http.Transport{DisableKeepAlives: true})
		vectors, usage, err := e.Embed(t.Context(), []string{"one", "two"})
		if got := fmt.Sprint(vectors, usage.Input, usage.Cost, err); !strings.Contains(got, tt.want) {
			t.Errorf("%s: %s", tt.name, got)
		}
	}
}
