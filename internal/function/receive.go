package function

import (
	"context"
	"fmt"
	"net/http"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/encoding/httpbinding"
)

// maxDelivery allows for inline data that a broker has re-encoded.
const maxDelivery = 1 << 20

// Receiver serves one role to a broker. It replies once the step has ended, so that Knative sees the work,
// and with no event, since outputs go to the sink. A step ends with lifetime, not with its request: a broker
// that hangs up must not interrupt running code.
func (r *Runtime) Receiver(lifetime context.Context, role string, handler Handler) http.Handler {
	return Receive(maxDelivery, func(_ context.Context, e cloudevents.Event) error {
		err := r.Handle(lifetime, role, handler, e.ID())
		if err != nil {
			r.Logger.Error("an event could not be handled", "role", role, "error", err)
		}
		return err
	})
}

// Receive takes CloudEvents of up to limit bytes by POST, and asks for another delivery if fn fails.
func Receive(limit int64, fn func(context.Context, cloudevents.Event) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Replies are kept short: a long one has crashed Knative's dispatcher.
		refuse := func(status int, err error) { http.Error(w, fmt.Sprintf("%.120s", err), status) }
		if request.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "POST a CloudEvent here", http.StatusMethodNotAllowed)
			return
		}
		var e cloudevents.Event
		header, err := httpbinding.Decode(request.Header)
		if err == nil {
			e, err = httpbinding.Read(header, http.MaxBytesReader(w, request.Body, limit))
		}
		if err != nil {
			refuse(http.StatusBadRequest, fmt.Errorf("not a valid CloudEvent: %w", err))
		} else if err := fn(request.Context(), e); err != nil {
			refuse(http.StatusServiceUnavailable, err)
		} else {
			w.WriteHeader(http.StatusAccepted)
		}
	})
}
