package page

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"sandchain/test/servertest"
)

// newTab opens another tab of the same browser, in front.
func (b *tab) newTab(url string) *tab {
	b.t.Helper()
	other := &tab{t: b.t, downloads: b.downloads}
	other.ctx, _ = chromedp.NewContext(b.ctx)
	other.do(chromedp.EmulateViewport(1280, 920), chromedp.Navigate(url))
	return other
}

func (b *tab) bringToFront() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, cdppage.BringToFront, struct{}{})
	b.check(err)
}

// reload waits until the new page shows the conversation.
func (b *tab) reload() {
	b.t.Helper()
	b.do(chromedp.Reload())
	b.count("#message", 1)
}

// doubleClick clicks twice at the middle of an element. It calls between after the first click, to let the page react.
func (b *tab) doubleClick(selector string, between func()) {
	b.t.Helper()
	b.count(selector, 1)
	at := eval[[]float64](b, visible(selector)+`.flatMap((e) => { const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })`)
	click := func(count int64) {
		for _, kind := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
			_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: at[0], Y: at[1], Button: "left", ClickCount: count})
			b.check(err)
		}
	}
	click(1)
	between()
	click(2)
}

func (b *tab) pressEscape() {
	b.t.Helper()
	for _, kind := range []input.DispatchKeyEventType{"rawKeyDown", "keyUp"} {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: "Escape", Code: "Escape", WindowsVirtualKeyCode: 27})
		b.check(err)
	}
}

// holds waits until a visible field has a value.
func (b *tab) holds(selector, value string) {
	b.t.Helper()
	b.until(visible(selector) + js(".some((e) => e.value === %s)", value))
}

func (b *tab) focusIsOn(selector string) {
	b.t.Helper()
	b.until(js("document.activeElement.matches(%s)", selector))
}

// conversation returns the id in the page's address.
func (b *tab) conversation() string {
	b.t.Helper()
	b.until(`location.hash.startsWith("#c=")`)
	return strings.TrimPrefix(eval[string](b, "location.hash"), "#c=")
}

// expandNewest opens the first row of the history.
func (b *tab) expandNewest() {
	b.t.Helper()
	b.until(`(document.querySelector(".opener").click(), true)`)
	b.count(".detail .execution", 1)
}

// intercept returns the URL of a proxy to a server. It forwards each request that handle does not report as answered.
func intercept(t *testing.T, s *servertest.Server, handle func(http.ResponseWriter, *http.Request) bool) string {
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// createConversation makes one whose title is its id.
func createConversation(t *testing.T, s *servertest.Server, id string) {
	t.Helper()
	if reply := s.Do(http.MethodPut, "/v1/conversations/"+id, js(`{"title": %s}`, id)); reply.Status != http.StatusOK {
		t.Fatal(reply.Body)
	}
}
