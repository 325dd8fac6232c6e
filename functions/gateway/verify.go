package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

const (
	// A check reads the whole record, so its verdict is kept for restFactor times as long as it took.
	restFactor = 20
	leastRest  = 2 * time.Second
	checkWait  = 3 * time.Second
)

// verifier runs one check of the record at a time, on demand. It is only a cache: each gateway has its own.
type verifier struct {
	g *Gateway

	mu     sync.Mutex
	latest *check
}

// check is one reading of the record. Its other fields are set before done is closed.
type check struct {
	began time.Time
	done  chan struct{}
	stale time.Time
	// fault says why the record does not verify; failure, why it could not be read.
	fault, failure error
}

func (v *verifier) current() *check {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.latest != nil {
		select {
		case <-v.latest.done:
			if time.Now().Before(v.latest.stale) {
				return v.latest
			}
		default:
			return v.latest
		}
	}
	v.latest = &check{began: time.Now(), done: make(chan struct{})}
	go v.run(v.g.Closing, v.latest)
	return v.latest
}

func (v *verifier) run(ctx context.Context, k *check) {
	defer close(k.done)
	if _, err := record.Verify(ctx, v.g.Store, v.g.PublicKey); errors.Is(err, store.ErrUnreadable) {
		k.failure = err
		return
	} else if k.fault = err; err != nil {
		v.g.Logger.Error("the record does not verify", "error", k.fault)
	}
	k.stale = time.Now().Add(max(leastRest, restFactor*time.Since(k.began)))
}

func (v *verifier) serve(c *gin.Context) error {
	k := v.current()
	view := gin.H{"status": "checking", "checked_at": k.began.UTC(), "public_key": v.g.PublicKey}
	select {
	case <-time.After(checkWait):
	case <-k.done:
		if k.failure != nil {
			return k.failure
		}
		if view["status"] = "verified"; k.fault != nil {
			view["status"], view["detail"] = "broken", v.describe(c, k.fault)+": the operator finds the first bad entry with `sandchain audit verify`"
		}
	}
	return writeJSON(c, http.StatusOK, view)
}

// describe names an execution only to its own tenant, since all tenants share the record.
func (v *verifier) describe(c *gin.Context, err error) string {
	if fault, ok := errors.AsType[*audit.Fault](err); ok {
		if _, err := v.g.Store.Executions.Get(c.Request.Context(), tenant(c), fault.Execution); err == nil {
			return fmt.Sprintf("at execution %s, %s", fault.Execution, fault.Problem)
		}
	}
	return "part of the record was changed or removed"
}
