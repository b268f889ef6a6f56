package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
)

// maxEvent bounds one event of a stream, in bytes.
const maxEvent = 16 << 20

// eventFilter rewrites a response as the only thing that go-openai reads well: whole data lines
// with nothing between them. Left alone, it gives up after 150 keep-alives, loses errors that
// follow one, drops an unterminated last line, and reads a reply that is not a stream as empty.
type eventFilter struct {
	io.Closer
	lines   *bufio.Scanner
	started bool
	next    bytes.Buffer
}

func newEventFilter(body io.ReadCloser) *eventFilter {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEvent)
	return &eventFilter{Closer: body, lines: lines}
}

func (f *eventFilter) Read(p []byte) (int, error) {
	for f.next.Len() == 0 {
		if !f.lines.Scan() {
			return 0, cmp.Or(f.lines.Err(), io.EOF)
		}
		f.take(bytes.TrimSpace(bytes.TrimPrefix(f.lines.Bytes(), []byte("\uFEFF"))))
	}
	return f.next.Read(p)
}

func (f *eventFilter) take(line []byte) {
	if payload, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		f.emit(bytes.TrimSpace(payload))
		f.started = true
	} else if payload, ok := bytes.CutPrefix(line, []byte("error:")); ok { // older llama.cpp
		f.emit([]byte(`{"error":` + string(payload) + `}`))
	} else if isJSON(line) && f.started {
		f.emit(line)
	} else if isJSON(line) {
		whole := bytes.Clone(line)
		for len(whole) < maxEvent && f.lines.Scan() {
			whole = append(whole, f.lines.Bytes()...)
		}
		f.emit(whole)
	}
}

func (f *eventFilter) emit(payload []byte) {
	if !isJSON(payload) {
		return
	}
	f.next.WriteString("data:")
	if rest, ok := bytes.CutPrefix(payload, []byte(`{"error"`)); ok {
		f.next.WriteString(`{ "error"`) // the space keeps the SDK from swallowing it
		payload = rest
	}
	f.next.Write(payload)
	f.next.WriteByte('\n')
}

// isJSON goes by the first byte, and so lets [DONE] through.
func isJSON(line []byte) bool { return len(line) > 0 && (line[0] == '{' || line[0] == '[') }
