// Package cache remembers the results of lookups for a while.
package cache

import (
	"context"
	"sync"
	"time"
)

// Cache holds a bounded number of values, each for a fixed time. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	size int
	ttl  time.Duration

	mu      sync.Mutex
	items   map[K]item[V]
	loading map[K]chan struct{} // closed when the key's lookup has ended
}

type item[V any] struct {
	value   V
	expires time.Time
}

// New returns a cache of at most size values that last for ttl.
func New[K comparable, V any](size int, ttl time.Duration) *Cache[K, V] {
	return &Cache[K, V]{size: size, ttl: ttl, items: map[K]item[V]{}, loading: map[K]chan struct{}{}}
}

// Get returns the value for key, if it is held.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.get(key)
}

// Put holds a value, at the cost of an arbitrary other one if the cache is full.
func (c *Cache[K, V]) Put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.items, key)
	for other := range c.items {
		if len(c.items) < c.size {
			break
		}
		delete(c.items, other)
	}
	c.items[key] = item[V]{value, time.Now().Add(c.ttl)}
}

// Forget drops the value for key.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.items, key)
}

// Load returns the value for key, looking it up if it is not held. Callers for one key look it up
// one at a time, so they share a success. A failure is not remembered.
func (c *Cache[K, V]) Load(ctx context.Context, key K, lookUp func() (V, error)) (V, error) {
	for {
		c.mu.Lock()
		value, held := c.get(key)
		busy := c.loading[key]
		if !held && busy == nil {
			c.loading[key] = make(chan struct{})
		}
		c.mu.Unlock()
		switch {
		case held:
			return value, nil
		case busy == nil:
			return c.load(key, lookUp)
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

func (c *Cache[K, V]) load(key K, lookUp func() (V, error)) (V, error) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.loading[key])
		delete(c.loading, key)
	}()
	value, err := lookUp()
	if err == nil {
		c.Put(key, value)
	}
	return value, err
}

func (c *Cache[K, V]) get(key K) (value V, ok bool) {
	if it, ok := c.items[key]; ok && time.Now().Before(it.expires) {
		return it.value, true
	}
	return value, false
}
