// Package sandchain lets Knative Functions host one of Sandchain's roles, such as the planner. SANDCHAIN_ROLE says
// which. The host calls New and Start, then Handle for each event, then Stop.
//
// `make deploy` runs `sandchain function` instead, because Knative's standard host ends a reply after 30 seconds.
package sandchain

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/app"
)

// Function is one role.
type Function struct {
	role atomic.Pointer[app.Instance]
}

// New returns a function that has yet to be started.
func New() *Function { return new(Function) }

// Start opens the role. settings is the environment, as the host has read it.
func (f *Function) Start(ctx context.Context, settings map[string]string) error {
	s, err := app.Load(func(name string) string { return settings[name] })
	if err != nil {
		return err
	}
	role, err := app.OpenInstance(ctx, s, os.Stderr)
	f.role.Store(role)
	return err
}

// Ready reports whether Start has finished, which the host does not wait for.
func (f *Function) Ready(context.Context) (bool, error) { return f.role.Load() != nil, nil }

// Handle processes one event, and publishes the resulting events to K_SINK. It continues if the sender disconnects.
func (f *Function) Handle(ctx context.Context, e event.Event) error {
	role := f.role.Load()
	if role == nil {
		return errors.New("the function is not running")
	}
	return role.Handle(context.WithoutCancel(ctx), e.ID())
}

// Stop closes the role.
func (f *Function) Stop(context.Context) error {
	if role := f.role.Swap(nil); role != nil {
		return role.Close()
	}
	return nil
}
