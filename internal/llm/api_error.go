package llm

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
)

// APIError is an error response from a provider, whichever of their formats it came in.
type APIError struct {
	status int
	// message may quote the request, and so a user's text or the key. It is never logged.
	message, param, code string
	retryAfter           time.Duration
	// filtered is set if a content filter rejected the prompt.
	filtered bool
	// quotaSpent is set if the limit that was reached is of credit, or by the day.
	quotaSpent bool
}

// readAPIError is middleware that reads errors ahead of the library, which knows only OpenAI's format and reads
// without a bound.
func readAPIError(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err != nil || res.StatusCode < http.StatusBadRequest {
		return res, err
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10))
	_ = res.Body.Close()
	e := parseAPIError(res.StatusCode, string(body))
	e.retryAfter = cmp.Or(retryAfter(res.Header, time.Now()), e.retryAfter)
	return nil, e
}

var dailyQuota = regexp.MustCompile(`PerDay|free-models-per-day`)

func parseAPIError(status int, body string) *APIError {
	e := &APIError{status: status}
	body = quotedImage.ReplaceAllLiteralString(body, ";base64,…")
	if !gjson.Valid(body) {
		if text := strings.TrimSpace(body); !strings.HasPrefix(text, "<") {
			e.message = text
		}
		return e
	}
	doc := gjson.Parse(body)
	if doc.IsArray() { // Gemini
		doc = doc.Get("0")
	}
	if doc.Get("error").IsObject() {
		doc = doc.Get("error")
	}
	e.message = cmp.Or(doc.Get("message").String(), doc.Get("error").String(), doc.Get("detail").String())
	e.param, e.code = doc.Get("param").String(), doc.Get("code").String()
	e.filtered = e.code == "content_filter" || doc.Get("metadata.flagged_input").Exists()
	e.quotaSpent = e.code == "insufficient_quota" || dailyQuota.MatchString(e.message+doc.Get("details.#.violations").Raw)
	// Gemini gives the time to wait here, and sends no Retry-After header.
	e.retryAfter, _ = time.ParseDuration(doc.Get("details.#.retryDelay|0").String())

	// OpenRouter says only "Provider returned error", and attaches the response that it got.
	if raw := doc.Get("metadata.raw").String(); raw != "" {
		cause := parseAPIError(status, raw)
		e.message += ": " + cmp.Or(cause.message, raw)
		e.param, e.filtered = cmp.Or(e.param, cause.param), e.filtered || cause.filtered
	}
	return e
}

// embeddedAPIError returns the error in a body or a chunk that came with status 200, or nil.
func embeddedAPIError(data []byte) error {
	if gjson.GetBytes(data, "error").String() == "" {
		return nil
	}
	e := parseAPIError(http.StatusBadGateway, string(data))
	if status, _ := strconv.Atoi(e.code); status >= 400 && status < 600 {
		e.status = status
	}
	return e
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

func (e *APIError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)))
	if e.status == http.StatusUnauthorized {
		// The provider's own words are left out: they often quote part of the key.
		return "it refused the key (" + text + "): check OPENAI_API_KEY"
	}
	if e.message != "" {
		text += ": " + strings.TrimRight(e.message, ".")
	}
	switch {
	case e.filtered:
		text += ". The provider's content filter rejected the prompt: reword the question, or start a new conversation"
	case e.status == http.StatusTooManyRequests && e.quotaSpent:
		text += ". The quota is used up: raise it with the provider, or wait until it is renewed"
	case e.status == http.StatusTooManyRequests:
		text += ". Try again later, or raise the rate limit with the provider"
	case e.status == http.StatusForbidden:
		text += ". Check that OPENAI_API_KEY may use this model"
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		text += ". Check SANDCHAIN_MODEL, and OPENAI_API_BASE, which usually ends in /v1"
	}
	return text
}

// retryable reports whether the same request may succeed soon.
func (e *APIError) retryable() bool {
	switch e.status {
	case http.StatusTooManyRequests:
		return !e.quotaSpent
	case http.StatusPaymentRequired:
		// OpenRouter names a wait when the credit is only reserved, by requests that are under way.
		return e.retryAfter > 0
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	}
	return e.status >= 500 && e.status != http.StatusNotImplemented
}
