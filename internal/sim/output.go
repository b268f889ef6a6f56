package sim

import (
	"strings"
	"sync"
)

// Output collects what is written to it, such as a log. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Count tells how often a text has been written.
func (o *Output) Count(text string) int { return strings.Count(o.String(), text) }
