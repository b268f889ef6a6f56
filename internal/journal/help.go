package journal

import (
	"context"
	"slices"
	"time"

	"bobbin/memory"
)

// HelpSince returns the threads of help channels that began since a time, the latest first.
func HelpSince(ctx context.Context, values memory.Values, since time.Time) (threads []Help, _ error) {
	span := memory.Span{Prefix: kindPrefix(HelpKind), After: memory.LogKey(HelpKind, since, "")}
	_, err := fold(ctx, values, span, "\xff", func(h Help) { threads = append(threads, h) })
	slices.Reverse(threads)
	return threads, err
}
