package llm

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
)

// refusal is a provider's error, whichever of the many shapes it came in.
type refusal struct {
	status               int
	message, param, code string
	retryAfter           time.Duration
}

// catchRefusal reads errors ahead of the library, which knows only OpenAI's shape and reads without a bound.
func catchRefusal(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err != nil || res.StatusCode < http.StatusBadRequest {
		return res, err
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10))
	_ = res.Body.Close()
	r := parseRefusal(res.StatusCode, body)
	r.retryAfter = retryAfter(res.Header, time.Now())
	return nil, r
}

func parseRefusal(status int, body []byte) *refusal {
	r := &refusal{status: status}
	if !gjson.ValidBytes(body) {
		if text := strings.TrimSpace(string(body)); !strings.HasPrefix(text, "<") {
			r.message = text
		}
		return r
	}
	doc := gjson.ParseBytes(body)
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		r.message = cmp.Or(r.message, doc.Get(path).String())
	}
	r.param, r.code = doc.Get("error.param").String(), doc.Get("error.code").String()
	return r
}

// embeddedRefusal returns the error in a body or a chunk that came with status 200, or nil.
func embeddedRefusal(data []byte) error {
	if gjson.GetBytes(data, "error").String() == "" {
		return nil
	}
	r := parseRefusal(http.StatusBadGateway, data)
	if status, _ := strconv.Atoi(r.code); status >= 400 && status < 600 {
		r.status = status
	}
	return r
}

func retryAfter(h http.Header, now time.Time) time.Duration {
	if d, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil {
		return d
	}
	if d, err := time.ParseDuration(h.Get("Retry-After") + "s"); err == nil {
		return d
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return at.Sub(now)
	}
	return 0
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status)))
	if r.status == http.StatusUnauthorized {
		// The provider's own words are left out: they often quote part of the key.
		return "it refused the key (" + text + "): check OPENAI_API_KEY"
	}
	if r.message != "" {
		text += ": " + strings.TrimRight(r.message, ".")
	}
	switch r.status {
	case http.StatusForbidden:
		text += ". Check that OPENAI_API_KEY may use this model"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		text += ". Check SANDCHAIN_MODEL, and OPENAI_API_BASE, which usually ends in /v1"
	}
	return text
}

// passing reports whether the same request may succeed later.
func (r *refusal) passing() bool {
	switch r.status {
	case http.StatusTooManyRequests:
		return r.code != "insufficient_quota"
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	}
	return r.status >= 500 && r.status != http.StatusNotImplemented
}
