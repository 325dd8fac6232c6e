// Package broker holds the places that events are published to: a broker in this process (NewEmbedded), and one
// across HTTP (NewRemote).
package broker

import (
	"context"
	"log/slog"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
)

// Deliver hands an event to a role, and returns when the role has finished with it.
type Deliver func(ctx context.Context, role string, e cloudevents.Event) error

// NewEmbedded returns a broker that routes events by function.Routes, as the cluster's Triggers do. It drops an
// event that no role is to act on.
func NewEmbedded(deliver Deliver, logger *slog.Logger) *Background {
	return NewBackground(func(ctx context.Context, e cloudevents.Event) error {
		role, routed := function.Routes[e.Type()]
		if !routed || e.Extensions()[function.Next] != role {
			return nil
		}
		return deliver(ctx, role, e)
	}, logger)
}
