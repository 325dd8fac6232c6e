package gateway

import (
	"context"
	"net/http"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
)

// routeClients adds the chat page, and the routes that it and other people's clients need.
func (g *Gateway) routeClients(router *gin.Engine, v1 *gin.RouterGroup) {
	router.GET("/", g.handle(servePage))
	router.GET("/assets/:asset", g.handle(servePage))
	router.GET("/openapi.json", g.handle(serveOpenAPI))
	mcp := router.Group("/mcp", g.handle(g.authenticate), g.endOnRevocation, g.handle(g.mcpHandler()))
	mcp.POST("")
	mcp.POST("/")

	v1.GET("/me", g.handle(g.getCaller))
	v1.POST("/tokens", g.handle(g.postToken))
	v1.POST("/render", g.handle(g.render))
	v1.PUT("/conversations/:conversation", g.handle(g.openConversation))
	v1.GET("/record", g.handle((&verifier{g: g}).serve))

	openAI := router.Group("/v1", speakOpenAI, g.handle(g.authenticate), g.endOnRevocation)
	openAI.GET("/models", g.handle(listModels))
	openAI.GET("/models/:model", g.handle(getModel))
	openAI.POST("/chat/completions", g.handle(g.complete))
}

// submit admits an event on behalf of a client that speaks another protocol.
func (g *Gateway) submit(c *gin.Context, source, id, eventType string, data any) (store.Run, error) {
	e := cloudevents.New()
	e.SetID(id)
	e.SetSource(source)
	e.SetType(eventType)
	var err error
	if e.DataEncoded, err = jsontext.Marshal(data); err != nil {
		return store.Run{}, err
	}
	admitted, err := g.admit(c.Request.Context(), caller(c), received{Event: e})
	return admitted.Run, err
}

// attend follows a run as follow does, and returns its terminal event. Such a client cannot come back for
// the result, so its leaving cancels the run.
func (g *Gateway) attend(c *gin.Context, run store.Run, observe func([]store.Event) error) (result store.Event, err error) {
	ctx := context.WithoutCancel(c.Request.Context())
	left := false
	var last store.EventHead
	err = g.follow(c, run, 0, func(heads []store.EventHead) error {
		var events []store.Event
		for _, last = range heads {
			events = append(events, last.Event)
		}
		err := observe(events)
		left = err != nil
		return err
	})
	switch {
	case last.Terminal:
		return g.Store.Events.Whole(ctx, last)
	case g.Closing.Err() != nil:
		return result, problemf(http.StatusServiceUnavailable, "the server is shutting down, and will finish the run when it is back: read it at /v1/runs/%s", run.ID)
	case left || c.Request.Context().Err() != nil:
		if err := g.Runtime.Cancel(ctx, run); err != nil {
			g.Logger.Warn("could not cancel a run whose client left", "run", run.ID, "error", err)
		}
	}
	return result, missing(err, "run", run.ID, "its conversation was deleted")
}
