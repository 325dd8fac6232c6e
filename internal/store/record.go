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

// recordSigner signs the record's head. It extends only a head that it can verify, so that it never lends
// its signature to someone else's edit.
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

// SignWith lets the store write to the record, and begins the record if there is none. Call it before any
// other use of the store.
func (s *Store) SignWith(ctx context.Context, signer note.Signer, publicKey string) error {
	s.signer = &recordSigner{signer: signer, publicKey: publicKey}
	return s.db.write(ctx, durable, func(t *tx) error {
		if err := t.lockRecord(); err != nil {
			return err
		}
		if begun, err := hasRecord(t.ctx, t.conn); err != nil {
			return err
		} else if !begun {
			return t.writeHead(s.signer, audit.Head{})
		}
		_, err := t.readHead(s.signer)
		return err
	})
}

// HasRecord reports whether any key has signed this database's record.
func (s *Store) HasRecord(ctx context.Context) (bool, error) { return hasRecord(ctx, s.db) }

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
func (s *Store) SignedHead(ctx context.Context) ([]byte, error) { return readSignedHead(ctx, s.db) }

func (t *tx) readHead(signer *recordSigner) (audit.Head, error) {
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

func (t *tx) writeHead(signer *recordSigner, head audit.Head) error {
	signed, err := head.Sign(signer.signer)
	if err != nil {
		return err
	}
	signer.last.Store(&signedHead{head, signed})
	return t.exec(`INSERT INTO record_head (id, signed) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET signed = $1`, signed)
}

// appendEntry completes entry and makes it the record's last. It takes the record's lock, which all tenants share,
// so a write calls it as late as it can.
func (t *tx) appendEntry(signer *recordSigner, entry *audit.Entry) error {
	if signer == nil {
		return errors.New("this process has no key to sign the record with: set SANDCHAIN_SIGNING_KEY")
	}
	if err := t.lockRecord(); err != nil {
		return err
	}
	head, err := t.readHead(signer)
	if err != nil {
		return err
	}
	entry.Index, entry.Previous, entry.Time = head.Entries+1, head.Last, time.UnixMilli(t.now).UTC()
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := t.exec(`INSERT INTO record_entries (n, tenant, line) VALUES ($1, $2, $3)`, entry.Index, entry.Tenant, line); err != nil {
		return err
	}
	return t.writeHead(signer, audit.Head{Entries: entry.Index, Last: audit.Digest(line)})
}
