package auth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
)

const (
	recheckEvery = time.Second
	// recheckBodyAfter spares a body that comes with its headers a second look at the key.
	recheckBodyAfter = 20 * time.Millisecond
)

// serveUntilRevoked runs the request's handlers, and ends them if its key is revoked meanwhile: a slow body is refused
// before it can take effect, and a download or an ingestion stops. The request's context then has the refusal as its cause.
func serveUntilRevoked(c *gin.Context, identify Identify) {
	ctx, end := context.WithCancelCause(c.Request.Context())
	defer end(nil)
	original, begun := c.Request, time.Now()
	check := func() error {
		_, err := identify(original, begun)
		if refusal, ok := errors.AsType[*service.Error](err); ok {
			end(refusal)
			return refusal
		}
		return nil // The store may be back before the request needs it.
	}
	defer time.AfterFunc(recheckEvery, func() {
		for ctx.Err() == nil && check() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(recheckEvery):
			}
		}
	}).Stop()
	c.Request = original.WithContext(ctx)
	if original.Body != http.NoBody {
		c.Request.Body = &checkedBody{ReadCloser: original.Body, check: check, checked: begun}
	}
	c.Next()
}

// checkedBody is a request body whose reads fail once check does.
type checkedBody struct {
	io.ReadCloser
	check   func() error
	checked time.Time
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if time.Since(b.checked) >= recheckBodyAfter {
		if refusal := b.check(); refusal != nil {
			return 0, refusal
		}
		b.checked = time.Now()
	}
	return n, err
}
