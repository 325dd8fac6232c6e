// Package broker holds the two places that roles publish to: a broker in this process, and one across HTTP.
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

// Deliver hands an event to a role, and returns when the role has finished with it.
type Deliver func(ctx context.Context, role string, e cloudevents.Event) error

// Embedded routes events by function.Routes, as the cluster's Triggers do. It keeps no queue and never
// retries: the event log is its memory, and the sweeper its redelivery.
type Embedded struct {
	deliver Deliver
	logger  *slog.Logger
	ctx     context.Context
	stop    context.CancelCauseFunc

	mu       sync.Mutex
	idle     sync.Cond
	underWay int
	// sent holds when each delivery that has not returned began.
	sent map[string]time.Time
}

// NewEmbedded returns a broker that is ready for events.
func NewEmbedded(deliver Deliver, logger *slog.Logger) *Embedded {
	ctx, stop := context.WithCancelCause(context.Background())
	b := &Embedded{deliver: deliver, logger: logger, ctx: ctx, stop: stop, sent: map[string]time.Time{}}
	b.idle.L = &b.mu
	return b
}

// Send starts the event's delivery, if a role is waiting for it.
func (b *Embedded) Send(_ context.Context, e cloudevents.Event) error {
	role, routed := function.Routes[e.Type()]
	if !routed || e.Extensions()[function.Next] != role {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return nil // It is in the log, for the next start.
	}
	if time.Since(b.sent[e.ID()]) < resendAfter {
		return nil
	}
	b.sent[e.ID()] = time.Now()
	b.underWay++
	go func() {
		if err := b.deliver(b.ctx, role, e); err != nil && b.ctx.Err() == nil {
			b.logger.Warn("a delivery failed", "run", e.Extensions()["runid"], "role", role, "error", err)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.sent, e.ID())
		if b.underWay--; b.underWay == 0 {
			b.idle.Broadcast()
		}
	}()
	return nil
}

// Drain waits for the deliveries under way, and for those that they set off, and then takes no more.
// When ctx ends, it interrupts them.
func (b *Embedded) Drain(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { b.stop(function.ErrStopping) })()
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.underWay > 0 {
		b.idle.Wait()
	}
	b.stop(function.ErrStopping)
}
