package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/functions/gateway"
	"sandchain/internal/api/rest"
	"sandchain/internal/function"
	"sandchain/internal/function/broker"
)

const (
	// deliveryTimeout is Knative's longest request.
	deliveryTimeout = 600 * time.Second
	// prestartInterval is below Knative's shortest stable window, so a role started within it is still up.
	prestartInterval = 5 * time.Second
)

// serveGateway serves users on listener, and the Broker and the roles on a second address.
// With no K_SINK, the gateway is itself the broker.
func (p *process) serveGateway(ctx context.Context, listener net.Listener) error {
	sink, err := p.gatewaySink()
	if err != nil {
		return err
	}
	p.runtime.Sink = sink
	svc, closeStreams, err := p.openService(ctx, listener)
	if err != nil {
		return err
	}
	defer closeStreams()
	failed := make(chan error, 2)
	if p.InternalAddr != "" {
		internal, err := p.listen(p.InternalAddr, "SANDCHAIN_INTERNAL_ADDR")
		if err != nil {
			return err
		}
		mux := rest.BrokerHandler(svc, p.BrokerTenant, p.logger)
		if p.Sink == "" {
			mux.Handle("/broker", function.Receive(1<<20, p.runtime.Sink.Send))
		}
		p.serve(internal, mux, failed)
	}
	requests := &activeRequests{handler: gateway.New(svc, p.guard(svc.Keys, listener), p.metrics)}
	server := p.serve(listener, requests, failed)
	p.logger.Info("serving", "role", p.Role, "address", listener.Addr().String())
	return p.runUntil(ctx, failed, func(draining context.Context) {
		server.SetKeepAlivesEnabled(false) // A client's next connection goes to another gateway.
		requests.wait(draining)
		sink.Drain(draining)
	})
}

func (s Settings) roleURL(role string) string { return strings.ReplaceAll(s.RoleURL, "{role}", role) }

// gatewaySink returns where the gateway publishes. It sends in the background, so that a broker that hangs holds up
// neither a user's request nor the sweeper.
func (p *process) gatewaySink() (*broker.Background, error) {
	if p.Sink != "" {
		return broker.NewBackground(p.runtime.Sink.Send, p.logger), nil
	}
	if p.RoleURL == "" {
		return nil, errors.New("set K_SINK to a Broker's URL, or SANDCHAIN_ROLE_URL to where the roles are, as in http://{role}.agentic-chain.svc.cluster.local")
	}
	roles := map[string]*broker.Remote{}
	for _, role := range function.Routes {
		roles[role] = broker.NewRemote(p.roleURL(role), deliveryTimeout)
	}
	return broker.NewEmbedded(func(ctx context.Context, role string, e cloudevents.Event) error {
		return roles[role].Send(ctx, e)
	}, p.logger), nil
}

// prestartRoles returns a function that sends a request to the roles that come after the planner, so that their cold starts
// overlap with its own.
func (p *process) prestartRoles(ctx context.Context) func() {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	var recent atomic.Bool
	return func() {
		if !recent.CompareAndSwap(false, true) {
			return
		}
		time.AfterFunc(prestartInterval, func() { recent.Store(false) })
		for _, role := range Roles() {
			if role == function.Gateway || role == function.Planner {
				continue
			}
			go func() {
				// If this fails, the role starts when its event comes.
				if request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.roleURL(role)+"/healthz", nil); err == nil {
					if reply, err := client.Do(request); err == nil {
						_ = reply.Body.Close()
					}
				}
			}()
		}
	}
}
