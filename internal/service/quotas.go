package service

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/time/rate"

	"sandchain/internal/store"
)

// maxIngestions is how many documents one tenant may be ingesting at once.
const maxIngestions = 2

// quotas holds each tenant to its limits on rate and storage. It costs nothing while they are unset.
type quotas struct {
	store   *store.Store
	limits  Limits
	tenants sync.Map // name to *usage
}

// usage is what one tenant has used, as this process knows it.
type usage struct {
	runs *rate.Limiter
	// ingesting is a semaphore. Documents that wait for it stay unread, so they hold no memory, and are not ahead of
	// other tenants' documents.
	ingesting chan struct{}
	// storedBytes is the store's last measure, plus the bytes uploaded since.
	storedBytes atomic.Int64

	measuring  sync.Mutex
	validUntil time.Time // of that measure
}

func (q *quotas) usage(tenant string) *usage {
	u, ok := q.tenants.Load(tenant)
	if !ok {
		perMinute := q.limits.RunsPerMinute
		u, _ = q.tenants.LoadOrStore(tenant, &usage{runs: rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), ingesting: make(chan struct{}, maxIngestions)})
	}
	return u.(*usage)
}

// spendRate counts one more run, unless it is one too many. refund takes that back, if no run came of it.
func (q *quotas) spendRate(tenant string) (refund func(), err error) {
	if q.limits.RunsPerMinute == 0 {
		return func() {}, nil
	}
	runs := q.usage(tenant).runs
	if runs.Allow() {
		return func() { runs.AllowN(time.Now(), -1) }, nil // Taking minus one puts it back.
	}
	return func() {}, &Error{
		Kind: Overloaded, RetryAfter: int((1-runs.Tokens())/float64(runs.Limit())) + 1,
		Message: fmt.Sprintf("this tenant may start %d runs a minute (SANDCHAIN_TENANT_RATE): send the event again after the time in Retry-After", q.limits.RunsPerMinute),
	}
}

// checkStorage refuses a tenant that has used up its storage, and everyone if the disk is full.
func (q *quotas) checkStorage(ctx context.Context, tenant string) error {
	if err := q.store.CheckDiskSpace(ctx); err != nil || q.limits.StorageBytes == 0 {
		return err
	}
	u := q.usage(tenant)
	u.measuring.Lock()
	defer u.measuring.Unlock()
	if begun := time.Now(); begun.After(u.validUntil) {
		measure, err := q.store.Usage(ctx, tenant)
		if err != nil {
			return err
		}
		// What was deleted is free at once, but uploading and deleting in turn must not fill the disk.
		u.storedBytes.Store(measure.Referenced + max(0, measure.Unreferenced-q.limits.StorageBytes))
		// A large tenant is slow to measure, so it is measured less often.
		u.validUntil = time.Now().Add(min(20*time.Since(begun), time.Minute))
	}
	if u.storedBytes.Load() >= q.limits.StorageBytes {
		return q.storageError()
	}
	return nil
}

// storageChanged has the next check of a tenant's storage ask the store, so that space which was freed can be used at once.
func (q *quotas) storageChanged(tenant string) {
	u := q.usage(tenant)
	u.measuring.Lock()
	defer u.measuring.Unlock()
	u.validUntil = time.Time{}
}

func (q *quotas) storageError() error {
	return OutOfSpace.Errorf("this tenant may store %s (SANDCHAIN_TENANT_STORAGE), and has no room for more: "+
		"delete workspaces or conversations, or ask the operator to raise that or set SANDCHAIN_RETENTION", humanize.IBytes(uint64(q.limits.StorageBytes)))
}

// meteredUpload charges bytes as they come, so that uploads side by side cannot pass the limit together.
type meteredUpload struct {
	io.Reader
	quotas *quotas
	tenant string
}

func (m meteredUpload) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if limit := m.quotas.limits.StorageBytes; limit > 0 && m.quotas.usage(m.tenant).storedBytes.Add(int64(n)) > limit {
		return 0, m.quotas.storageError()
	}
	return n, err
}
