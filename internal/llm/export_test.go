package llm

import (
	"context"
	"sync/atomic"
	"time"
)

// FakeClock moves only when a client sleeps on it, or a test advances it.
type FakeClock struct{ elapsed atomic.Int64 }

func (f *FakeClock) Advance(d time.Duration) { f.elapsed.Add(int64(d)) }
func (f *FakeClock) Elapsed() time.Duration  { return time.Duration(f.elapsed.Load()) }

// UseClock puts the client's backoff and its caches on clock.
func (c *Client) UseClock(clock *FakeClock) *Client {
	c.now = func() time.Time { return time.Unix(0, 0).Add(clock.Elapsed()) }
	c.sleep = func(_ context.Context, d time.Duration) error { clock.Advance(d); return nil }
	return c
}
