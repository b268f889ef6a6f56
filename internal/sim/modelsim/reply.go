package modelsim

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Reply is what a script answers with.
type Reply struct {
	Text      string
	Calls     []Call
	Truncated bool // it ran out of tokens

	Delay time.Duration   // before the first byte
	Hang  bool            // nothing is sent until the client leaves
	Until <-chan struct{} // nothing is sent until it closes; with Stall, it ends the stall
	Stall bool            // the stream falls silent halfway
	Cut   bool            // the connection breaks halfway

	Status int // sent with Body, in place of a stream
	Body   string
	Header http.Header
	SSE    string // the stream as it is, in place of Text and Calls
}

// Call is a tool call. In a Reply, an empty ID is filled in.
type Call struct{ ID, Name, Arguments string }

// Failure is an HTTP error in OpenAI's shape.
func Failure(status int, code, message string) Reply {
	return Reply{Status: status, Body: encode(object{"error": object{"message": message, "type": code, "code": code}})}
}

// InTextProtocol returns the reply as a model without native tool calls writes it.
func (r Reply) InTextProtocol() Reply {
	if len(r.Calls) == 0 {
		r.Text = "Thought: I can answer now.\nFinal Answer: " + r.Text
		return r
	}
	r.Text = "Thought: " + r.Text
	for _, c := range r.Calls {
		r.Text += "\nAction: " + c.Name + "\nAction Input: " + c.Arguments
	}
	r.Calls = nil
	return r
}

type object = map[string]any

func encode(o object) string {
	data, _ := json.Marshal(o) // strings, numbers and containers cannot fail
	return string(data)
}

// pieces cuts text as a model streams it.
func pieces(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), 8) {
		all = append(all, string(piece))
	}
	return all
}

func callID(req Request, i int, c Call) string {
	if c.ID != "" {
		return c.ID
	}
	return fmt.Sprintf("call_%d_%d", req.Number, i)
}

// usage counts four bytes as a token, and an image as imageTokens.
func usage(req Request, reply Reply) (input, output int) {
	size := len(req.Raw)
	for _, image := range req.Images() {
		size += 4*imageTokens - base64.StdEncoding.EncodedLen(len(image.Data))
	}
	return size / 4, len(reply.Text)/4 + 10*len(reply.Calls) + 1
}

func chatEvents(req Request, reply Reply) (events []string) {
	add := func(delta object, finish any) {
		events = append(events, "data: "+encode(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": Name,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	add(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(reply.Text) {
		add(object{"content": piece}, nil)
	}
	finish := "stop"
	for i, c := range reply.Calls {
		finish = "tool_calls"
		add(object{"tool_calls": []object{{"index": i, "id": callID(req, i, c), "type": "function", "function": object{"name": c.Name}}}}, nil)
		for _, piece := range pieces(c.Arguments) {
			add(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	if reply.Truncated {
		finish = "length"
	}
	add(object{}, finish)
	input, output := usage(req, reply)
	return append(events,
		"data: "+encode(object{"choices": []object{}, "usage": object{"prompt_tokens": input, "completion_tokens": output}}),
		"data: [DONE]")
}

func responsesEvents(req Request, reply Reply) (events []string) {
	add := func(kind string, event object) {
		event["type"] = "response." + kind
		events = append(events, "event: response."+kind+"\ndata: "+encode(event))
	}
	add("created", object{"response": object{"status": "in_progress", "error": nil}})
	add("output_item.done", object{"item": object{"type": "reasoning", "id": fmt.Sprint("rs_", req.Number), "summary": []object{}, "encrypted_content": "sealed"}})
	for _, piece := range pieces(reply.Text) {
		add("output_text.delta", object{"delta": piece})
	}
	if reply.Text != "" {
		add("output_item.done", object{"item": object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": reply.Text}}}})
	}
	for i, c := range reply.Calls {
		add("output_item.done", object{"item": object{"type": "function_call", "call_id": callID(req, i, c), "name": c.Name, "arguments": c.Arguments}})
	}
	input, output := usage(req, reply)
	response, status := object{"usage": object{"input_tokens": input, "output_tokens": output}}, "completed"
	if reply.Truncated {
		response["incomplete_details"], status = object{"reason": "max_output_tokens"}, "incomplete"
	}
	response["status"] = status
	add(status, object{"response": response})
	return events
}
