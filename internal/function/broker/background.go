package broker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
)

// resendAfter is how long a delivery that has not returned is taken to be waiting in a queue. Copies would only
// lengthen that queue, and look like load to an autoscaler.
const resendAfter = 45 * time.Second

// Background is a sink that never makes its caller wait: each event is delivered on a goroutine of its own. It keeps
// no queue and never retries, since the sweeper publishes again what was lost.
//
// Copies of an event that arrive during its delivery become one more delivery, after that one has returned. They
// cannot be dropped: a step that had to queue for a sandbox may be published again before its first delivery ends.
type Background struct {
	deliver func(context.Context, cloudevents.Event) error
	logger  *slog.Logger
	ctx     context.Context
	stop    context.CancelCauseFunc

	mu       sync.Mutex
	idle     sync.Cond
	underWay int
	// latest holds, by event id, the newest delivery that has not returned.
	latest map[string]*delivery
}

type delivery struct {
	began  time.Time
	repeat bool
}

// NewBackground returns a sink that passes each event to deliver.
func NewBackground(deliver func(context.Context, cloudevents.Event) error, logger *slog.Logger) *Background {
	ctx, stop := context.WithCancelCause(context.Background())
	b := &Background{deliver: deliver, logger: logger, ctx: ctx, stop: stop, latest: map[string]*delivery{}}
	b.idle.L = &b.mu
	return b
}

// Send starts the event's delivery.
func (b *Background) Send(_ context.Context, e cloudevents.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if d := b.latest[e.ID()]; d != nil && time.Since(d.began) < resendAfter {
		d.repeat = true
	} else {
		b.start(e)
	}
	return nil
}

// start is called with the lock held.
func (b *Background) start(e cloudevents.Event) {
	if b.ctx.Err() != nil {
		return // The event is in the log, and is published again when the server next starts.
	}
	d := &delivery{began: time.Now()}
	b.latest[e.ID()] = d
	b.underWay++
	go func() {
		if err := b.deliver(b.ctx, e); err != nil && b.ctx.Err() == nil {
			b.logger.Warn("a delivery failed", "run", e.Extensions()["runid"], "type", e.Type(), "error", err)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.latest[e.ID()] == d {
			if delete(b.latest, e.ID()); d.repeat {
				b.start(e)
			}
		}
		if b.underWay--; b.underWay == 0 {
			b.idle.Broadcast()
		}
	}()
}

// Drain waits for the deliveries under way, and for those that they set off, and then takes no more.
// When ctx ends, it interrupts them.
func (b *Background) Drain(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { b.stop(function.ErrStopping) })()
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.underWay > 0 {
		b.idle.Wait()
	}
	b.stop(function.ErrStopping)
}
