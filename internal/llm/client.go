// Package llm talks to any OpenAI-compatible chat endpoint, and absorbs the ways in which they differ and fail.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"sandchain/pkg/event"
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
	// RoleModels overrides Model for the roles that it names.
	RoleModels map[string]string
	// ContextTokens is the most that a prompt and its reply may hold together.
	ContextTokens int
	// Timeout bounds one call, with its retries.
	Timeout time.Duration
	// Resolve, if set, is asked before each call, in place of BaseURL and APIKey.
	Resolve func(ctx context.Context) (baseURL, apiKey, model string, err error)
	// Proxy is as in http.Transport.
	Proxy func(*http.Request) (*url.URL, error)
}

// Client makes chat calls. Any number run at once, none outlasts the timeout, and no error holds the key.
// It reads nothing from the environment.
type Client struct {
	cfg  Config
	http *http.Client

	mu     sync.Mutex
	listed map[string]listing  // by base URL
	learnt map[[2]string]habit // by base URL and model
}

// New returns a client. It makes no connection until the first call.
func New(cfg Config) *Client {
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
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
		listed: map[string]listing{},
		learnt: map[[2]string]habit{},
	}
}

// Chat returns the model's reply. If ctx ends, the error is ctx's own; any other is a sentence for the user.
// The reply's Tokens are set even beside an error.
func (c *Client) Chat(ctx context.Context, req Request) (Reply, error) {
	bounded, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()

	var reply Reply
	at, err := c.endpoint(bounded, req.Role)
	if err == nil {
		reply, err = c.converse(bounded, at, req)
	}
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("no whole reply came within %s", c.cfg.Timeout)
	}
	return reply, at.blame(err)
}

// converse repeats the request, changed or after a pause, until it is answered or cannot be.
func (c *Client) converse(ctx context.Context, at endpoint, req Request) (Reply, error) {
	var (
		spent   event.Tokens
		retries retrier
		habit   = c.habit(at)
	)
	for {
		got := &collector{req: req}
		sent := habit.shape(req)
		err := c.send(ctx, at, habit.params(at.model, sent), habit.allows(stream), got)
		if err == nil {
			reply := got.reply(sent)
			spent = spent.Plus(reply.Tokens)
			reply.Model, reply.Tokens = at.model, spent
			empty := reply.Text == "" && len(reply.Calls) == 0
			switch {
			case reply.Truncated && (empty || got.reasoned) && !habit.reasons:
				habit.reasons = true
			case got.finish == "content_filter":
				return Reply{Tokens: spent}, errors.New("the provider's content filter withheld the reply")
			case empty:
				err = ErrEmpty
			default:
				c.remember(at, habit)
				return reply, nil
			}
		}
		if err != nil && !habit.adapt(err, sent) {
			if err := retries.wait(ctx, err); err != nil {
				return Reply{Tokens: spent}, err
			}
		}
		if got.shown > 0 && req.OnRestart != nil {
			req.OnRestart()
		}
	}
}

func (c *Client) habit(at endpoint) habit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h, ok := c.learnt[[2]string{at.base, at.model}]; ok {
		return h
	}
	return habit{window: cmp.Or(c.cfg.ContextTokens, at.window, DefaultContextTokens)}
}

// remember keeps only what led to an answer, so a misread error teaches nothing.
func (c *Client) remember(at endpoint, h habit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]string{at.base, at.model}
	if old, ok := c.learnt[key]; ok {
		h = habit{refused: h.refused | old.refused, window: min(h.window, old.window), reasons: h.reasons || old.reasons}
	}
	c.learnt[key] = h
}
