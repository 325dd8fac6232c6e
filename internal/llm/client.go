// Package llm talks to any OpenAI-compatible endpoint, and handles the ways in which providers differ and fail. Make
// one Client with New, share it, and call Chat or Embed.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"
)

// The values of the settings that a Config leaves out.
const (
	DefaultModel         = "gpt-5.4-mini"
	DefaultContextTokens = 32768
	DefaultTimeout       = 4 * time.Minute
)

const connectTimeout = 3 * time.Second

// ErrEmpty means that the endpoint works, but the model said nothing, even when asked again.
var ErrEmpty = errors.New("the reply was empty")

// Config says which models to use. Its zero value is valid: every call then says how to set one.
type Config struct {
	BaseURL, APIKey, Model string
	// RoleModels overrides Model for the roles (agents, such as planner or critic) that it names.
	RoleModels map[string]string
	// ContextTokens is the most that a prompt and its reply may hold together.
	ContextTokens int
	// Timeout bounds one call, with its retries.
	Timeout time.Duration
	// Resolve, if set, is asked before each call, in place of BaseURL and APIKey.
	Resolve func(ctx context.Context) (baseURL, apiKey, model string, err error)
	// Proxy is as in http.Transport.
	Proxy func(*http.Request) (*url.URL, error)
	// Logger, if set, is told of each change that is made to suit a provider.
	Logger *slog.Logger
}

// Client makes chat calls. Any number run at once, none outlasts the timeout, and no error holds the key.
// It reads nothing from the environment.
type Client struct {
	cfg  Config
	http *http.Client

	now   func() time.Time
	sleep func(context.Context, time.Duration) error

	// learned holds the restrictions that providers have stated in their errors.
	learned       cache[modelKey, capabilities]
	listed        cache[string, []listedModel] // by base URL
	notOllama     cache[string, struct{}]      // by base URL
	loggedContext cache[modelKey, int]
}

// modelKey identifies a model as one tenant uses it.
type modelKey struct{ tenant, base, model string }

// New returns a client. It makes no connection until the first call.
func New(cfg Config) *Client {
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return &Client{
		cfg: cfg,
		http: &http.Client{Transport: &http.Transport{
			Proxy:               cfg.Proxy,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: 2 * connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     time.Minute,
		}},
		now:   time.Now,
		sleep: sleep,
	}
}

// ModelInfo is what the client assumes about a model.
type ModelInfo struct {
	// ContextTokens is the most that a prompt and its reply may hold together.
	ContextTokens int
	// Tools is false once the provider has said that it has no tool calling.
	Tools bool
}

// Describe returns what a tenant's next call for a role would assume. It asks the provider only what that call would
// ask first, and gives the defaults if the provider cannot be reached.
func (c *Client) Describe(ctx context.Context, tenant, role string) ModelInfo {
	ctx, cancel := context.WithTimeout(ctx, min(listTimeout, c.cfg.Timeout))
	defer cancel()
	at, err := c.endpoint(ctx, role)
	if err != nil {
		return ModelInfo{ContextTokens: cmp.Or(c.cfg.ContextTokens, DefaultContextTokens), Tools: true}
	}
	caps := c.newCall(ctx, at, Request{Tenant: tenant, Role: role}).caps
	return ModelInfo{ContextTokens: caps.contextTokens, Tools: caps.supports(tools)}
}

// Chat returns the model's reply. If ctx ends, the error is ctx's own; any other is a sentence for the user.
// The reply's Tokens are set even beside an error.
func (c *Client) Chat(ctx context.Context, req Request) (Reply, error) {
	bounded, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()

	var reply Reply
	at, err := c.endpoint(bounded, req.Role)
	if err == nil {
		reply, err = c.newCall(bounded, at, req).run(bounded)
	}
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("no whole reply came within %s", c.cfg.Timeout)
	}
	return reply, at.wrapError(err)
}
