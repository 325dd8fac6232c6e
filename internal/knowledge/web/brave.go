package web

import (
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"strings"

	"sandchain/pkg/event"
)

const badKey = "it refused the request, so check SANDCHAIN_WEB_SEARCH_KEY"

var highlights = strings.NewReplacer("<strong>", "", "</strong>", "")

// brave searches with the Brave Search API, which needs a key.
var brave = provider{
	name: "Brave Search", address: "https://api.search.brave.com/res/v1/web/search",
	statusHints: map[int]string{http.StatusUnauthorized: badKey, http.StatusForbidden: badKey, http.StatusUnprocessableEntity: badKey},
	request: func(ctx context.Context, cfg Config, query string) (*http.Request, error) {
		request, err := get(ctx, cfg.URL, url.Values{"q": {query}})
		if err == nil {
			request.Header.Set("X-Subscription-Token", cfg.Key)
		}
		return request, err
	},
	parse: func(body []byte) (results []event.Source, err error) {
		var reply struct {
			Type string
			// Web is absent when nothing was found.
			Web struct {
				Results []struct{ Title, URL, Description string }
			}
		}
		if json.Unmarshal(body, &reply) != nil || reply.Type != "search" && reply.Web.Results == nil {
			return nil, errNotResults
		}
		plain := func(text string) string { return html.UnescapeString(highlights.Replace(text)) }
		for _, r := range reply.Web.Results {
			results = append(results, event.Source{Title: plain(r.Title), URL: r.URL, Text: plain(r.Description)})
		}
		return results, nil
	},
}
