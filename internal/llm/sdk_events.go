package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
)

// maxEvent bounds one event of a stream, in bytes.
const maxEvent = 16 << 20

// eventStream reads the payloads of a streamed reply. go-openai's reader gives up after 150
// keep-alives, loses errors that follow one, drops an unterminated last line, reads a reply that is
// not a stream as empty, and stops short of the body's end, which costs the connection.
type eventStream struct {
	io.ReadCloser
	lines   *bufio.Scanner
	started bool
}

func newEventStream(body io.ReadCloser) *eventStream {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEvent)
	return &eventStream{ReadCloser: body, lines: lines}
}

// next returns a payload, which lasts until the next call, or io.EOF after the last.
func (s *eventStream) next() ([]byte, error) {
	for s.lines.Scan() {
		switch payload := s.payload(bytes.TrimSpace(bytes.TrimPrefix(s.lines.Bytes(), []byte("\uFEFF")))); {
		case string(payload) == "[DONE]":
			return nil, io.EOF
		case isJSON(payload):
			return payload, nil
		}
	}
	return nil, cmp.Or(s.lines.Err(), io.EOF)
}

func (s *eventStream) payload(line []byte) []byte {
	if payload, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		s.started = true
		return bytes.TrimSpace(payload)
	}
	if payload, ok := bytes.CutPrefix(line, []byte("error:")); ok { // older llama.cpp
		return []byte(`{"error":` + string(payload) + `}`)
	}
	if s.started || !isJSON(line) {
		return line
	}
	whole := bytes.Clone(line)
	for len(whole) < maxEvent && s.lines.Scan() {
		whole = append(whole, s.lines.Bytes()...)
	}
	return whole
}

// drain reads on to the body's end, which frees the connection for the next request.
func (s *eventStream) drain() { _, _ = io.CopyN(io.Discard, s, maxErrorBody) }

func isJSON(line []byte) bool { return len(line) > 0 && (line[0] == '{' || line[0] == '[') }
