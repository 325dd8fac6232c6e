package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestMarkupStaysText(t *testing.T) {
	var loads atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { loads.Add(1) }))
	defer elsewhere.Close()
	const script = "<script>localStorage.ran = 1</script>"
	picture := `<img src="` + elsewhere.URL + `" onerror="localStorage.ran = 1">`
	code := fmt.Sprintf(`script, picture = %q, %q
print(script)
display({"text/html": "<table><tr><td>a cell" + script + picture, "text/markdown": "![a name](%s)"}, raw=True)
open("page.html", "w").write(script)
open("drawing.svg", "w").write('<svg xmlns="http://www.w3.org/2000/svg" width="200" height="20">' + script + "</svg>")
open("<b onclick=x>.txt", "w").write("x")`, script, picture, elsewhere.URL)
	prose := "Inline " + script + picture + " ![remote][r] [link](javascript:localStorage.ran=1)\n\n[r]: " + elsewhere.URL +
		"\n\n## A heading\n\n| Item | Price |\n|---|--:|\n| Tea | 3.50 |\n| Coffee | 12.00 |\n\n- one `thing`\n- another\n\n```sql\nSELECT 1 -- a comment\n```"
	s, _ := servertest.StartWithModel(t, saying(code, prose))
	b := open(t, s.URL)
	b.drag(`<img src=x> 100% #1?.csv`, "a\n1\n")()
	b.see("#attachments", "4 B")
	b.ask(script + picture)
	b.settled(1)
	for _, place := range []string{".output", ".code", ".answer", "#title", "#conversations"} {
		b.see(place, script)
	}
	b.see(".asked", "<img src=x> 100% #1?.csv")
	b.see(".made .chip", "<b onclick=x>.txt")
	b.see(".displays td", "a cell")
	b.see(".displays a", "a name")
	b.see(".answer td", "Coffee")
	b.seePicture(".plot")
	b.look("markup")
	if active := eval[int](b, `document.querySelectorAll("body script, #thread img:not(.plot), [onclick], [onerror], a[href^=javascript]").length`); active != 0 {
		t.Errorf("%d elements could act", active)
	}
	if saved := b.download("page.html", "page.html"); saved != script {
		t.Errorf("page.html holds %q", saved)
	}
	// Opened at its own address, it is saved too.
	eval[string](b, `location.href = document.querySelector(".plot").src`)
	b.download("drawing.svg", "drawing.svg")
	if ran := eval[bool](b, `"ran" in localStorage`); ran || loads.Load() != 0 {
		t.Errorf("a script ran: %v; requests to another server: %d", ran, loads.Load())
	}
	policy := s.Do(http.MethodGet, "/", "").Header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestSigningInAndOut(t *testing.T) {
	s := servertest.Start(t)
	first, second := s.Tenant("research"), s.Tenant("finance")
	b := open(t, s.URL)
	b.enter("#key", "sc_wröng ключ")
	b.see("#sign-in-error", "unknown or revoked")
	b.look("sign-in")
	b.enter("#key", " "+first.Key+" ")
	b.see("#tenant", "research")
	b.run("'a secret'")
	b.settled(1)
	address := eval[string](b, "location.href")
	b.press("Switch between light and dark")
	b.do(chromedp.Reload())
	b.see(".output", "a secret")
	b.until(`getComputedStyle(document.body).backgroundColor === "rgb(28, 27, 26)"`)

	eval[string](b, js("location.hash = %s", "key="+second.Key))
	b.see("#tenant", "finance")
	b.until(`location.hash === ""`)
	eval[string](b, js("location.href = %s", address))
	b.see("#unavailable", "another tenant")
	b.count("#conversations li, .turn", 0)
	b.press("Start a new conversation")

	s.Run("keys", "revoke", second.Key)
	b.enter("#message", "Am I still in?")
	b.see("#sign-in-error", "revoked")
	b.enter("#key", s.Tenant("finance").Key)
	b.until(`message.checkVisibility() && message.value === "Am I still in?"`)
	b.press("Sign out")
	b.count("#key", 1)
	b.until(`localStorage.getItem("key") === null`)
}

func TestAPageOnAnotherOriginAsksStreamsAndShowsAPlot(t *testing.T) {
	snippet := servertest.Snippets(t, "clients.md", "js")[0]
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<!doctype html><body><script>%s</script>", snippet)
	})
	allowed, other := httptest.NewServer(page), httptest.NewServer(page)
	defer allowed.Close()
	defer other.Close()
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\nprint(6 * 7)"}.Model(), "SANDCHAIN_ALLOWED_ORIGINS="+allowed.URL)
	ask := js(`ask(%s, %s, "Plot the squares.", document.body).then(() => "asked", (error) => error.name)`, s.URL, s.Tenant("research").Key)

	b := open(t, other.URL)
	if outcome := eval[string](b, ask); outcome != "TypeError" {
		t.Errorf("from an origin that is not allowed: %s", outcome)
	}
	b.do(chromedp.Navigate(allowed.URL))
	if outcome := eval[string](b, ask); outcome != "asked" {
		t.Fatal(outcome)
	}
	b.see("pre", "The result is 42.")
	b.seePicture("img")
}
