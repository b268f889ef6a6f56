package mcp

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"

	"bobbin/internal/markdown"
	"bobbin/internal/pace"
	"bobbin/internal/secret"
)

const (
	maxOutputLine = 16 << 10 // bytes read of a line: far more than is shown, so that a secret is seen whole
	maxShownLine  = 300      // characters
	keptLines     = 15
	loggedLines   = 200 // in a minute
)

// output takes what a process prints besides its messages.
type output struct {
	private *secret.Redactor
	log     *slog.Logger
	logged  *pace.Window // the server's, so that a restart does not renew it

	mu   sync.Mutex // guards last
	last []string
}

func (o *output) note(raw []byte) {
	line := markdown.Head(o.private.Redact(strings.TrimSpace(string(raw))), maxShownLine)
	if line == "" {
		return
	}
	if o.logged.Take() == 0 {
		o.log.Debug("an MCP server printed a line", "line", line)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = append(o.last[max(len(o.last)-keptLines+1, 0):], line)
}

// lastWords returns the latest lines, to follow an error.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.last) == 0 {
		return ""
	}
	return ". It last printed:\n" + strings.Join(o.last, "\n")
}

// lines is a writer that hands on each line with its newline, or the first limit bytes of it.
type lines struct {
	limit int
	each  func(line []byte)
	held  []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.held = append(l.held, part[:min(len(part), l.limit-len(l.held))]...)
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(l.held) > 0 {
		l.each(l.held)
		l.held = nil
	}
}
