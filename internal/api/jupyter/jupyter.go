// Package jupyter serves the part of Jupyter Server's API with which programs run code: kernel specs, kernels, and the
// WebSocket that carries a kernel's messages. A kernel is a workspace, and a cell is an execution in notebook form. All
// that lasts is in the store, so any gateway can serve any kernel.
package jupyter

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

type server struct {
	*service.Service
	connections connectionCounts
}

// Mount adds the routes.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	s := &server{Service: svc, connections: connectionCounts{counts: map[[2]string]int{}}}
	routes := router.Group("/api", api.FormatProblems(formatProblem), guard.RequireBy(byToken(guard)))
	routes.GET("/kernelspecs", api.Handle(s.listSpecs))
	routes.GET("/kernels", api.Handle(s.listKernels))
	routes.POST("/kernels", api.Handle(s.startKernel))
	routes.GET("/kernels/:kernel", s.withKernel(s.getKernel))
	routes.DELETE("/kernels/:kernel", s.withKernel(s.deleteKernel))
	routes.POST("/kernels/:kernel/interrupt", s.withKernel(s.interruptKernel))
	routes.POST("/kernels/:kernel/restart", s.withKernel(s.restartKernel))
	routes.GET("/kernels/:kernel/channels", s.withKernel(s.openChannels))
}

func formatProblem(p api.Problem) any { return gin.H{"message": p.Detail, "reason": nil} }

// byToken takes a key wherever Jupyter takes its token, and refuses a wrong one as Jupyter does, with 403.
func byToken(guard auth.Guard) auth.Identify {
	return func(r *http.Request, now time.Time) (service.Caller, error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "token") && !strings.EqualFold(scheme, "Bearer") {
			token = r.URL.Query().Get("token")
		}
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
		caller, err := guard.ByKey(r, now)
		if refusal, ok := errors.AsType[*service.Error](err); ok && refusal.Kind == service.Unauthenticated {
			err = service.Forbidden.Errorf("the token is missing, unknown or revoked: use a key from `sandchain keys create`")
		}
		return caller, err
	}
}
