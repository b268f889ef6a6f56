package llm

import (
	"cmp"

	"github.com/segmentio/encoding/json"
)

// inputItem is a message, a call or a result on the Responses API.
type inputItem struct {
	Type      string `json:"type"`
	Role      Role   `json:"role,omitempty"`
	Content   any    `json:"content,omitempty"`
	Phase     string `json:"phase,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

// responsesBody has the provider store nothing, so reasoning must come and go back encrypted.
func (b *builder) responsesBody(p prompt) fields {
	var input []any
	for _, s := range p.steps {
		input = s.appendItems(input, p.data)
		for _, call := range s.calls {
			input = append(input, inputItem{Type: "function_call_output", CallID: call.ID, Output: call.Result})
		}
	}
	body := fields{"input": input, "store": false, "max_output_tokens": b.output}
	if p.system != "" {
		body["instructions"] = p.system
	}
	if len(p.tools) > 0 {
		body["tools"] = p.tools.each(func(t *toolSpec) json.RawMessage { return t.flat })
	}
	if !b.quirks.has(noEncryption) {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	return body
}

func (s step) appendItems(input []any, data bool) []any {
	if s.open && len(s.echo.Signed) > 0 && s.echo.Seal == stepSeal(s.text, s.calls) {
		for _, item := range s.echo.Signed {
			input = append(input, item)
		}
		return input
	}
	if s.text != "" || len(s.images) > 0 {
		input = append(input, inputItem{Type: "message", Role: s.role, Content: s.content(true, data), Phase: s.echo.Phase})
	}
	for _, call := range s.calls {
		input = append(input, inputItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	return input
}

type responsesEvent struct {
	Type     string          `json:"type"`
	Delta    content         `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Error    json.RawMessage `json:"error"`
	Response struct {
		Output     []json.RawMessage `json:"output"`
		Error      json.RawMessage   `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Usage struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

type outputItem struct {
	Type      string `json:"type"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

// responsesDecoder reads a stream of the Responses API.
type responsesDecoder struct {
	out   *output
	event responsesEvent // here to be allocated once

	items     []json.RawMessage
	streamed  bool // the current message's text came in deltas
	spoke     bool // an earlier message had text
	reasoning int  // how many items are reasoning,
	encrypted int  // and how many of those can be sent back
}

func (d *responsesDecoder) decode(payload []byte) (bool, error) {
	d.event = responsesEvent{}
	event, out := &d.event, d.out
	if err := unmarshal(payload, event); err != nil || event.Type == "error" || present(event.Error) {
		return false, refusal(0, nil, payload)
	}
	if usage := event.Response.Usage; usage.Input > 0 {
		out.usage = Usage{Input: usage.Input, Cached: usage.Details.Cached, Output: usage.Output}
	}
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.write(event.Delta.text)
	case "response.output_item.done":
		d.addItem(event.Item)
	case "response.failed":
		return false, refusal(0, nil, event.Response.Error)
	case "response.completed", "response.incomplete":
		for _, item := range event.Response.Output[min(len(d.items), len(event.Response.Output)):] {
			d.addItem(item)
		}
		if out.finish = "stop"; event.Type == "response.incomplete" {
			out.finish = cmp.Or(event.Response.Incomplete.Reason, "length")
		}
		return true, nil
	default:
		out.size += len(event.Delta.text) // arguments and reasoning, which come again whole
	}
	return false, nil
}

func (d *responsesDecoder) write(text string) {
	if d.spoke && !d.streamed {
		d.out.write("\n\n")
	}
	d.streamed = true
	d.out.write(text)
}

func (d *responsesDecoder) addItem(raw json.RawMessage) {
	var item outputItem
	if unmarshal(raw, &item) != nil {
		return // of a kind that we did not ask for
	}
	d.items = append(d.items, raw)
	d.out.overflowing = len(d.items) > maxCalls
	switch item.Type {
	case "reasoning":
		if d.reasoning++; item.Encrypted != "" {
			d.encrypted++
		}
	case "function_call":
		d.out.calls = append(d.out.calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		d.out.size += len(item.Name)
	case "message":
		if !d.streamed {
			for _, part := range item.Content {
				d.write(part.Text + part.Refusal)
			}
		}
		d.spoke, d.streamed, d.out.echo.Phase = d.spoke || d.streamed, false, item.Phase
	}
}

// close keeps the items only for the sake of their reasoning. The seal is of the calls as they
// came, so any repair to them breaks it.
func (d *responsesDecoder) close() {
	if d.reasoning > 0 && d.encrypted == d.reasoning {
		d.out.echo.Signed, d.out.echo.Seal = d.items, stepSeal(tidy(d.out.think.text()), d.out.calls)
	}
}
