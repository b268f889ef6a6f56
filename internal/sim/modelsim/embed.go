package modelsim

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Embeddings is a Server's embeddings model, to which texts are as alike as their words.
type Embeddings struct {
	mu       sync.Mutex
	synonyms map[string]string
	script   func(texts []string) Reply
	texts    []string
}

// Alike makes lower-case words mean the same.
func (e *Embeddings) Alike(words ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.synonyms == nil {
		e.synonyms = map[string]string{}
	}
	for _, word := range words {
		e.synonyms[word] = words[0]
	}
}

// Script sets the faults of later requests: those whose Reply has a Status get it, after any
// waiting that it asks for, and the others get vectors. A nil script ends the faults.
func (e *Embeddings) Script(script func(texts []string) Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.script = script
}

// Texts returns every text that was given a vector, oldest first.
func (e *Embeddings) Texts() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.texts)
}

func (s *Server) embed(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model string
		Input []string
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return // the client left
	}
	if req.Model == "" || len(req.Input) == 0 || slices.Contains(req.Input, "") {
		s.refused(fmt.Errorf("embeddings need a model, and %d texts that are not empty", len(req.Input)))
	}
	s.send(r.Context(), w, s.Embeddings.reply(req.Input))
}

func (e *Embeddings) reply(texts []string) (reply Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.script != nil {
		if reply = e.script(texts); reply.Status != 0 || reply.Hang {
			return reply
		}
	}
	e.texts = append(e.texts, texts...)
	var data []object
	for i, text := range slices.Backward(texts) { // the order is not promised
		data = append(data, object{"object": "embedding", "index": i, "embedding": e.vector(text)})
	}
	tokens := len(strings.Fields(strings.Join(texts, " ")))
	reply.Status = http.StatusOK
	reply.Body = encode(object{"object": "list", "data": data, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}})
	return reply
}

// vector gives all texts something in common, as real models do.
func (e *Embeddings) vector(text string) []float32 {
	const dimensions, shortest = 512, 4
	vector := make([]float32, dimensions)
	vector[0] = 2
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		weight := float32(1)
		if same, ok := e.synonyms[word]; ok {
			word, weight = same, 3
		} else if len(word) < shortest {
			continue
		}
		h := fnv.New32a()
		h.Write([]byte(word))
		vector[1+h.Sum32()%(dimensions-1)] += weight
	}
	return vector
}
