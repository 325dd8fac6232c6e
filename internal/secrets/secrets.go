// Package secrets keeps tenants' secrets encrypted in the store, and readies them for the proxy. Its keys are derived from
// the record's signing key, which is outside the database, in backups, and held only by the gateway and the interpreter.
package secrets

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"sandchain/internal/sandbox/egress"
	"sandchain/internal/store"
)

// Keyring holds the keys.
type Keyring struct {
	// Authority is what sandboxes trust, so that the proxy can open their connections.
	Authority *egress.Authority

	store      *store.Store
	signingKey string
	cipher     cipher.AEAD
}

// New derives the keys from the text of the record's private key.
func New(st *store.Store, signingKey string) (*Keyring, error) {
	k := &Keyring{store: st, signingKey: signingKey}
	block, err := aes.NewCipher(k.derive("encryption"))
	if err != nil {
		return nil, err
	}
	if k.cipher, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	scalar := k.derive("authority")
	scalar[0] &= 0x7f // This keeps it below the curve's order.
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err == nil {
		k.Authority, err = egress.NewAuthority(key)
	}
	return k, err
}

func (k *Keyring) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(k.signingKey), nil, "sandchain secrets: "+purpose, 32) // It fails only for a long key.
	return key
}

// Placeholder returns what code sees in the place of a secret. It stays the same when the value is changed.
func (k *Keyring) Placeholder(tenant, name string) string {
	return egress.PlaceholderPrefix + hex.EncodeToString(k.derive("placeholder " + tenant + "/" + name)[:16])
}

// binding is authenticated with a value, so that an edit of the database cannot send it to another host or tenant.
func binding(tenant string, s store.Secret) []byte {
	bound, _ := json.Marshal([]any{tenant, s.Name, s.Hosts})
	return bound
}

// Put stores a secret, whose hosts pass egress.ParseHosts.
func (k *Keyring) Put(ctx context.Context, tenant, name, value string, hosts []string) (store.Secret, error) {
	s := store.Secret{Name: name, Hosts: hosts}
	s.Encrypted = k.cipher.Seal(nil, nil, []byte(value), binding(tenant, s))
	err := k.store.Secrets.Put(ctx, tenant, &s)
	return s, err
}

// Open returns a tenant's stored secrets with their values.
func (k *Keyring) Open(tenant string, stored []store.Secret) (opened []egress.Secret, err error) {
	for _, s := range stored {
		value, err := k.cipher.Open(nil, nil, s.Encrypted, binding(tenant, s))
		if err != nil {
			return nil, fmt.Errorf("the secret %s was changed in the database: store it again, or delete it", s.Name)
		}
		hosts, err := egress.ParseHosts(s.Hosts)
		if err != nil {
			return nil, err
		}
		opened = append(opened, egress.Secret{Name: s.Name, Placeholder: k.Placeholder(tenant, s.Name), Value: string(value), Hosts: hosts})
	}
	return opened, nil
}
