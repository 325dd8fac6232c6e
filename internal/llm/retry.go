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

const (
	firstBackoff = 200 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// Rate limits are by the minute. The backoff between this many attempts adds up to more than two.
	rateLimitAttempts = 12
)

// retrier decides whether and when one call is tried again.
type retrier struct {
	sleep func(context.Context, time.Duration) error
	// Rate limits are counted apart, so that waiting one out leaves the call its attempts for other failures.
	failures, rateLimits int
}

// wait returns nil when it is time for another attempt, or else the error to give up with.
func (r *retrier) wait(ctx context.Context, err error) error {
	var (
		count, attempts = &r.failures, 3
		requested       time.Duration
		response        *APIError
		transport       *url.Error
	)
	switch {
	case errors.As(err, &response):
		if !response.retryable() {
			return err
		}
		if requested = response.retryAfter; requested > 0 || response.status == http.StatusTooManyRequests {
			count, attempts = &r.rateLimits, rateLimitAttempts
		}
	case errors.Is(err, ErrEmpty):
		attempts = 2
	case errors.As(err, &transport):
		// The wrapper is dropped because it quotes the URL, whose query may hold a secret.
		err = fmt.Errorf("it cannot be reached (%w): check that it is running, and OPENAI_API_BASE", transport.Err)
		if slow := net.Error(nil); errors.As(err, &slow) && slow.Timeout() {
			attempts = 2
		}
	}
	backoff := min(firstBackoff<<*count, maxBackoff)
	if *count++; *count >= attempts {
		return err
	}
	// The jitter keeps calls that were refused together from coming back together.
	pause := max(backoff, requested) + rand.N(backoff/4)
	if deadline, ok := ctx.Deadline(); ok && count == &r.rateLimits && pause > time.Until(deadline) {
		if requested > 0 {
			return fmt.Errorf("%w. It asks for a wait of %s, which is past the deadline", err, requested.Round(time.Second))
		}
		return err
	}
	if r.sleep(ctx, pause) != nil {
		return err
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
