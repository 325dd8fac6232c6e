package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"sandchain/pkg/event"
)

const blocked = "it blocked the search as a robot's. Try later, or set SANDCHAIN_WEB_SEARCH to searxng or brave"

// duckDuckGo searches by parsing DuckDuckGo's page for browsers without JavaScript, since it has no search API.
var duckDuckGo = provider{
	name: "DuckDuckGo", address: "https://html.duckduckgo.com/html/",
	statusHints: map[int]string{http.StatusAccepted: blocked, http.StatusForbidden: blocked, http.StatusTeapot: blocked},
	request: func(ctx context.Context, cfg Config, query string) (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, cfg.URL, strings.NewReader(url.Values{"q": {withoutBangs(query)}}.Encode()))
		if err == nil {
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		return request, err
	},
	parse: func(body []byte) (results []event.Source, err error) {
		page, err := goquery.NewDocumentFromReader(bytes.NewReader(body))
		if err != nil {
			return nil, errNotResults
		}
		if page.Find(`[class*="anomaly-modal"], #challenge-form`).Length() > 0 {
			return nil, errors.New("sent a CAPTCHA: " + blocked)
		}
		for _, result := range page.Find(".result").Not(".result--ad, .result--no-result").EachIter() {
			if link := result.Find("a.result__a").First(); link.Length() > 0 {
				results = append(results, event.Source{Title: link.Text(), URL: unwrap(link.AttrOr("href", "")), Text: result.Find(".result__snippet").Text()})
			}
		}
		if len(results) == 0 && page.Find(".no-results, .result--no-result").Length() == 0 {
			return nil, errNotResults
		}
		return results, nil
	},
}

// unwrap returns the page that one of DuckDuckGo's own redirects leads to.
func unwrap(link string) string {
	if u, err := url.Parse(link); err == nil && u.Path == "/l/" && u.Query().Has("uddg") {
		return u.Query().Get("uddg")
	}
	return link
}

// withoutBangs keeps a word such as !g from being taken as a command to search somewhere else.
func withoutBangs(query string) string {
	words := strings.Fields(query)
	for i := range words {
		words[i] = strings.TrimLeft(words[i], `!\:`)
	}
	return strings.Join(words, " ")
}
