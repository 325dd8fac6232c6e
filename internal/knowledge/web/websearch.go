// Package web searches the web with DuckDuckGo, SearXNG or Brave. Make an Engine with New, and call Search. A search
// that failed or was blocked is an error, never an empty result.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sandchain/pkg/event"
)

// Off is the Provider that turns web search off.
const Off = "off"

const (
	maxResults    = 5
	maxQueryRunes = 400
	maxQueryWords = 50
	maxReplyBytes = 4 << 20
	maxTitleRunes = 200
	maxTextRunes  = 800
	maxURLBytes   = 2000
	timeout       = 15 * time.Second
)

// Config chooses a provider. URL replaces the provider's own address.
type Config struct{ Provider, URL, Key string }

// provider is one engine's protocol.
type provider struct {
	name, address string
	request       func(ctx context.Context, cfg Config, query string) (*http.Request, error)
	// parse reads a reply with status 200.
	parse func(body []byte) ([]event.Source, error)
	// statusHints holds the message for each HTTP status that has a special meaning for this engine.
	statusHints map[int]string
}

var providers = map[string]provider{"duckduckgo": duckDuckGo, "searxng": searXNG, "brave": brave}

// Providers lists the values that Config.Provider can have.
var Providers = []string{"duckduckgo", "searxng", "brave", Off}

// Engine is a client of one search provider. It may be used from many goroutines.
type Engine struct {
	provider
	cfg  Config
	http *http.Client
}

// New returns nil if web search is off. It makes no connection.
func New(cfg Config) (*Engine, error) {
	p, ok := providers[cfg.Provider]
	switch cfg.URL = cmp.Or(cfg.URL, p.address); {
	case !ok:
		return nil, nil
	case cfg.URL == "":
		return nil, fmt.Errorf("SANDCHAIN_WEB_SEARCH=%s needs the instance's address in SANDCHAIN_WEB_SEARCH_URL", cfg.Provider)
	case cfg.Provider == "brave" && cfg.Key == "":
		return nil, errors.New("SANDCHAIN_WEB_SEARCH=brave needs a key in SANDCHAIN_WEB_SEARCH_KEY")
	}
	// A redirect is not followed: it would take the key, and the query, somewhere that nobody chose.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Engine{p, cfg, &http.Client{Timeout: timeout, CheckRedirect: noRedirects}}, nil
}

// Search returns the best pages, each with the engine's excerpt. It does not open them.
func (e *Engine) Search(ctx context.Context, query string) ([]event.Source, error) {
	words := strings.Fields(query)
	results, err := e.fetch(ctx, clip(strings.Join(words[:min(len(words), maxQueryWords)], " "), maxQueryRunes))
	if err != nil {
		return nil, fmt.Errorf("%s %w", e.name, err)
	}
	var pages []event.Source
	for _, r := range results {
		u, err := url.Parse(r.URL)
		if err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && len(r.URL) <= maxURLBytes && len(pages) < maxResults {
			pages = append(pages, event.Source{Title: cmp.Or(clip(r.Title, maxTitleRunes), u.Host), URL: u.String(), Text: clip(r.Text, maxTextRunes)})
		}
	}
	return pages, nil
}

// fetch sends the query and parses the reply. Its error is worded to follow the engine's name, as in "Brave Search
// answered HTTP 429".
func (e *Engine) fetch(ctx context.Context, query string) ([]event.Source, error) {
	request, err := e.request(ctx, e.cfg, query)
	if err != nil {
		return nil, errors.New("has an address that is not valid: check SANDCHAIN_WEB_SEARCH_URL")
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Sandchain)")
	reply, err := e.http.Do(request)
	if err != nil {
		// The wrapper is dropped because it quotes the URL, which may hold a password.
		return nil, fmt.Errorf("cannot be reached (%w): check the network, or set SANDCHAIN_WEB_SEARCH=off", errors.Unwrap(err))
	}
	defer reply.Body.Close()
	switch status := reply.StatusCode; {
	case e.statusHints[status] != "":
		return nil, fmt.Errorf("answered HTTP %d: %s", status, e.statusHints[status])
	case status == http.StatusTooManyRequests:
		return nil, errors.New("answered HTTP 429: it is limiting requests, so try later")
	case status != http.StatusOK:
		return nil, fmt.Errorf("answered HTTP %d: try later, or check SANDCHAIN_WEB_SEARCH_URL", status)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("broke off its reply: %w", err)
	}
	return e.parse(body)
}

var errNotResults = errors.New("sent a page that is not a list of results: it, or a proxy, may be blocking the search")

func get(ctx context.Context, address string, parameters url.Values) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+parameters.Encode(), "&")
	request.Header.Set("Accept", "application/json")
	return request, nil
}

func clip(text string, limit int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	return string(line[:min(len(line), limit)])
}
