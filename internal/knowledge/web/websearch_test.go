package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

const query = `tides & "moons" #1`

// search asks a local server that holds the request to the provider's protocol, and then gives a set reply.
func search(t *testing.T, provider string, status int, reply string) ([]event.Source, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		valid := map[string]bool{
			"duckduckgo": r.Method == http.MethodPost,
			"searxng":    r.URL.Path == "/search" && r.FormValue("format") == "json",
			"brave":      r.Header.Get("X-Subscription-Token") == "secret",
		}[provider]
		if !valid || r.FormValue("q") != query || provider != "brave" && strings.Contains(fmt.Sprint(r), "secret") {
			t.Errorf("the request was %+v", r)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	defer server.Close()
	engine, err := New(Config{provider, server.URL, "secret"})
	if err != nil {
		t.Fatal(err)
	}
	return engine.Search(t.Context(), "\n"+query)
}

func TestResults(t *testing.T) {
	want := []event.Source{{Title: "Tides & moons", URL: "https://example.org/a?b=1", Text: "Two a day."}}
	for provider, reply := range map[string]string{
		"duckduckgo": `<div class="result result--ad"><a class="result__a" href="https://example.org/ad">Buy</a></div>
			<div class="result web-result"><a class="result__a" href="javascript:void(0)">Script</a></div>
			<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fexample.org%2Fa%3Fb%3D1&amp;rut=0">Tides
			&amp; moons</a></h2><a class="result__snippet"><b>Two</b> a day.</a></div>`,
		"searxng": `{"results": [{"title": "Tides & moons", "url": "https://example.org/a?b=1", "content": "Two a day."}], "unresponsive_engines": [["one", "timeout"]]}`,
		"brave":   `{"type": "search", "web": {"results": [{"title": "Tides &amp; moons", "url": "https://example.org/a?b=1", "description": "<strong>Two</strong> a day."}]}}`,
	} {
		if got, err := search(t, provider, http.StatusOK, reply); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %+v, %v", provider, got, err)
		}
	}
}

func TestAFailureIsNotAnEmptyResult(t *testing.T) {
	for _, c := range []struct {
		provider    string
		status      int
		reply, want string
	}{
		{"duckduckgo", 200, `<div class="result result--no-result"><div class="no-results">No results.</div></div>`, ""},
		{"duckduckgo", 200, `<div class="anomaly-modal__title">Pick the ducks</div>`, "CAPTCHA"},
		{"duckduckgo", 202, ``, "blocked"},
		{"duckduckgo", 200, `<h1>Sign in to this network</h1>`, "not a list of results"},
		{"duckduckgo", 500, ``, "HTTP 500"},
		{"searxng", 200, `{"results": [], "unresponsive_engines": []}`, ""},
		{"searxng", 200, `{"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}`, "CAPTCHA"},
		{"searxng", 200, `{}`, "not a list of results"},
		{"searxng", 403, ``, "search.formats"},
		{"searxng", 429, ``, "limiting"},
		{"brave", 200, `{"type": "search"}`, ""},
		{"brave", 200, `{"type": "ErrorResponse"}`, "not a list of results"},
		{"brave", 200, `{"type": "search", "web": {"resu`, "not a list of results"},
		{"brave", 422, `{"type": "ErrorResponse"}`, "SANDCHAIN_WEB_SEARCH_KEY"},
		{"brave", 302, ``, "HTTP 302"},
	} {
		got, err := search(t, c.provider, c.status, c.reply)
		if len(got) > 0 || (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gave %v, %v", c, got, err)
		}
	}
	engine, _ := New(Config{Provider: "searxng", URL: "http://me:password@127.0.0.1:1"})
	if _, err := engine.Search(t.Context(), query); err == nil || !strings.Contains(err.Error(), "cannot be reached") || strings.Contains(err.Error(), "password") {
		t.Errorf("got %v", err)
	}
}

func TestSettings(t *testing.T) {
	for provider, want := range map[string]string{Off: "<nil>", "searxng": "SANDCHAIN_WEB_SEARCH_URL", "brave": "SANDCHAIN_WEB_SEARCH_KEY"} {
		if engine, err := New(Config{Provider: provider}); engine != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, %v", provider, engine, err)
		}
	}
}
