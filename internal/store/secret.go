package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Secrets keeps tenants' secrets, which it is given only encrypted.
type Secrets Store

// MaxSecrets is how many one tenant may have.
const MaxSecrets = 64

// ErrTooManySecrets means that the tenant has MaxSecrets already.
var ErrTooManySecrets = errors.New("the tenant has too many secrets")

// Secret is a value, and the hosts to which it may be sent.
type Secret struct {
	Name      string
	Hosts     []string
	Encrypted []byte
	UpdatedAt time.Time
}

// Put stores a secret in the place of any of its name, and sets its UpdatedAt.
func (s *Secrets) Put(ctx context.Context, tenant string, secret *Secret) error {
	hosts, err := json.Marshal(secret.Hosts)
	if err != nil {
		return err
	}
	return s.db.write(ctx, durable, func(t *tx) error {
		if err := t.lock("admit/" + tenant); err != nil {
			return err
		}
		var others int
		if err := t.scan(`SELECT count(*) FROM secrets WHERE tenant = $1 AND name <> $2`, args{tenant, secret.Name}, &others); err != nil {
			return err
		}
		if others >= MaxSecrets {
			return ErrTooManySecrets
		}
		secret.UpdatedAt = time.UnixMilli(t.now).UTC()
		return t.exec(`INSERT INTO secrets (tenant, name, hosts, encrypted, updated_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (tenant, name) DO UPDATE SET hosts = $3, encrypted = $4, updated_at = $5`, tenant, secret.Name, string(hosts), secret.Encrypted, t.now)
	})
}

// List returns a tenant's secrets, in order of name.
func (s *Secrets) List(ctx context.Context, tenant string) ([]Secret, error) {
	secrets := []Secret{}
	err := s.db.read(ctx, readSecrets(&secrets, tenant))
	return secrets, err
}

func readSecrets(into *[]Secret, tenant string) statement {
	return all(into, func(s *Secret) []any { return []any{&s.Name, jsonColumn{&s.Hosts}, &s.Encrypted, millis{&s.UpdatedAt}} },
		`SELECT name, hosts, encrypted, updated_at FROM secrets WHERE tenant = $1 ORDER BY name`, tenant)
}

// Delete removes a secret.
func (s *Secrets) Delete(ctx context.Context, tenant, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		var deleted string
		return t.scan(`DELETE FROM secrets WHERE tenant = $1 AND name = $2 RETURNING name`, args{tenant, name}, &deleted)
	})
}
