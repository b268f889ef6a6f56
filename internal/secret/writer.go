package secret

import (
	"bytes"
	"io"
	"sync"
)

// Writer returns a writer that redacts lines on their way to w, and is safe for concurrent use.
// An unfinished line waits for its newline, since a secret may be split between two writes.
func (r *Redactor) Writer(w io.Writer) io.Writer {
	return &lineWriter{redactor: r, out: w}
}

type lineWriter struct {
	redactor *Redactor

	mu      sync.Mutex // guards out and pending
	out     io.Writer
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		lines := string(w.pending) + string(p[:end])
		w.pending = nil
		if _, err := io.WriteString(w.out, w.redactor.Redact(lines)); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), nil
}
