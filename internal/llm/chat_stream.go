package llm

import (
	"cmp"
	"strings"

	"github.com/segmentio/encoding/json"
)

type chatChunk struct {
	Choices []chatChoice `json:"choices"`
	Usage   *chatUsage   `json:"usage"`
	Groq    struct {
		Usage *chatUsage      `json:"usage"`
		Error json.RawMessage `json:"error"`
	} `json:"x_groq"`

	Fingerprint json.RawMessage `json:"system_fingerprint"`
	Object      string          `json:"object"`
	Error       json.RawMessage `json:"error"`
	Detail      json.RawMessage `json:"detail"`
}

type chatChoice struct {
	Delta   chatDelta       `json:"delta"`
	Message *chatDelta      `json:"message"` // from a server that does not stream
	Finish  string          `json:"finish_reason"`
	Usage   *chatUsage      `json:"usage"` // Kimi
	Error   json.RawMessage `json:"error"`
}

type chatDelta struct {
	Content          content          `json:"content"`
	Refusal          string           `json:"refusal"`
	ReasoningContent string           `json:"reasoning_content"`
	Reasoning        content          `json:"reasoning"`
	Details          []map[string]any `json:"reasoning_details"`
	Calls            []callDelta      `json:"tool_calls"`
	Extra            json.RawMessage  `json:"extra_content"`
}

type chatUsage struct {
	Input    int `json:"prompt_tokens"`
	Output   int `json:"completion_tokens"`
	Total    int `json:"total_tokens"`
	CacheHit int `json:"prompt_cache_hit_tokens"` // DeepSeek
	Cached   int `json:"cached_tokens"`           // Kimi
	Details  struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// content is a string, or Mistral's list of text and thinking parts.
type content struct {
	text   string
	hidden int // bytes of other parts
}

func (c *content) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return unmarshal(data, &c.text)
	case '[':
		var parts []struct {
			Type string `json:"type"`
			Text string `json:"text"`
		}
		err := unmarshal(data, &parts)
		for _, part := range parts {
			if part.Type == "text" {
				c.text += part.Text
			} else {
				c.hidden += len(data) / len(parts) / 8 // mostly the envelope
			}
		}
		return err
	}
	return nil
}

// chatDecoder reads a stream of chat completions.
type chatDecoder struct {
	out    *output
	prefix uint32

	// These two are here to be allocated once.
	chunk   chatChunk
	choices [1]chatChoice

	calls     callDeltas
	reasoning strings.Builder
	details   []*detail
}

// detail is one entry of OpenRouter's reasoning_details, which comes in fragments.
type detail struct {
	fields map[string]any
	texts  map[string][]byte
}

func (d *chatDecoder) decode(payload []byte) (bool, error) {
	d.choices[0], d.chunk = chatChoice{}, chatChunk{Choices: d.choices[:0]}
	chunk, choice := &d.chunk, &d.choices[0]
	err := unmarshal(payload, chunk)
	d.out.ollama = d.out.ollama || string(chunk.Fingerprint) == `"fp_ollama"`
	if len(chunk.Choices) > 0 {
		choice = &chunk.Choices[0]
	}
	if usage := cmp.Or(chunk.Usage, chunk.Groq.Usage, choice.Usage); usage != nil && usage.Input+usage.Output > 0 {
		// Gemini counts its thinking only in the total.
		d.out.usage = Usage{Input: usage.Input, Cached: max(usage.Details.Cached, usage.CacheHit, usage.Cached), Output: max(usage.Output, usage.Total-usage.Input)}
	}
	switch {
	case present(choice.Error):
		return false, refusal(0, nil, choice.Error)
	case present(chunk.Groq.Error):
		return false, refusal(0, nil, chunk.Groq.Error)
	case present(chunk.Error) || present(chunk.Detail) || chunk.Object == "error" || payload[0] == '[':
		return false, refusal(0, nil, payload)
	case err != nil:
		return false, &failure{retry: true, said: "the stream holds something that is not a chunk of a reply"}
	}
	if choice.Message != nil && d.out.size == 0 && choice.Delta.Content.text == "" {
		choice.Delta = *choice.Message
	}
	d.add(&choice.Delta)
	d.out.finish = cmp.Or(choice.Finish, d.out.finish)
	return false, nil
}

func (d *chatDecoder) add(delta *chatDelta) {
	out := d.out
	if thought := cmp.Or(delta.ReasoningContent, delta.Reasoning.text); thought != "" {
		out.echo.Field = "reasoning_content"
		if delta.ReasoningContent == "" {
			out.echo.Field = "reasoning"
		}
		d.reasoning.WriteString(thought)
		out.hide(len(thought))
	}
	for _, fragment := range delta.Details {
		d.addDetail(fragment)
	}
	out.hide(delta.Content.hidden)
	out.write(delta.Content.text)
	out.write(delta.Refusal)
	for _, call := range delta.Calls {
		out.size += d.calls.add(call)
	}
	if present(delta.Extra) {
		d.calls.extra = delta.Extra
	}
	out.overflowing = len(d.calls.calls) > maxCalls
}

// addDetail joins a fragment to the one before if both are of the same text.
func (d *chatDecoder) addDetail(fragment map[string]any) {
	var to *detail
	if n := len(d.details); n > 0 && fragment["data"] == nil {
		index, _ := fragment["index"].(float64)
		kind, _ := fragment["type"].(string)
		last := d.details[n-1]
		if lastIndex, _ := last.fields["index"].(float64); lastIndex == index && (kind == "" || last.fields["type"] == kind) {
			to = last
		}
	}
	if to == nil {
		to = &detail{fields: fragment, texts: map[string][]byte{}}
		d.details = append(d.details, to)
	}
	for key, value := range fragment {
		text, isText := value.(string)
		if isText && (key == "text" || key == "summary") {
			to.texts[key] = append(to.texts[key], text...)
		} else if value != nil && (!isText || text != "") {
			to.fields[key] = value
		}
	}
	d.out.hide(1) // its text is counted as reasoning
}

func (d *chatDecoder) close() {
	e := &d.out.echo
	d.out.calls, e.Extras = d.calls.finish()
	e.Reasoning = d.reasoning.String()
	for _, detail := range d.details {
		for key, text := range detail.texts {
			detail.fields[key] = string(text)
		}
		e.Signed = append(e.Signed, marshal(nil, detail.fields))
	}
	if len(e.Signed) > 0 { // they repeat the reasoning
		e.Field, e.Reasoning, e.Seal = "", "", d.prefix
	}
}
