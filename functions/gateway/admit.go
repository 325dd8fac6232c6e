package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
)

func (g *Gateway) postEvent(c *gin.Context) error {
	wait, err := preferredWait(c.Request.Header)
	if err != nil {
		return err
	}
	body, err := readBody(c, g.Limits.maxEventBytes(), problemf(http.StatusRequestEntityTooLarge,
		`the body is too large: "code" may have %d bytes and "message" %d; upload data as a workspace's file instead`, g.Limits.CodeBytes, g.Limits.MessageBytes))
	if err != nil {
		return err
	}
	e, err := parseEvent(c.Request.Header, body)
	if err != nil {
		return err
	}
	ctx := c.Request.Context()
	admitted, err := g.admit(ctx, caller(c), e)
	if err != nil {
		return err
	}
	run := admitted.Run
	c.Header("Location", "/v1/runs/"+run.ID)
	if admitted.Replayed {
		c.Header("Idempotent-Replayed", "true")
	}
	if wait > 0 {
		waiting, stop := context.WithTimeout(ctx, wait)
		defer stop()
		if result, err := g.await(waiting, run); err == nil {
			if err := g.authenticate(c); err != nil {
				return err
			}
			return g.writeEvent(c, run, result)
		}
	}
	if err := g.Store.Runs.Flush(ctx, run); err != nil {
		return err
	}
	return g.writeRun(c, http.StatusAccepted, run)
}

// admit checks an event, starts its run unless it has one, and publishes it. See store.Admit for when the
// run is on disk.
func (g *Gateway) admit(ctx context.Context, key store.Key, e received) (store.Admission, error) {
	request, err := g.Limits.request(key, e)
	if err != nil {
		return store.Admission{}, err
	}
	if g.Draining.Err() != nil {
		return store.Admission{}, errClosing
	}
	refund, tooFast := g.spendRate(key.Tenant)
	if request.Refusal = cmp.Or(request.Refusal, tooFast); request.Refusal == nil {
		request.Refusal = g.checkStorage(ctx, key.Tenant)
	}
	admitted, err := g.Store.Runs.Admit(ctx, request)
	if err != nil || admitted.Replayed {
		refund()
	}
	switch {
	case errors.Is(err, store.ErrConflict):
		return admitted, problemf(http.StatusConflict, `an event with "source" %.100q and "id" %.100q was accepted before, with other data: give this one a new id`, e.Source(), e.ID())
	case errors.Is(err, store.ErrOverloaded):
		return admitted, problemf(http.StatusTooManyRequests, "%d runs are waiting or under way, which is the limit (SANDCHAIN_MAX_OPEN_RUNS): send the event again shortly", g.Limits.OpenRuns)
	case err != nil:
		return admitted, err
	}
	if g.Asked != nil && admitted.Run.IsChat() && !admitted.Replayed {
		g.Asked()
	}
	g.Runtime.Publish(context.WithoutCancel(ctx), admitted.Run, admitted.Ready)
	return admitted, nil
}

// await returns a run's terminal event once it has one. It gives up when ctx ends or the server stops.
func (g *Gateway) await(ctx context.Context, run store.Run) (store.EventHead, error) {
	ctx, stop := g.untilClosing(ctx)
	defer stop()
	watch := g.Store.Events.WatchStop(run.ID)
	defer watch.Close()
	for {
		// Any other error may pass before the wait is over.
		if result, err := g.Store.Events.ResultHead(ctx, run); err == nil {
			return result, nil
		}
		if err := watch.Wait(ctx); err != nil {
			return store.EventHead{}, err
		}
	}
}

// preferredWait reads the wait preference of RFC 7240.
func preferredWait(header http.Header) (time.Duration, error) {
	const longest = time.Hour
	for _, preference := range strings.FieldsFunc(strings.Join(header.Values("Prefer"), ","), func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(preference, "=")
		if !strings.EqualFold(strings.TrimSpace(name), "wait") {
			continue
		}
		seconds, err := strconv.ParseFloat(strings.Trim(value, ` "`), 64)
		if valid := err == nil && seconds >= 0; !valid {
			return 0, badRequest("the Prefer header's wait must be a number of seconds, as in `Prefer: wait=60`")
		}
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), nil
	}
	return 0, nil
}
