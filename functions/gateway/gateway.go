// Package gateway is Sandchain's face to its users: it admits events, and serves what the store holds.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/function"
	"sandchain/internal/knowledge"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/telemetry/metrics"
)

// Limits bound what the gateway admits.
type Limits struct {
	CodeBytes    int
	MessageBytes int
	// MaxTimeout is the most that timeout_seconds may ask for.
	MaxTimeout time.Duration
	RunTimeout time.Duration
	// OpenRuns is how many unfinished runs one tenant may have.
	OpenRuns int
	// RunsPerMinute and StorageBytes bound one tenant too, unless they are zero.
	RunsPerMinute int
	StorageBytes  int64
}

// Config is what the gateway needs.
type Config struct {
	Store   *store.Store
	Runtime *function.Runtime
	Library *knowledge.Library
	Limits  Limits
	Sandbox sandbox.Limits
	// Loopback says that the listener can be reached only from this machine. Until a key is made, it needs none.
	Loopback bool
	// AllowedOrigins lists the web pages, other than its own, that may call it.
	AllowedOrigins []string
	// PublicURL, if set, is where users' browsers reach it, for the links that other clients show them.
	PublicURL string
	// TokenLifetime is how long a link with a token works.
	TokenLifetime time.Duration
	// PublicKey verifies the record.
	PublicKey string
	// Ready returns nil if code can run.
	Ready func(context.Context) error
	// Asked, if set, is called when a question is admitted. It must not block.
	Asked func()
	// Draining ends when the server begins to stop: no more events are admitted.
	Draining context.Context
	// Closing ends after that: streams and waits then end, for their clients to resume.
	Closing context.Context
	Logger  *slog.Logger
	Metrics *metrics.Set
}

// Gateway holds no state but its count of each tenant's rate and storage, so any number may serve one store.
type Gateway struct {
	Config
	quotas sync.Map // tenant to *quota
}

// New returns a gateway.
func New(cfg Config) *Gateway { return &Gateway{Config: cfg} }

// Handler returns the routes for users.
func (g *Gateway) Handler() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.NoRoute(g.handle(noRoute))
	router.NoMethod(g.handle(noMethod))
	router.Use(g.count, g.handle(g.cors), g.handle(checkURL))

	router.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", g.handle(g.ready))
	g.routeMetrics(router)

	v1 := router.Group("/v1", g.handle(g.authenticate), g.endOnRevocation, g.remeasureAfterDelete)
	v1.POST("/events", g.handle(g.postEvent))

	v1.GET("/runs/:run", g.handle(g.getRun))
	v1.GET("/runs/:run/events", g.handle(g.streamRun))
	v1.GET("/runs/:run/events/:event", g.handle(g.getEventData))
	v1.POST("/runs/:run/cancel", g.handle(g.cancelRun))

	v1.DELETE("/workspaces/:workspace", g.handle(g.deleteWorkspace))
	v1.GET("/workspaces/:workspace/files", g.handle(g.listFiles))
	v1.GET("/workspaces/:workspace/files/*name", g.handle(g.getFile))
	v1.PUT("/workspaces/:workspace/files/*name", g.handle(g.putFile))
	v1.DELETE("/workspaces/:workspace/files/*name", g.handle(g.deleteFile))

	v1.GET("/conversations", g.handle(g.listConversations))
	v1.GET("/conversations/:conversation", g.handle(g.getConversation))
	v1.PATCH("/conversations/:conversation", g.handle(g.renameConversation))
	v1.DELETE("/conversations/:conversation", g.handle(g.deleteConversation))

	g.routeDocuments(v1)

	v1.GET("/executions", g.handle(g.listExecutions))
	v1.GET("/executions/:execution", g.handle(g.getExecution))
	v1.GET("/executions/:execution/files/*name", g.handle(g.getExecutionFile))
	v1.GET("/record/head", g.handle(g.getHead))
	g.routeClients(router, v1)
	return router
}

func (g *Gateway) ready(c *gin.Context) error {
	ctx, cancel := context.WithTimeout(c.Request.Context(), 3*time.Second)
	defer cancel()
	if g.Draining.Err() != nil {
		return errClosing
	}
	if err := errors.Join(g.Store.Ping(ctx), g.Store.CheckDiskSpace(ctx)); err != nil {
		return err
	}
	if err := g.Ready(ctx); err != nil {
		return problemf(http.StatusServiceUnavailable, "code cannot run: %v", err)
	}
	c.String(http.StatusOK, "ok\n")
	return nil
}

// untilClosing returns a context that ends with ctx, or when the server stops.
func (g *Gateway) untilClosing(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(g.Closing, cancel)
	return ctx, func() { stop(); cancel() }
}
