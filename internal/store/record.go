package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/note"

	"sandchain/pkg/audit"
)

// Record keeps the hash chain of entries about executions, and its signed head. Package audit has the format.
type Record Store

// recordSigner signs the record's head. It extends only a head that it can verify, so that it never signs
// a record that someone else has edited.
type recordSigner struct {
	signer    note.Signer
	publicKey string
	// last saves verifying the head that this process signed a moment ago.
	last atomic.Pointer[signedHead]
}

type signedHead struct {
	audit.Head
	signed []byte
}

// SignWith lets the store write to the record. It begins the record if there is none, and upgrades one in format 1. Call
// it before any other use of the store.
func (s *Record) SignWith(ctx context.Context, signer note.Signer, publicKey string) error {
	s.signer = &recordSigner{signer: signer, publicKey: publicKey}
	return s.db.write(ctx, durable, func(t *tx) error {
		if err := t.lockRecord(); err != nil {
			return err
		}
		if begun, err := hasRecord(t.ctx, t.conn); err != nil {
			return err
		} else if !begun {
			return writeHead(t, s.signer, audit.Head{})
		}
		if _, err := readHead(t, s.signer); err != nil {
			return err
		}
		return upgradeRecord(t, s.signer)
	})
}

// Exists reports whether any key has signed this database's record.
func (s *Record) Exists(ctx context.Context) (bool, error) { return hasRecord(ctx, s.db) }

func hasRecord(ctx context.Context, q querier) (bool, error) {
	var one int
	err := scanOne(ctx, q, `SELECT 1 FROM record_head UNION ALL SELECT 1 FROM record_entries LIMIT 1`, nil, &one)
	return err == nil, ignoreNotFound(err)
}

func (t *tx) lockRecord() error { return t.conn.lock(t.ctx, "record") }

var errNoHead = errors.New("the record has no signed head")

func readSignedHead(ctx context.Context, q querier) (signed []byte, err error) {
	if err = scanOne(ctx, q, `SELECT signed FROM record_head`, nil, &signed); errors.Is(err, ErrNotFound) {
		err = errNoHead
	}
	return signed, err
}

// SignedHead returns the record's head as it stands.
func (s *Record) SignedHead(ctx context.Context) ([]byte, error) { return readSignedHead(ctx, s.db) }

func readHead(t *tx, signer *recordSigner) (audit.Head, error) {
	signed, err := readSignedHead(t.ctx, t.conn)
	if err != nil {
		return audit.Head{}, err
	}
	if last := signer.last.Load(); last != nil && bytes.Equal(last.signed, signed) {
		return last.Head, nil
	}
	head, err := audit.OpenHead(signed, signer.publicKey)
	if err != nil {
		return head, fmt.Errorf("the record cannot be extended: %w", err)
	}
	return head, nil
}

func writeHead(t *tx, signer *recordSigner, head audit.Head) error {
	signed, err := head.Sign(signer.signer)
	if err != nil {
		return err
	}
	signer.last.Store(&signedHead{head, signed})
	return t.exec(`INSERT INTO record_head (id, signed) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET signed = $1`, signed)
}

// appendEntry completes entry and makes it the record's last. It takes the record's lock, which all tenants share,
// so a write calls it as late as it can.
func appendEntry(t *tx, signer *recordSigner, entry *audit.Entry) error {
	if signer == nil {
		return errors.New("this process has no key to sign the record with: set SANDCHAIN_SIGNING_KEY")
	}
	if err := t.lockRecord(); err != nil {
		return err
	}
	head, err := readHead(t, signer)
	if err != nil {
		return err
	}
	own, err := readTenantHead(t, entry.Tenant)
	if err != nil {
		return err
	}
	// A tenant's times never go back, so its entries between two dates are always consecutive.
	own.lastAt = max(own.lastAt, t.now)
	entry.Index, entry.Previous, entry.Time = head.Entries+1, head.Last, time.UnixMilli(own.lastAt).UTC()
	entry.Format, entry.TenantIndex, entry.TenantPrevious = recordFormat, own.entries+1, own.digest
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := t.exec(`INSERT INTO record_entries (n, tenant, line) VALUES ($1, $2, $3)`, entry.Index, entry.Tenant, line); err != nil {
		return err
	}
	if err := writeTenantHead(t, entry.Tenant, own.extend(line)); err != nil {
		return err
	}
	return writeHead(t, signer, audit.Head{Entries: entry.Index, Last: audit.Digest(line)})
}
