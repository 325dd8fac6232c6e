package function

import (
	"context"
	"errors"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// maxInline is the most data that an event carries on a broker.
const maxInline = 64 << 10

// Sink is a broker. It may lose, repeat or reorder events.
type Sink interface {
	Send(ctx context.Context, e cloudevents.Event) error
}

// Envelope returns a logged event as a CloudEvent, with its data.
func Envelope(run store.Run, e store.Event) cloudevents.Event {
	out := cloudevents.New()
	out.SetID(e.ID)
	out.SetSource("/sandchain")
	out.SetType(e.Type)
	out.SetTime(e.Time)
	out.SetSubject(e.Subject)
	out.SetDataContentType(cloudevents.ApplicationJSON)
	out.DataEncoded = e.Data
	out.SetExtension(event.RunID, e.RunID)
	if e.Role != "" {
		out.SetExtension(Next, e.Role)
	}
	if e.Terminal {
		out.SetExtension(event.RequestID, run.RequestID)
		out.SetExtension(event.RequestSource, run.RequestSource)
	}
	return out
}

// Publish sends logged events to the sink. They are run's own, or were waiting on it in the same tenant.
// A failure is only logged, because the sweeper sends again what no role has taken up.
func (r *Runtime) Publish(ctx context.Context, run store.Run, events []store.Event) {
	for _, e := range events {
		out := Envelope(run, e)
		if run.Tenant != r.BrokerTenant || len(e.Data) > maxInline {
			out.DataEncoded = nil
			out.SetExtension("dataref", "/v1/runs/"+e.RunID+"/events/"+e.ID)
		}
		if err := r.Sink.Send(ctx, out); err != nil && !errors.Is(err, context.Canceled) {
			r.Logger.Warn("an event could not be published", "run", e.RunID, "type", e.Type, "error", err)
		}
	}
}
