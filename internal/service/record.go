package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

const (
	// A check reads the whole record, so its verdict is cached for cacheFactor times as long as it took, and at least minCache.
	cacheFactor = 20
	minCache    = 2 * time.Second
	// checkWait is how long a caller waits for a check, before being told that it is still under way.
	checkWait = 3 * time.Second
)

// Record tells whether the signed record of executions is whole. It runs one check at a time, on demand.
type Record struct {
	cfg Config

	mu     sync.Mutex
	latest *check
	// exporting holds the tenants that have an export under way.
	exporting sync.Map
}

// check is one reading of the record. Its other fields are set before done is closed.
type check struct {
	began   time.Time
	done    chan struct{}
	expires time.Time
	// fault says why the record does not verify; failure, why it could not be read.
	fault, failure error
}

// Verdict is what a check of the record found.
type Verdict struct {
	// Status is verified, broken or checking.
	Status    string    `json:"status"`
	Detail    string    `json:"detail,omitempty"`
	CheckedAt time.Time `json:"checked_at"`
	PublicKey string    `json:"public_key"`
}

// Head returns the record's signed head, and the key that verifies it. A user who keeps the head can later tell whether
// the record was rolled back.
func (r *Record) Head(ctx context.Context) (signed []byte, publicKey string, err error) {
	signed, err = r.cfg.Store.Record.SignedHead(ctx)
	return signed, r.cfg.RecordKey.Public, err
}

// Export writes the caller's entries from since and before until as a bundle. It reads the whole record first, and so a
// tenant may run one export at a time.
func (r *Record) Export(ctx context.Context, caller Caller, w io.Writer, since, until time.Time) error {
	if !until.IsZero() && !since.Before(until) {
		return Invalid.Errorf(`"since" must be before "until"; a date stands for its start`)
	}
	if _, busy := r.exporting.LoadOrStore(caller.Tenant, true); busy {
		return Overloaded.Errorf("an export of this tenant's record is under way: try again when it has ended")
	}
	defer r.exporting.Delete(caller.Tenant)
	key := r.cfg.RecordKey
	err := audit.ExportTenant(w, r.cfg.Store.Record.Live(ctx), key.Signer, key.Public, audit.Scope{Tenant: caller.Tenant, Since: since, Until: until})
	if errors.As(err, new(*audit.Fault)) {
		return Conflict.Errorf("the record does not verify, so no export of it is signed: the operator finds the first bad entry with `sandchain audit verify`")
	}
	return err
}

// Verify returns a recent verdict. If the record could not be read, it returns an error instead.
func (r *Record) Verify(ctx context.Context, caller Caller) (Verdict, error) {
	c := r.currentCheck()
	verdict := Verdict{Status: "checking", CheckedAt: c.began.UTC(), PublicKey: r.cfg.RecordKey.Public}
	select {
	case <-time.After(checkWait):
		return verdict, nil
	case <-c.done:
	}
	if verdict.Status = "verified"; c.fault != nil {
		verdict.Status, verdict.Detail = "broken", r.describe(ctx, caller, c.fault)+": the operator finds the first bad entry with `sandchain audit verify`"
	}
	return verdict, c.failure
}

func (r *Record) currentCheck() *check {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != nil {
		select {
		case <-r.latest.done:
			if time.Now().Before(r.latest.expires) {
				return r.latest
			}
		default:
			return r.latest
		}
	}
	r.latest = &check{began: time.Now(), done: make(chan struct{})}
	go r.run(r.latest)
	return r.latest
}

func (r *Record) run(c *check) {
	defer close(c.done)
	_, err := record.Verify(r.cfg.Closing, r.cfg.Store, r.cfg.RecordKey.Public)
	if errors.Is(err, store.ErrUnreadable) {
		c.failure = err
		return
	}
	if c.fault = err; err != nil {
		r.cfg.Logger.Error("the record does not verify", "error", err)
	}
	c.expires = time.Now().Add(max(minCache, cacheFactor*time.Since(c.began)))
}

// describe names an execution only to its own tenant, since all tenants share the record.
func (r *Record) describe(ctx context.Context, caller Caller, err error) string {
	if fault, ok := errors.AsType[*audit.Fault](err); ok {
		if _, err := r.cfg.Store.Executions.Get(ctx, caller.Tenant, fault.Execution); err == nil {
			return fmt.Sprintf("at execution %s, %s", fault.Execution, fault.Problem)
		}
	}
	return "part of the record was changed or removed"
}
