package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"sandchain/internal/function"
)

// Instance is one role, for a host, such as the Knative Functions framework, that receives the events itself.
type Instance struct {
	p       *process
	handler function.Handler
}

// OpenInstance opens s.Role, which cannot be the gateway.
func OpenInstance(ctx context.Context, s Settings, console io.Writer) (*Instance, error) {
	if roles := slices.DeleteFunc(Roles(), func(role string) bool { return role == function.Gateway }); !slices.Contains(roles, s.Role) {
		return nil, fmt.Errorf("SANDCHAIN_ROLE is %q; it must be one of %v", s.Role, roles)
	}
	p := newProcess(s, console)
	if err := p.openRole(ctx, nil); err != nil {
		return nil, errors.Join(err, p.close())
	}
	handlers, err := p.handlers()
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return &Instance{p, handlers[s.Role]}, nil
}

// Handle acts on the logged event with an id.
func (i *Instance) Handle(ctx context.Context, eventID string) error {
	return i.p.runtime.Handle(ctx, i.p.Role, i.handler, eventID)
}

// Close frees all that it holds.
func (i *Instance) Close() error { return i.p.close() }
