package workspace

import (
	"context"
	"maps"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/store"
)

// Network is where one tenant's code may connect, and the secrets that it may send there.
type Network struct {
	allowlist *egress.Policy
	secrets   []egress.Secret
	authority *egress.Authority
}

// NetworkOf reads a tenant's allowlist and secrets, for code in w.
func (m *Manager) NetworkOf(ctx context.Context, tenant store.Tenant, w store.Workspace) (Network, error) {
	stored, err := m.Store.Secrets.List(ctx, tenant.Name)
	if err != nil {
		return Network{}, err
	}
	return m.NetworkWith(tenant, w, stored)
}

// NetworkWith is NetworkOf for a caller that has read the secrets.
func (m *Manager) NetworkWith(tenant store.Tenant, w store.Workspace, stored []store.Secret) (n Network, err error) {
	if n.allowlist = m.Egress; w.Offline {
		n.allowlist = nil
	} else if tenant.AllowedDomains != nil {
		n.allowlist, err = egress.Parse(*tenant.AllowedDomains)
	}
	if err == nil && m.Secrets != nil {
		n.authority = m.Secrets.Authority
		n.secrets, err = m.Secrets.Open(tenant.Name, stored)
	}
	return n, err
}

// Connect returns a session, which the caller closes, and its Dial if the network is on.
func (n Network) Connect() (session *egress.Session, dial sandbox.DialFunc) {
	if session = n.allowlist.NewSession(); n.allowlist != nil {
		dial = session.Dial
	}
	if len(n.secrets) > 0 {
		session.Secrets, session.Authority = n.secrets, n.authority
	}
	return session, dial
}

// Environment returns env with the secrets' placeholders, and the authority that code must trust to use them.
func (n Network) Environment(env map[string]string) (_ map[string]string, authority []byte) {
	if len(n.secrets) == 0 {
		return env, nil
	}
	placeholders := map[string]string{}
	for _, s := range n.secrets {
		placeholders[s.Name] = s.Placeholder
	}
	return Merge(placeholders, env), n.authority.PEM()
}

// Merge returns the variables of base, with those of over in their place.
func Merge(base, over map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}
