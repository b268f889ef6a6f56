package extract

import (
	"context"
	"io"

	"golang.org/x/sync/semaphore"
)

// bounded does work with a share of a limit. It returns as soon as ctx ends, while work that cannot
// be interrupted keeps its share, which is how Close waits for it. A decoder's panic is an error.
func bounded[T any](ctx context.Context, limit *semaphore.Weighted, share int64, work func() (T, error)) (T, error) {
	var none, result T
	if limit.Acquire(ctx, share) != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if p := recover(); p != nil {
				err = damaged(p)
			}
			limit.Release(share)
			done <- err
		}()
		result, err = work()
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	return none, context.Cause(ctx)
}

// hold waits until it has the whole of a limit.
func hold(limit *semaphore.Weighted, size int64) (release func()) {
	_ = limit.Acquire(context.Background(), size) // fails only when its context ends
	return func() { limit.Release(size) }
}

// interruptible stops a decoder that takes no context, by failing its next read.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p[:min(len(p), 4096)])
}
