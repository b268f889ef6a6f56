package llm

import (
	"fmt"
	"hash/crc32"

	"github.com/segmentio/encoding/json"
)

// echo is the content of Message.Echo, and so part of the store's format. Reasoning is kept only
// for a step with calls, since no provider wants more.
type echo struct {
	By string `json:"by"` // the model that wrote the message; no other sees the rest

	Field     string                  `json:"field,omitempty"` // what it calls its reasoning
	Reasoning string                  `json:"reasoning,omitempty"`
	Extras    map[int]json.RawMessage `json:"extras,omitempty"` // Gemini's signatures, by call
	Phase     string                  `json:"phase,omitempty"`  // of a message on the Responses API

	// Signed is OpenRouter's reasoning_details, or the output items of the Responses API.
	// They are good only while Seal matches: see prefixSeal and stepSeal.
	Signed []json.RawMessage `json:"signed,omitempty"`
	Seal   uint32            `json:"seal,omitempty"`
}

// author names the model in an echo.
func (b *builder) author() string {
	if b.endpoint.responses {
		return b.model + "@" + b.endpoint.host + "/responses"
	}
	return b.model + "@" + b.endpoint.host
}

// ownEcho returns as much of a message's echo as the model being asked should get.
func (b *builder) ownEcho(m Message, limit int) (e echo) {
	if len(m.Echo) == 0 || json.Unmarshal(m.Echo, &e) != nil || e.By != b.author() {
		return echo{}
	}
	if b.quirks.has(noReasoning) {
		e.Field, e.Reasoning = "", ""
	}
	e.Reasoning = shorten(e.Reasoning, limit)
	if b.quirks.has(staleEcho) || limit > 0 && len(m.Echo) > limit+len(e.Reasoning) { // a signature cannot be shortened
		e.Signed, e.Extras = nil, nil
	}
	return e
}

// stored returns the echo as a message holds it, or nil if the message needs none.
func (e echo) stored(by string, calls []Call) []byte {
	if len(calls) == 0 {
		e = echo{Field: e.Field, Phase: e.Phase}
	}
	if e.Field == "reasoning" && e.Reasoning == "" {
		e.Field = ""
	}
	needed := e.Field != "" || e.Phase != "" || len(e.Extras) > 0 || len(e.Signed) > 0
	for _, call := range calls {
		needed = needed || !plainID.MatchString(call.ID)
	}
	if !needed {
		return nil
	}
	e.By = by
	return marshal(nil, e)
}

// prefixSeal is a fingerprint of what comes before a step, since Claude refuses reasoning that
// follows anything else. The length of the history is enough to show a cut.
func prefixSeal(system string, tools toolset, historyBytes int) uint32 {
	seal := crc32.ChecksumIEEE(fmt.Append(nil, system, historyBytes))
	for _, tool := range tools {
		seal = crc32.Update(seal, crc32.IEEETable, tool.chat)
	}
	return seal
}

// stepSeal is a fingerprint of a step. Output items repeat its text and calls, so they are sent back
// only if the caller and the builder have changed neither.
func stepSeal(text string, calls []Call) uint32 {
	data := []byte(text)
	for _, call := range calls {
		data = fmt.Appendln(data, call.ID, call.Name, call.Arguments)
	}
	return crc32.ChecksumIEEE(data)
}

func (s step) bytes() int {
	n := len(s.text)
	for _, call := range s.calls {
		n += len(call.Arguments) + len(call.Result)
	}
	return n
}
