package llm

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"bobbin/internal/config"
)

// Embedder turns texts into vectors.
type Embedder interface {
	// Embed makes one attempt, and returns a vector for each text, all of one length.
	Embed(ctx context.Context, texts []string) ([][]float32, Usage, error)
	// Name is the model's. Vectors of different models cannot be compared.
	Name() string
}

// NewEmbedder returns nil if no embeddings model is configured.
func NewEmbedder(cfg config.Embeddings, transport http.RoundTripper) Embedder {
	if cfg.Name == "" {
		return nil
	}
	model := config.Model{Name: cfg.Name, BaseURL: cfg.BaseURL, APIKey: cfg.APIKey, InputPrice: cfg.InputPrice}
	return embedder{newEndpoint(model, transport)}
}

type embedder struct{ server *endpoint }

// tooLongToEmbed is how llama.cpp and Ollama refuse a long text, with a status that means "try again".
var tooLongToEmbed = regexp.MustCompile(`input.{0,30} too large|input length exceeds`)

func (e embedder) Name() string { return e.server.Name }

func (e embedder) Embed(ctx context.Context, texts []string) ([][]float32, Usage, error) {
	resp, err := e.server.sdk.CreateEmbeddings(ctx, openai.EmbeddingRequestStrings{Input: texts, Model: openai.EmbeddingModel(e.Name())})
	if err != nil {
		return nil, Usage{}, e.explain(*asFailure(err))
	}
	usage := Usage{Input: max(resp.Usage.PromptTokens, resp.Usage.TotalTokens)}
	if usage.Input <= 0 {
		usage.Input = tokens([]byte(strings.Join(texts, " ")))
	}
	usage.Cost = cost(e.server.Model, usage)
	vectors, ok := inOrder(resp.Data, len(texts))
	if !ok {
		return nil, usage, e.explain(failure{cause: Misconfigured, said: "its reply does not hold one vector for each text"})
	}
	return vectors, usage, nil
}

// explain names this section's keys, and not those of the chat model.
func (e embedder) explain(f failure) error {
	if tooLongToEmbed.MatchString(f.body) {
		f.cause, f.ofRequest, f.retry = TooLong, true, false
	}
	if f.cause != NoCredit {
		f.fix = "see that the server is running, and check name, base_url and api_key under [embeddings]"
	}
	return e.server.explain(&f)
}

func inOrder(data []openai.Embedding, n int) (vectors [][]float32, ok bool) {
	vectors = make([][]float32, n)
	for i, d := range data {
		if d.Index < 0 || d.Index >= n || len(d.Embedding) == 0 || len(d.Embedding) != len(data[0].Embedding) {
			return nil, false
		}
		if d.Index == 0 && vectors[0] != nil && i < n { // the server does not number them
			d.Index = i
		}
		if vectors[d.Index] != nil {
			return nil, false
		}
		vectors[d.Index] = d.Embedding
	}
	return vectors, len(data) == n
}
