package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/gin-gonic/gin"

	"sandchain/internal/function"
	"sandchain/internal/store"
)

// BrokerHandler returns the routes for the cluster's Broker. They take no key, so they must be served only
// inside the cluster.
func (g *Gateway) BrokerHandler() *http.ServeMux {
	gin.SetMode(gin.ReleaseMode)
	inbound := gin.New()
	inbound.POST("/inbound", g.handle(g.inbound))
	mux := http.NewServeMux()
	mux.Handle("/inbound", inbound)
	mux.Handle("/dead-letter", function.Receive(g.Limits.maxEventBytes(), g.deadLetter))
	return mux
}

// inbound admits a request that was posted straight to the Broker. Our own events pass the same Trigger.
func (g *Gateway) inbound(c *gin.Context) error {
	body, err := readBody(c, g.Limits.maxEventBytes(), problemf(http.StatusRequestEntityTooLarge, "the event is too large"))
	if err != nil {
		return err
	}
	e, err := parseEvent(c.Request.Header, body)
	if err != nil {
		return err
	}
	c.Status(http.StatusAccepted)
	if _, ours := e.Extensions()[function.Next]; ours {
		return nil
	}
	ctx := c.Request.Context()
	admitted, err := g.admit(ctx, store.Key{Tenant: g.Runtime.BrokerTenant}, e)
	if refusal, ok := errors.AsType[*problem](err); ok {
		// Its sender sees only the Broker's reply, so this is the one place that can say why.
		g.Logger.Warn("refused an event from the Broker", "source", e.Source(), "id", e.ID(), "error", refusal)
	}
	if err != nil {
		return err
	}
	return g.Store.Runs.Flush(ctx, admitted.Run)
}

// deadLetter ends the run of an event that the Broker has given up on.
func (g *Gateway) deadLetter(ctx context.Context, e cloudevents.Event) error {
	role, routed := e.Extensions()[function.Next]
	if !routed {
		return nil
	}
	cause := fmt.Sprintf("the Broker could not deliver %.100s to the %.40v", e.Type(), role)
	if code, ok := e.Extensions()["knativeerrorcode"]; ok {
		cause += fmt.Sprintf(" (HTTP %.10s)", fmt.Sprint(code))
	}
	return g.Runtime.Abandon(ctx, e.ID(), errors.New(cause+": see whether it is ready, with `kn service list`"))
}
