package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sandchain/internal/sandbox/egress"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
	"sandchain/pkg/client"
)

const (
	maxSecretBytes = 8 << 10
	maxSecretHosts = 32
)

// reservedVariables are those without which code would not run, or would not reach the proxy.
var reservedVariables = []string{"HOME", "HTTPS_PROXY", "HTTP_PROXY", "LANG", "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PWD", "SSL_CERT_FILE"}

// Secrets keeps the values that a tenant's code may send to some hosts, and that nobody can read back.
type Secrets struct {
	store   *store.Store
	keyring *secrets.Keyring
}

// Put stores a secret, in the place of any of that name. No error quotes the value.
func (s *Secrets) Put(ctx context.Context, caller Caller, name, value string, hosts []string) (client.Secret, error) {
	_, badHost := egress.ParseHosts(hosts)
	var err error
	switch {
	case len(name) > maxNameLength || !variableName.MatchString(name):
		err = Invalid.Errorf("a secret's name is that of an environment variable: use up to %d letters, digits and _, and start with no digit", maxNameLength)
	case slices.Contains(reservedVariables, strings.ToUpper(name)):
		err = Invalid.Errorf("sandboxes need the variable %s for themselves: choose another name", name)
	case value == "" || len(value) > maxSecretBytes:
		err = Invalid.Errorf(`the field "value" must hold the secret, in 1 to %d bytes`, maxSecretBytes)
	case !IsPrintable(value) || strings.TrimSpace(value) != value:
		err = Invalid.Errorf(`the field "value" goes in a header, so it can have no line break or control character, and no space at either end`)
	case len(hosts) == 0 || len(hosts) > maxSecretHosts:
		err = Invalid.Errorf(`the field "hosts" must list the 1 to %d hosts that may receive the value, as in ["api.example.com"]`, maxSecretHosts)
	case badHost != nil:
		err = Invalid.Errorf(`the field "hosts" has %v`, badHost)
	}
	if err != nil {
		return client.Secret{}, err
	}
	stored, err := s.keyring.Put(ctx, caller.Tenant, name, value, hosts)
	if errors.Is(err, store.ErrTooManySecrets) {
		err = Conflict.Errorf("a tenant may have %d secrets: delete one first", store.MaxSecrets)
	}
	return s.describe(caller, stored), err
}

// List describes the caller's secrets, in order of name.
func (s *Secrets) List(ctx context.Context, caller Caller) ([]client.Secret, error) {
	stored, err := s.store.Secrets.List(ctx, caller.Tenant)
	list := make([]client.Secret, len(stored))
	for i, secret := range stored {
		list[i] = s.describe(caller, secret)
	}
	return list, err
}

func (s *Secrets) describe(caller Caller, secret store.Secret) client.Secret {
	return client.Secret{Name: secret.Name, Hosts: secret.Hosts, Placeholder: s.keyring.Placeholder(caller.Tenant, secret.Name), UpdatedAt: secret.UpdatedAt}
}

// Delete removes a secret. Code that is running can still use it.
func (s *Secrets) Delete(ctx context.Context, caller Caller, name string) error {
	return notFound(s.store.Secrets.Delete(ctx, caller.Tenant, name), "secret", name)
}
