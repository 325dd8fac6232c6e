package codeinterpreter

import (
	"context"
	"maps"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/store"
)

// network is where one tenant's code may connect, and the secrets that it may send there.
type network struct {
	allowlist *egress.Policy
	secrets   []egress.Secret
	authority *egress.Authority
}

func (in *interpreter) networkOf(ctx context.Context, tenant store.Tenant) (n network, err error) {
	if n.allowlist = in.Egress; tenant.AllowedDomains != nil {
		n.allowlist, err = egress.Parse(*tenant.AllowedDomains)
	}
	if err == nil && in.Secrets != nil {
		n.authority = in.Secrets.Authority
		n.secrets, err = in.Secrets.Open(ctx, tenant.Name)
	}
	return n, err
}

// connect gives a job the network and the secrets' placeholders. The caller closes the session.
func (n network) connect(job *sandbox.Execution) *egress.Session {
	session := n.allowlist.NewSession()
	if n.allowlist != nil {
		job.Dial = session.Dial
	}
	if len(n.secrets) == 0 {
		return session
	}
	env := map[string]string{}
	for _, s := range n.secrets {
		env[s.Name] = s.Placeholder
	}
	maps.Copy(env, job.Env)
	job.Env, job.Authority = env, n.authority.PEM()
	session.Secrets, session.Authority = n.secrets, n.authority
	return session
}
