package postgres

import (
	"context"

	"bobbin/memory"
)

// Get implements memory.Values.
func (s *Store) Get(ctx context.Context, key string) (string, error) {
	var value []byte
	err := s.do(ctx, func(b *batch) { one(b.Queue(`SELECT value FROM vals WHERE key = $1`, []byte(key)), &value) })
	return string(value), err
}

// Set implements memory.Values.
func (s *Store) Set(ctx context.Context, key, value string) error {
	return s.do(ctx, func(b *batch) { b.setValue(key, value) })
}

func (b *batch) setValue(key, value string) {
	if value == "" {
		b.Queue(`DELETE FROM vals WHERE key = $1`, []byte(key))
	} else {
		b.Queue(`INSERT INTO vals VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, []byte(key), []byte(value))
	}
}

// Update implements memory.Values. It holds no lock while change runs, and begins again if the value has moved.
func (s *Store) Update(ctx context.Context, key string, change func(old string) (string, error)) error {
	for {
		old, err := s.Get(ctx, key)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil || value == old {
			return err
		}
		var swapped bool
		err = s.do(ctx, func(b *batch) {
			switch {
			case old == "":
				one(b.Queue(`INSERT INTO vals VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true`, []byte(key), []byte(value)), &swapped)
			case value == "":
				one(b.Queue(`DELETE FROM vals WHERE key = $1 AND value = $2 RETURNING true`, []byte(key), []byte(old)), &swapped)
			default:
				one(b.Queue(`UPDATE vals SET value = $3 WHERE key = $1 AND value = $2 RETURNING true`, []byte(key), []byte(old), []byte(value)), &swapped)
			}
		})
		if err != nil || swapped {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// Scan implements memory.Values.
func (s *Store) Scan(ctx context.Context, span memory.Span) (found []memory.Value, err error) {
	from, end, order := span.Prefix, past(span.Prefix), "key"
	if span.Reverse {
		order = "key DESC"
	}
	if span.After != "" && span.Reverse {
		end = min(end, span.After)
	} else if span.After != "" {
		from = max(from, span.After+"\x00")
	}
	err = s.do(ctx, func(b *batch) {
		b.slow = span.Holding != ""
		var key, value []byte
		each(b.Queue(`SELECT key, value FROM vals WHERE key >= $1 AND key < $2 AND position($4 IN value) > 0 ORDER BY `+order+` LIMIT nullif($3::bigint, 0)`,
			[]byte(from), []byte(end), span.Limit, []byte(span.Holding)), func() error {
			found = append(found, memory.Value{Key: string(key), Text: string(value)})
			return nil
		}, &key, &value)
	})
	return found, err
}
