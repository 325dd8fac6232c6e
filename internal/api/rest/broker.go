package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/function"
	"sandchain/internal/service"
)

// BrokerHandler returns the routes to which the cluster's Knative Broker delivers. They take no key, and act as tenant,
// so they must be served only inside the cluster.
func BrokerHandler(svc *service.Service, tenant string, logger *slog.Logger) *http.ServeMux {
	h, inbound := brokerRoutes{svc, tenant, logger}, api.NewRouter(svc.Errors)
	inbound.POST("/inbound", api.Handle(h.inbound))
	mux := http.NewServeMux()
	mux.Handle("/inbound", inbound)
	mux.Handle("/dead-letter", function.Receive(svc.Limits.EventBytes(), h.deadLetter))
	return mux
}

type brokerRoutes struct {
	*service.Service
	tenant string
	logger *slog.Logger
}

// inbound admits a request that was posted straight to the Broker. Sandchain's own events of the same types come here
// too, and are ignored.
func (h brokerRoutes) inbound(c *gin.Context) error {
	body, err := api.ReadBody(c, h.Limits.EventBytes(), service.TooLarge.Errorf("the event is too large"))
	if err != nil {
		return err
	}
	c.Status(http.StatusAccepted)
	e, err := parseEvent(c.Request.Header, body)
	if e.forRole {
		return nil
	}
	var run service.Run
	if err == nil {
		run, _, err = h.Runs.Submit(c.Request.Context(), service.Caller{Tenant: h.tenant}, e.Submission)
	}
	if refusal, ok := errors.AsType[*service.Error](err); ok {
		// Its sender sees only the Broker's reply, so this is the one place that can say why.
		h.logger.Warn("refused an event from the Broker", "source", e.Source, "id", e.ID, "error", refusal)
	}
	if err != nil {
		return err
	}
	return h.Runs.Flush(c.Request.Context(), run)
}

// deadLetter ends the run of an event that the Broker has given up on.
func (h brokerRoutes) deadLetter(ctx context.Context, e cloudevents.Event) error {
	role, routed := e.Extensions()[function.Next]
	if !routed {
		return nil
	}
	cause := fmt.Sprintf("the Broker could not deliver %.100s to the %.40v", e.Type(), role)
	if code, ok := e.Extensions()["knativeerrorcode"]; ok {
		cause += fmt.Sprintf(" (HTTP %.10s)", fmt.Sprint(code))
	}
	return h.Runs.Abandon(ctx, e.ID(), errors.New(cause+": see whether it is ready, with `kn service list`"))
}
