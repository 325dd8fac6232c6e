package service

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"sandchain/internal/store"
	"sandchain/internal/workspace"
)

// Ports connects to servers that run inside a workspace.
type Ports struct {
	workspaces *Workspaces
	keys       *Keys
}

// Port is one port of one workspace.
type Port struct {
	Workspace string
	Number    int
}

func (p Port) check() error {
	if p.Number < 1 || p.Number > 65535 {
		return Invalid.Errorf("a port must be a whole number from 1 to 65535")
	}
	return nil
}

// Use calls fn with a connection to a port, and closes that afterwards.
func (p *Ports) Use(ctx context.Context, caller Caller, port Port, fn func(context.Context, net.Conn) error) error {
	if err := port.check(); err != nil {
		return err
	}
	return p.workspaces.use(ctx, caller, port.Workspace, func(ctx context.Context, s *workspace.Session) error {
		if err := s.OpenPort(ctx, port.Number); err != nil {
			return err
		}
		conn, err := s.Sandbox.DialPort(ctx, port.Number)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		return fn(ctx, conn)
	})
}

// A port's token is WORKSPACEID.PORT. and then a signed link's token, for a path that no URL has. It names the workspace by its
// id, so it opens neither a fork nor a later workspace of the same name.
func portPath(workspaceID, port string) string { return "port " + workspaceID + " " + port }

// Token returns a token that opens a port in the caller's name, until it expires or the caller's key is revoked.
func (p *Ports) Token(ctx context.Context, caller Caller, port Port) (token string, expires time.Time, err error) {
	found, err := p.workspaces.find(ctx, caller, port.Workspace)
	if err = cmp.Or(err, port.check()); err != nil {
		return "", expires, err
	}
	signer, err := p.keys.Signer(ctx, caller)
	number := strconv.Itoa(port.Number)
	return found.ID + "." + number + "." + signer.token(portPath(found.ID, number)), signer.Expires, err
}

// ErrPortToken refuses a port's link.
var ErrPortToken = Unauthenticated.Errorf("the link has expired, or its key or its workspace is gone: get a new one from POST /v1/workspaces/W/links")

// FindToken returns the port that a token opens at the time now, and in whose name. The Caller has no KeyID if the token was
// signed with no key.
func (p *Ports) FindToken(ctx context.Context, token string, now time.Time) (caller Caller, port Port, err error) {
	parts := strings.SplitN(token, ".", 3)
	if len(parts) != 3 {
		return caller, port, ErrPortToken
	}
	var found store.Workspace
	if caller, err = p.keys.checkToken(ctx, parts[2], portPath(parts[0], parts[1]), now); err == nil {
		found, err = p.workspaces.store.Workspaces.StateOf(ctx, parts[0])
	}
	if errors.Is(err, ErrToken) || errors.Is(err, store.ErrNotFound) || err == nil && found.Tenant != cmp.Or(caller.Tenant, DefaultTenant) {
		return Caller{}, port, ErrPortToken
	}
	caller.Tenant, port.Workspace = found.Tenant, found.Name
	port.Number, _ = strconv.Atoi(parts[1])
	return caller, port, err
}
