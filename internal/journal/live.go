package journal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"bobbin/internal/cache"
	"bobbin/internal/chat"
	"bobbin/memory"
)

// Live is what one process knows of its own work, and does not store. It is safe for concurrent use.
type Live struct {
	running atomic.Pointer[func() int]
	ended   atomic.Pointer[func(Turn)]
	failure atomic.Pointer[error]
	stopped sync.Map // platform → error
	ignored *cache.Cache[string, Rule]
}

// NewLive returns an empty record.
func NewLive() *Live { return &Live{ignored: cache.New[string, Rule](20_000, 7*24*time.Hour)} }

// CountRunning sets how the turns that hold a worker are counted.
func (l *Live) CountRunning(count func() int) { l.running.Store(&count) }

// Running returns how many turns hold a worker.
func (l *Live) Running() int {
	if count := l.running.Load(); count != nil {
		return (*count)()
	}
	return 0
}

// OnEnded has observe called with each turn that ends from now on. It must not block.
func (l *Live) OnEnded(observe func(Turn)) { l.ended.Store(&observe) }

// Ended reports a turn that has ended.
func (l *Live) Ended(t Turn) {
	if observe := l.ended.Load(); observe != nil {
		(*observe)(t)
	}
}

// Wrote reports how a write to the store went.
func (l *Live) Wrote(err error) { l.failure.Store(&err) }

// StoreFailure returns why the latest write to the store failed, or nil if it did not.
func (l *Live) StoreFailure() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// TryWrite makes a small write that means nothing, to see whether the store takes one.
func TryWrite(ctx context.Context, values memory.Values) error {
	return values.Set(ctx, "trial", time.Now().Format(time.RFC3339Nano))
}

// Stopped reports why the bot no longer listens to a platform.
func (l *Live) Stopped(platform string, err error) { l.stopped.Store(platform, err) }

// Deaf returns why the bot no longer listens to a platform, or nil if it has not stopped.
func (l *Live) Deaf(platform string) error {
	if err, ok := l.stopped.Load(platform); ok {
		return err.(error)
	}
	return nil
}

// Ignore notes why a message was not stored. Those are most of a workspace's, and must cost no write.
func (l *Live) Ignore(platform string, id chat.MessageID, why Rule) {
	l.ignored.Put(platform+"/"+string(id), why)
}

// Ignored returns why a recent message was not stored.
func (l *Live) Ignored(platform string, id chat.MessageID) (Rule, bool) {
	return l.ignored.Get(platform + "/" + string(id))
}
