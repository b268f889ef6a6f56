package cache

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareASuccessUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, lookups := New[string, int](10, time.Minute), 0
		load := func() {
			_, _ = c.Load(t.Context(), "key", func() (int, error) {
				time.Sleep(time.Second)
				if lookups++; lookups == 1 {
					return 0, errors.New("down")
				}
				return lookups, nil
			})
		}
		var wg sync.WaitGroup
		for range 5 {
			wg.Go(load)
		}
		wg.Wait()
		time.Sleep(time.Minute)
		load()
		if got, _ := c.Get("key"); got != 3 {
			t.Errorf("got %d, want a failure, a shared success and a renewal", got)
		}
	})
}

func TestItStaysWithinItsSize(t *testing.T) {
	c := New[int, int](10, time.Hour)
	for i := range 100 {
		c.Put(i, i)
	}
	if _, held := c.Get(99); !held || len(c.items) != 10 {
		t.Errorf("%d are held, and the latest: %v", len(c.items), held)
	}
}
