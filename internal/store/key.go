package store

import (
	"context"
	"database/sql"
	"time"

	"sandchain/pkg/audit"
)

// Keys keeps the API keys, each of which belongs to one tenant.
type Keys Store

// Key describes an API key. The secret itself is never stored.
type Key struct {
	ID        string
	Tenant    string
	CreatedAt time.Time
	RevokedAt time.Time
	Label     string
	// ExpiresAt is zero for a key that lasts until it is revoked.
	ExpiresAt time.Time
}

// Expired reports whether the key's time is past.
func (k Key) Expired() bool { return !k.ExpiresAt.IsZero() && !time.Now().Before(k.ExpiresAt) }

const selectKey = `SELECT id, tenant, created_at, revoked_at, label, expires_at FROM api_keys `

func keyFields(k *Key) []any {
	return []any{&k.ID, &k.Tenant, millis{&k.CreatedAt}, millis{&k.RevokedAt}, &k.Label, millis{&k.ExpiresAt}}
}

// NewSecret returns the text of a new API key.
func NewSecret() string { return "sc_" + randomHex(24) }

// Add makes secret a key of the tenant. If it is a key already, even a revoked one, nothing changes.
// A secret must be random: it is hashed once, not stretched.
func (s *Keys) Add(ctx context.Context, tenant, secret string) (Key, error) {
	return s.AddLabelled(ctx, tenant, secret, "", 0)
}

// AddLabelled is Add for a key with a label, that expires after lifetime unless that is zero.
func (s *Keys) AddLabelled(ctx context.Context, tenant, secret, label string, lifetime time.Duration) (k Key, err error) {
	digest := audit.Digest([]byte(secret))
	err = s.db.write(ctx, durable, func(t *tx) error {
		expires := sql.NullInt64{Int64: t.after(lifetime), Valid: lifetime != 0}
		if err := t.exec(`INSERT INTO api_keys (id, tenant, digest, created_at, label, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (digest) DO NOTHING`, "key_"+randomHex(6), tenant, digest, t.now, label, expires); err != nil {
			return err
		}
		return t.scan(selectKey+`WHERE digest = $1`, args{digest}, keyFields(&k)...)
	})
	return k, err
}

// Find returns the key that secret is, unless it is revoked. It may have expired.
func (s *Keys) Find(ctx context.Context, secret string) (k Key, err error) {
	err = scanOne(ctx, s.db, selectKey+`WHERE digest = $1 AND revoked_at IS NULL`, args{audit.Digest([]byte(secret))}, keyFields(&k)...)
	return k, err
}

// Get returns the key with an id, unless it is revoked, and a value known only to the server and the key's
// holder, with which to sign things in its name.
func (s *Keys) Get(ctx context.Context, id string) (k Key, signingSecret string, err error) {
	err = scanOne(ctx, s.db, `SELECT id, tenant, created_at, revoked_at, label, expires_at, digest FROM api_keys WHERE id = $1 AND revoked_at IS NULL`,
		args{id}, append(keyFields(&k), &signingSecret)...)
	return k, signingSecret, err
}

// List lists every key, oldest first.
func (s *Keys) List(ctx context.Context) ([]Key, error) {
	return scanAll(ctx, s.db, keyFields, selectKey+`ORDER BY created_at, id`)
}

// Any reports whether a key was ever made. Revoking the last one does not open the server to all.
func (s *Keys) Any(ctx context.Context) (bool, error) {
	var one int
	err := scanOne(ctx, s.db, `SELECT 1 FROM api_keys LIMIT 1`, nil, &one)
	return err == nil, ignoreNotFound(err)
}

// Revoke revokes the key with this id, or this secret.
func (s *Keys) Revoke(ctx context.Context, idOrSecret string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		var id string
		return t.scan(`UPDATE api_keys SET revoked_at = coalesce(revoked_at, $1) WHERE id = $2 OR digest = $3 RETURNING id`,
			args{t.now, idOrSecret, audit.Digest([]byte(idOrSecret))}, &id)
	})
}
