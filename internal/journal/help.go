package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"bobbin/memory"
)

// HelpSince returns the threads of help channels that began since a time, the latest first.
func HelpSince(ctx context.Context, values memory.Values, since time.Time) ([]Help, error) {
	stored, err := values.Scan(ctx, memory.Span{Prefix: memory.LogPrefix + HelpKind + "/", After: memory.LogKey(HelpKind, since, "")})
	if err != nil {
		return nil, err
	}
	threads := make([]Help, len(stored))
	for i, v := range stored {
		if err := json.Unmarshal([]byte(v.Text), &threads[i]); err != nil {
			return nil, fmt.Errorf("decode %s: %w", v.Key, err)
		}
	}
	slices.Reverse(threads)
	return threads, nil
}
