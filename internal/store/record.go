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

func (t *tx) lockRecord() error { return t.lock("record") }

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

// newEntry is an entry that is to go on record as its write ends.
type newEntry struct {
	audit.Entry
	signer *recordSigner
	// index, if set, returns a statement that needs the entry's place in the record.
	index func(n int64) statement
}

// appendEntry has an entry follow the record's last when the transaction commits. index is as in newEntry.
func appendEntry(t *tx, signer *recordSigner, entry audit.Entry, index func(n int64) statement) error {
	if signer == nil {
		return errors.New("this process has no key to sign the record with: set SANDCHAIN_SIGNING_KEY")
	}
	t.entries = append(t.entries, newEntry{entry, signer, index})
	return nil
}

// writeEntries is the last thing that a write does, because all tenants share the record's lock. It reads the heads in the
// round trip that takes the lock, and only queues what it writes, which so goes with the COMMIT.
func writeEntries(t *tx) error {
	if len(t.entries) == 0 {
		return nil
	}
	if err := t.lockRecord(); err != nil {
		return err
	}
	tenants := map[string]*tenantHead{}
	for _, e := range t.entries {
		if tenants[e.Tenant] == nil {
			tenants[e.Tenant] = &tenantHead{}
			if err := t.queue(tenants[e.Tenant].read(e.Tenant)); err != nil {
				return err
			}
		}
	}
	signer := t.entries[0].signer
	head, err := readHead(t, signer)
	for _, e := range t.entries {
		if err == nil {
			head, err = writeEntry(t, e, head, tenants[e.Tenant])
		}
	}
	if err != nil {
		return err
	}
	return writeHead(t, signer, head)
}

// writeEntry completes an entry and stores it after head. It extends own, its tenant's head, and returns the record's.
func writeEntry(t *tx, e newEntry, head audit.Head, own *tenantHead) (audit.Head, error) {
	// A tenant's times never go back, so its entries between two dates are always consecutive.
	own.lastAt = max(own.lastAt, t.now)
	e.Index, e.Previous, e.Time = head.Entries+1, head.Last, time.UnixMilli(own.lastAt).UTC()
	e.Format, e.TenantIndex, e.TenantPrevious = recordFormat, own.entries+1, own.digest
	line, err := json.Marshal(e.Entry)
	if err != nil {
		return head, err
	}
	*own = own.extend(line)
	writes := []statement{change(`INSERT INTO record_entries (n, tenant, line) VALUES ($1, $2, $3)`, e.Index, e.Tenant, line), own.write(e.Tenant)}
	if e.index != nil {
		writes = append(writes, e.index(e.Index))
	}
	return audit.Head{Entries: e.Index, Last: audit.Digest(line)}, t.queue(writes...)
}
