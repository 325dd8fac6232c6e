package service

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/store"
)

// DefaultTenant owns all that is done with no key.
const DefaultTenant = "default"

// Caller is whoever made a request.
type Caller struct {
	Tenant string
	// KeyID is empty on a server that has no keys.
	KeyID string
	// BaseURL is where the caller's browser reaches the server, for the links that it is given.
	BaseURL string
	// Recheck returns an error once the caller's key is revoked, or its link has expired. Waits call it before each reply.
	Recheck func() error
}

// Keys identifies callers by their API keys, and by the links that are signed in a key's name.
type Keys struct {
	store *store.Store
	// keylessSecret signs the links of a server that has no keys. Such a link grants nothing but use on another
	// origin's page, so any value will do that such a page cannot read.
	keylessSecret string
	linkLifetime  time.Duration
}

// NewKeys is for a process that has no Service. Its keys sign no links.
func NewKeys(st *store.Store) *Keys { return &Keys{store: st} }

// Find returns the holder of a key. known is false if there is no such key, or it is revoked. An expired key is an error.
func (k *Keys) Find(ctx context.Context, secret string) (caller Caller, known bool, err error) {
	key, err := k.store.Keys.Find(ctx, secret)
	if errors.Is(err, store.ErrNotFound) {
		return Caller{}, false, nil
	}
	if key.Expired() {
		return Caller{}, false, Unauthenticated.Errorf("the key expired at %s: the operator makes a new one with `sandchain keys create`", key.ExpiresAt.Format(time.RFC3339))
	}
	return Caller{Tenant: key.Tenant, KeyID: key.ID}, err == nil, err
}

// Required reports whether a key was ever made. From then on every caller needs one.
func (k *Keys) Required(ctx context.Context) (bool, error) { return k.store.Keys.Any(ctx) }
