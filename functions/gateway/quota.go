package gateway

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"
)

const maxIngestions = 2

// quota holds one tenant to its limits on rate and storage. It costs nothing while they are unset.
type quota struct {
	runs *rate.Limiter
	// ingesting has a place for each document being read. The rest wait unread, so that they hold no memory, and are
	// not ahead of other tenants' documents.
	ingesting chan struct{}
	// stored is the last measure, and the bytes uploaded since.
	stored atomic.Int64

	measuring sync.Mutex
	fresh     time.Time // until when the measure is trusted
}

func (g *Gateway) quota(tenant string) *quota {
	q, ok := g.quotas.Load(tenant)
	if !ok {
		perMinute := g.Limits.RunsPerMinute
		q, _ = g.quotas.LoadOrStore(tenant, &quota{runs: rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), ingesting: make(chan struct{}, maxIngestions)})
	}
	return q.(*quota)
}

// spendRate counts one more run, unless it is one too many. refund takes that back, if no run came of it.
func (g *Gateway) spendRate(tenant string) (refund func(), err error) {
	if g.Limits.RunsPerMinute == 0 {
		return func() {}, nil
	}
	runs := g.quota(tenant).runs
	if runs.Allow() {
		return func() { runs.AllowN(time.Now(), -1) }, nil // Taking minus one puts it back.
	}
	refusal := problemf(http.StatusTooManyRequests, "this tenant may start %d runs a minute (SANDCHAIN_TENANT_RATE): send the event again after the time in Retry-After", g.Limits.RunsPerMinute)
	refusal.retryAfter = int((1-runs.Tokens())/float64(runs.Limit())) + 1
	return func() {}, refusal
}

// checkStorage refuses a tenant that has no room left, and everyone if the disk has none.
func (g *Gateway) checkStorage(ctx context.Context, tenant string) error {
	if err := g.Store.CheckDiskSpace(ctx); err != nil || g.Limits.StorageBytes == 0 {
		return err
	}
	q := g.quota(tenant)
	q.measuring.Lock()
	defer q.measuring.Unlock()
	if begun := time.Now(); begun.After(q.fresh) {
		usage, err := g.Store.Usage(ctx, tenant)
		if err != nil {
			return err
		}
		// What was deleted is free at once, but uploading and deleting in turn must not fill the disk.
		q.stored.Store(usage.Referenced + max(0, usage.Unreferenced-g.Limits.StorageBytes))
		// A large tenant is slow to measure, so it is measured less often.
		q.fresh = time.Now().Add(min(20*time.Since(begun), time.Minute))
	}
	if q.stored.Load() >= g.Limits.StorageBytes {
		return g.overQuota()
	}
	return nil
}

// remeasure has the next check of a tenant's storage ask the store.
func (g *Gateway) remeasure(tenant string) {
	q := g.quota(tenant)
	q.measuring.Lock()
	defer q.measuring.Unlock()
	q.fresh = time.Time{}
}

// remeasureAfterDelete lets a tenant use at once the room that it has just made.
func (g *Gateway) remeasureAfterDelete(c *gin.Context) {
	c.Next()
	if c.Request.Method == http.MethodDelete {
		g.remeasure(tenant(c))
	}
}

func (g *Gateway) overQuota() error {
	return problemf(http.StatusInsufficientStorage, "this tenant may store %s (SANDCHAIN_TENANT_STORAGE), and has no room for more: "+
		"delete workspaces or conversations, or ask the operator to raise that or set SANDCHAIN_RETENTION", humanize.IBytes(uint64(g.Limits.StorageBytes)))
}

// meteredUpload charges bytes as they come, so that uploads side by side cannot pass the limit together.
type meteredUpload struct {
	io.Reader
	g      *Gateway
	tenant string
}

func (m meteredUpload) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if limit := m.g.Limits.StorageBytes; limit > 0 && m.g.quota(m.tenant).stored.Add(int64(n)) > limit {
		return 0, m.g.overQuota()
	}
	return n, err
}
