package service

import (
	"cmp"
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

// quotas holds each tenant to its limits on rate, storage and daily use.
type quotas struct {
	store   *store.Store
	limits  Limits
	tenants sync.Map // name to *usage
}

// usage is what one tenant has used, as this process knows it.
type usage struct {
	// settings is as an admission last read it.
	settings atomic.Pointer[store.Tenant]
	runs     atomic.Pointer[rate.Limiter]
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
		first := &usage{ingesting: make(chan struct{}, maxIngestions)}
		first.settings.Store(&store.Tenant{Name: tenant})
		u, _ = q.tenants.LoadOrStore(tenant, first)
	}
	return u.(*usage)
}

// of returns a tenant's settings, with the server's limits where it has none of its own.
func (q *quotas) of(ctx context.Context, name string) (store.Tenant, error) {
	t, err := q.store.Tenants.Get(ctx, name)
	return q.withDefaults(t), err
}

func (q *quotas) withDefaults(t store.Tenant) store.Tenant {
	t.OpenRuns, t.RunsPerMinute = cmp.Or(t.OpenRuns, q.limits.OpenRuns), cmp.Or(t.RunsPerMinute, q.limits.RunsPerMinute)
	t.StorageBytes = cmp.Or(t.StorageBytes, q.limits.StorageBytes)
	return t
}

// spendRate counts one more run, unless it is one too many. refund takes that back, if no run came of it.
func (q *quotas) spendRate(t store.Tenant) (refund func(), err error) {
	if t.RunsPerMinute == 0 {
		return func() {}, nil
	}
	current := &q.usage(t.Name).runs
	if old := current.Load(); old == nil || old.Burst() != t.RunsPerMinute {
		current.CompareAndSwap(old, rate.NewLimiter(rate.Limit(t.RunsPerMinute)/60, t.RunsPerMinute))
	}
	runs := current.Load()
	if runs.Allow() {
		return func() { runs.AllowN(time.Now(), -1) }, nil // Taking minus one puts it back.
	}
	return func() {}, &Error{
		Kind: Overloaded, RetryAfter: int((1-runs.Tokens())/float64(runs.Limit())) + 1,
		Message: fmt.Sprintf("this tenant may start %d runs a minute (SANDCHAIN_TENANT_RATE, or its own --rate): send the event again after the time in Retry-After", t.RunsPerMinute),
	}
}

// checkDailyUse refuses a tenant that has used up a day's quota. Code needs no tokens.
func (q *quotas) checkDailyUse(ctx context.Context, t store.Tenant, needsTokens bool) error {
	if t.DailySeconds == 0 && t.DailyTokens == 0 {
		return nil
	}
	now := time.Now()
	used, err := q.store.Tenants.UsedToday(ctx, t.Name)
	var spent string
	switch {
	case t.DailySeconds > 0 && used.SandboxMS >= 1000*t.DailySeconds:
		spent = fmt.Sprintf("%d seconds of running code (--daily-seconds)", t.DailySeconds)
	case t.DailyTokens > 0 && used.Tokens >= t.DailyTokens && needsTokens:
		spent = fmt.Sprintf("%d model tokens (--daily-tokens)", t.DailyTokens)
	default:
		return err
	}
	return &Error{
		Kind: Overloaded, RetryAfter: int(now.Truncate(24*time.Hour).Add(24*time.Hour).Sub(now).Seconds()) + 1,
		Message: "this tenant has used today's " + spent + ": wait until midnight in UTC, or ask the operator to raise that with `sandchain tenants set`",
	}
}

// checkStorage refuses a tenant that has used up its storage, and everyone if the disk is full.
func (q *quotas) checkStorage(ctx context.Context, t store.Tenant) error {
	if err := q.store.CheckDiskSpace(ctx); err != nil || t.StorageBytes == 0 {
		return err
	}
	u := q.usage(t.Name)
	u.measuring.Lock()
	defer u.measuring.Unlock()
	if begun := time.Now(); begun.After(u.validUntil) {
		measure, err := q.store.Usage(ctx, t.Name)
		if err != nil {
			return err
		}
		// What was deleted is free at once, but uploading and deleting in turn must not fill the disk.
		u.storedBytes.Store(measure.Referenced + max(0, measure.Unreferenced-t.StorageBytes))
		// A large tenant is slow to measure, so it is measured less often.
		u.validUntil = time.Now().Add(min(20*time.Since(begun), time.Minute))
	}
	if u.storedBytes.Load() >= t.StorageBytes {
		return storageError(t)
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

func storageError(t store.Tenant) error {
	return OutOfSpace.Errorf("this tenant may store %s (SANDCHAIN_TENANT_STORAGE, or its own --storage), and has no room for more: "+
		"delete files that no code has been given, or ask the operator to raise that or set SANDCHAIN_RETENTION", humanize.IBytes(uint64(t.StorageBytes)))
}

// upload has save store content, within the caller's limit on storage, and counts the bytes as the caller's use.
func (q *quotas) upload(ctx context.Context, caller Caller, content io.Reader, save func(io.Reader) error) error {
	t, err := q.of(ctx, caller.Tenant)
	if err == nil {
		err = q.checkStorage(ctx, t)
	}
	if err != nil {
		return err
	}
	defer q.storageChanged(t.Name)
	metered := &meteredUpload{Reader: content, stored: &q.usage(t.Name).storedBytes, tenant: t}
	if err := save(metered); err != nil {
		return err
	}
	_ = q.store.Tenants.AddUse(context.WithoutCancel(ctx), t.Name, caller.KeyID, store.Use{Bytes: metered.read}) // The upload itself stands.
	return nil
}

// meteredUpload charges bytes as they come, so that uploads side by side cannot pass the limit together.
type meteredUpload struct {
	io.Reader
	tenant store.Tenant
	stored *atomic.Int64
	read   int64
}

func (m *meteredUpload) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	if limit := m.tenant.StorageBytes; limit > 0 && m.stored.Add(int64(n)) > limit {
		return 0, storageError(m.tenant)
	}
	return n, err
}
