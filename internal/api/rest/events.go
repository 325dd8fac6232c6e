package rest

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/encoding/httpbinding"
	"sandchain/internal/function"
	"sandchain/internal/service"
)

// postEvent starts a run. It replies with the event that ends the run if that comes within the time that the client
// prefers to wait, and otherwise with where to follow it.
func (h runs) postEvent(c *gin.Context) error {
	wait, err := preferredWait(c.Request.Header)
	if err != nil {
		return err
	}
	body, err := api.ReadBody(c, h.Limits.EventBytes(), service.TooLarge.Errorf(
		`the body is too large: "code" may have %d bytes and "message" %d; upload data as a workspace's file instead`, h.Limits.CodeBytes, h.Limits.MessageBytes))
	if err != nil {
		return err
	}
	e, err := parseEvent(c.Request.Header, body)
	if err != nil {
		return err
	}
	ctx := c.Request.Context()
	submitted, err := h.Runs.SubmitAndWait(ctx, auth.Caller(c), e.Submission, wait)
	if err != nil {
		return err
	}
	run := submitted.Run
	c.Header("Location", "/v1/runs/"+run.ID)
	if submitted.Replayed {
		c.Header("Idempotent-Replayed", "true")
	}
	if submitted.Result != nil {
		return h.writeEvent(c, run, *submitted.Result)
	}
	if err := h.Runs.Flush(ctx, run); err != nil {
		return err
	}
	return h.writeRun(c, http.StatusAccepted, run)
}

// writeEvent replies with a CloudEvent in binary mode.
func (h runs) writeEvent(c *gin.Context, run service.Run, e service.Event) error {
	header, err := httpbinding.Header(function.Envelope(run, e.Event))
	if err != nil {
		return err
	}
	return h.writeData(c, header, e)
}

// writeData replies with an event's data. If the first of it cannot be read, the reply is left free for the error.
func (h runs) writeData(c *gin.Context, header http.Header, e service.Event) error {
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.FormatInt(e.Size, 10))
	for name := range header {
		c.Header(name, header.Get(name))
	}
	err := h.Runs.WriteData(c.Request.Context(), c.Writer, e)
	if err != nil && !c.Writer.Written() {
		for name := range header {
			c.Header(name, "")
		}
	}
	return err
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
			return 0, service.Invalid.Errorf("the Prefer header's wait must be a number of seconds, as in `Prefer: wait=60`")
		}
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), nil
	}
	return 0, nil
}
