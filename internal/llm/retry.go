package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"
)

const firstPause = 200 * time.Millisecond

// retrier counts one call's failures, and decides whether and when to try again.
type retrier struct {
	failures int
}

// wait returns nil when it is time for another attempt, or else the error to give up with.
func (r *retrier) wait(ctx context.Context, err error) error {
	pause := firstPause << r.failures
	r.failures++
	attempts := 3

	var (
		refused   *refusal
		transport *url.Error
	)
	switch {
	case errors.As(err, &refused):
		if !refused.passing() {
			return err
		}
		if refused.status == http.StatusTooManyRequests || refused.retryAfter > 0 {
			attempts = 6
		}
		if deadline, ok := ctx.Deadline(); ok && refused.retryAfter > time.Until(deadline) {
			return fmt.Errorf("%w. It asks for a wait of %s, which is past the deadline", err, refused.retryAfter.Round(time.Second))
		}
		pause = max(pause, refused.retryAfter)
	case errors.Is(err, ErrEmpty):
		attempts = 2
	case errors.As(err, &transport):
		// The wrapper is dropped because it quotes the URL, whose query may hold a secret.
		err = fmt.Errorf("it cannot be reached (%w): check that it is running, and OPENAI_API_BASE", transport.Err)
		if slow := net.Error(nil); errors.As(err, &slow) && slow.Timeout() {
			attempts = 2
		}
	}
	if r.failures >= attempts {
		return err
	}
	select {
	case <-time.After(pause + rand.N(firstPause/2)):
		return nil
	case <-ctx.Done():
		return err
	}
}
