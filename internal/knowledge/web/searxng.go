package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sandchain/pkg/event"
)

// searXNG searches with the JSON API of a SearXNG instance, whose address the operator sets.
var searXNG = provider{
	name:        "SearXNG",
	statusHints: map[int]string{http.StatusForbidden: "add json to search.formats in its settings.yml"},
	request: func(ctx context.Context, cfg Config, query string) (*http.Request, error) {
		request, err := get(ctx, cfg.URL, url.Values{"q": {withoutBangs(query)}, "format": {"json"}})
		if err == nil {
			request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), "/search") + "/search"
		}
		return request, err
	},
	parse: func(body []byte) (results []event.Source, err error) {
		var reply struct {
			Results []struct{ Title, URL, Content string }
			// Each is an engine's name and a reason.
			Unresponsive [][]string `json:"unresponsive_engines"`
		}
		if json.Unmarshal(body, &reply) != nil || reply.Results == nil {
			return nil, errNotResults
		}
		if len(reply.Results) == 0 && len(reply.Unresponsive) > 0 {
			return nil, fmt.Errorf("got no answer from its engines %s: try later", clip(fmt.Sprint(reply.Unresponsive), maxTitleRunes))
		}
		for _, r := range reply.Results {
			results = append(results, event.Source{Title: r.Title, URL: r.URL, Text: r.Content})
		}
		return results, nil
	},
}
