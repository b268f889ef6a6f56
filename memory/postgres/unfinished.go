package postgres

import (
	"context"

	"bobbin/internal/chat"
)

// Unfinished lists the threads that any node holds or has yet to take up, in no order.
func (s *Store) Unfinished(ctx context.Context) (threads []chat.Thread, err error) {
	err = s.do(ctx, func(b *batch) {
		var t chat.Thread
		each(b.Queue(`SELECT thread FROM threads WHERE due IS NOT NULL UNION SELECT t.thread FROM tickets k JOIN threads t ON t.key = k.thread`), func() error {
			threads = append(threads, t)
			return nil
		}, record(&t))
	})
	return threads, err
}
