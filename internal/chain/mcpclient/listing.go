package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	listTimeout = 5 * time.Second
	listingTTL  = time.Minute
	failureTTL  = 10 * time.Second

	// These bound what one server adds to every prompt.
	maxTools            = 100
	maxListingBytes     = 256 << 10
	maxDescriptionBytes = 8 << 10

	separator   = "__"
	maxToolName = 64
	openSchema  = `{"type":"object","properties":{},"additionalProperties":true}`
)

// listing is what one server offers. It is never changed once made.
type listing struct {
	tools    []listedTool
	warnings []string
	// failure says why the server could not be listed, if it could not.
	failure string
}

type listedTool struct {
	Tool
	// remoteName is the server's own name for the tool.
	remoteName string
}

// listingCache holds a server's latest listing. Tenants share it, since a server is not told who asks.
type listingCache struct {
	mu       sync.Mutex
	latest   listing
	lastGood *listing
	expires  time.Time
	// fetched is closed when the latest fetch has ended.
	fetched  chan struct{}
	fetching bool
}

// refresh begins to fetch the listing if it has expired, and returns a channel that is closed when it is current.
// Callers share the fetch, so it takes none of their contexts.
func (r *remote) refresh() <-chan struct{} {
	cache := &r.cache
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.fetching || time.Now().Before(cache.expires) {
		return cache.fetched
	}
	cache.fetching, cache.fetched = true, make(chan struct{})
	go func() {
		list := r.fetch()
		cache.mu.Lock()
		defer cache.mu.Unlock()
		if list.failure == "" {
			cache.latest, cache.lastGood, cache.expires = list, &list, time.Now().Add(listingTTL)
		} else {
			cache.latest, cache.expires = r.fallback(list.failure), time.Now().Add(failureTTL)
		}
		cache.fetching = false
		close(cache.fetched)
	}()
	return cache.fetched
}

// listing returns the current listing, or the fallback if ctx ends first.
func (r *remote) listing(ctx context.Context) listing {
	select {
	case <-r.refresh():
	case <-ctx.Done():
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	if r.cache.fetching && ctx.Err() != nil {
		return r.fallback(fmt.Sprintf("the MCP server %s did not answer in time", r.Name))
	}
	return r.cache.latest
}

// fallback is the listing of a server that cannot be listed. The caller holds the cache's lock.
func (r *remote) fallback(failure string) listing {
	list, outcome := listing{failure: failure}, "Its tools are not offered."
	if good := r.cache.lastGood; good != nil {
		list.tools, list.warnings, outcome = good.tools, slices.Clone(good.warnings), "Its last list of tools is used."
	} else if !slices.Contains(r.Tools, wildcard) {
		outcome = "Its tools are offered without their schemas."
		for _, name := range slices.Compact(slices.Sorted(slices.Values(r.Tools))) {
			description := fmt.Sprintf("A tool of the server %s, which could not be asked for its description or parameters.", r.Name)
			list.tools = append(list.tools, listedTool{Tool{r.toolName(name), description, json.RawMessage(openSchema)}, name})
		}
	}
	list.warnings = append(list.warnings, fmt.Sprintf("Tools could not be listed: %s. %s", failure, outcome))
	return list
}

// fetch asks the server for its tools, and keeps those that its entry allows.
func (r *remote) fetch() (list listing) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	s := newSession(ctx, r)
	defer s.close()
	found, err := s.list(ctx)
	if err != nil {
		return listing{failure: s.explain(ctx, err)}
	}
	for _, name := range r.Tools {
		if _, ok := found[name]; !ok && name != wildcard {
			list.warnings = append(list.warnings, fmt.Sprintf("The MCP server %s has no tool %q. Correct `tools` in its entry.", r.Name, r.redactor.clean(name)))
		}
	}
	size, omitted := 0, 0
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !allowed(r.Tools, name) {
			continue
		}
		tool := r.describe(name, found[name])
		cost := len(tool.Description) + len(tool.Parameters)
		duplicate := slices.ContainsFunc(list.tools, func(t listedTool) bool { return t.Name == tool.Name })
		if duplicate || len(list.tools) == maxTools || size+cost > maxListingBytes {
			omitted++
			continue
		}
		list.tools, size = append(list.tools, listedTool{tool, name}), size+cost
	}
	if omitted > 0 {
		list.warnings = append(list.warnings, fmt.Sprintf("The MCP server %s may offer %d tools in %d KiB, so %d are left out. Name those that you need under `tools` in its entry.",
			r.Name, maxTools, maxListingBytes>>10, omitted))
	}
	return list
}

// describe makes a Tool of a server's definition. A schema that is missing, or is not JSON once its secrets are
// removed, is replaced by one that accepts any object.
func (r *remote) describe(name string, definition gjson.Result) Tool {
	schema := r.redactor.clean(definition.Get("inputSchema").Raw)
	if !strings.HasPrefix(schema, "{") || !json.Valid([]byte(schema)) {
		schema = openSchema
	}
	description := clip(r.redactor.clean(definition.Get("description").Str), maxDescriptionBytes)
	return Tool{r.toolName(name), strings.Clone(description), json.RawMessage(schema)}
}

var notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// toolName returns SERVER__TOOL. A name that has to be changed ends in a hash of the original, so it stays distinct,
// and does not depend on which other tools there are.
func (r *remote) toolName(name string) string {
	prefix := r.Name + separator
	fitted := prefix + notInToolName.ReplaceAllString(r.redactor.clean(name), "_")
	if fitted == prefix+name && len(fitted) <= maxToolName {
		return fitted
	}
	hash := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", hash[:5])
	return fitted[:min(len(fitted), maxToolName-len(suffix))] + suffix
}
