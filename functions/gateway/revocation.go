package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	recheckEvery = time.Second
	// recheckBodyAfter spares a body that comes with its headers a second look at the key.
	recheckBodyAfter = 20 * time.Millisecond
)

// endOnRevocation ends a request whose key is revoked while it is under way: a slow body is refused before it can
// take effect, and a download or an ingestion stops. The request's context then has the 401 as its cause.
func (g *Gateway) endOnRevocation(c *gin.Context) {
	ctx, end := context.WithCancelCause(c.Request.Context())
	defer end(nil)
	original, begun := c.Request, time.Now()
	check := func() error {
		_, _, err := g.identifyEither(original, begun)
		if p, ok := errors.AsType[*problem](err); ok {
			end(p)
			return p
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
