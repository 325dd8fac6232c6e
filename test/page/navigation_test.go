package page

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"sandchain/test/servertest"
)

func TestAConversationThatFailsToLoadSaysSo(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Exec("c", "6 * 7")
	var failing atomic.Value
	front := intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != failing.Load() {
			return false
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	b := open(t, front+"/#c=c")
	b.see(".output", "42")
	for _, path := range []string{"/v1/conversations/c", "/v1/executions"} {
		failing.Store(path)
		b.reload()
		b.see("#unavailable", "could not be loaded")
		b.write("#message", "Still here?")
		b.count("#welcome, #send:enabled", 0)
		b.look("not-loaded")
		failing.Store("")
		b.press("Try again")
		b.see(".output", "42")
		b.holds("#message", "Still here?")
	}
}

func TestAConversationDeletedElsewhereIsNotMadeAgain(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	for _, c := range []struct {
		id  string
		use func()
	}{
		{"question", func() { b.enter("#message", "Hello?") }},
		{"file", func() { b.drag("sales.csv", sales)() }},
		{"code", func() { b.run("6 * 7") }},
	} {
		createConversation(t, s, c.id)
		eval[string](b, js("location.hash = %s", "c="+c.id))
		b.see("#title", c.id)
		b.count("#welcome", 1)
		s.Do(http.MethodDelete, "/v1/conversations/"+c.id, "")
		c.use()
		b.see("#unavailable", "was deleted")
		for _, path := range []string{"/v1/conversations/" + c.id, "/v1/workspaces/" + c.id + "/files"} {
			if reply := s.Do(http.MethodGet, path, ""); reply.Status != http.StatusNotFound {
				t.Errorf("%s was made again: %s", path, reply.Body)
			}
		}
	}
	b.look("deleted")
	b.press("Start a new conversation")
	b.press("Run")
	b.see(".output", "42")

	other := b.newTab(s.URL)
	other.press("Delete 6 * 7")
	other.press("Delete")
	other.count("#conversations li", 0)
	b.bringToFront()
	b.see("#unavailable", "was deleted")
	b.count("#conversations li, .turn", 0)
}

func TestBackWorksAfterADeletion(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "kept")
	createConversation(t, s, "doomed")
	b := open(t, s.URL+"/#c=kept")
	b.see("#title", "kept")
	b.count("#welcome", 1)
	eval[string](b, `location.hash = "c=doomed"`)
	b.see("#title", "doomed")
	b.press("New conversation")
	eval[string](b, `location.hash = "c=doomed"`)
	b.see("#title", "doomed")
	b.press("Delete doomed")
	b.press("Delete")
	b.count("#conversations li", 1)
	for _, hash := range []string{"", "#c=doomed", "#c=kept"} {
		eval[bool](b, `new Promise((done) => { addEventListener("popstate", () => done(true), {once: true}); history.back() })`)
		b.until(js("location.hash === %s", hash))
		if hash == "#c=doomed" {
			b.see("#main", "was deleted")
		}
	}
	b.see("#title", "kept")
}

func TestSigningOutLeavesNothingInAnyTab(t *testing.T) {
	s := servertest.Start(t)
	first, second := s.Tenant("research"), s.Tenant("finance")
	noSecret := func(b *tab) {
		t.Helper()
		all := eval[string](b, `JSON.stringify([document.documentElement.outerHTML, message.value, localStorage, sessionStorage, location.hash])`)
		for _, secret := range []string{"secret", "research", first.Key, "#c="} {
			if strings.Contains(all, secret) {
				t.Errorf("%q remains", secret)
			}
		}
	}
	b := open(t, s.URL+"/#key="+first.Key)
	b.run("'a secret title'")
	b.settled(1)
	b.drag("secret.csv", sales)()
	b.see("#attachments", "B")
	b.write("#message", "a secret draft")
	other := b.newTab(s.URL + "/#c=" + b.conversation())
	other.press("Edit and run")
	other.write("textarea.code", "a secret edit")

	b.bringToFront()
	b.press("Sign out")
	for _, each := range []*tab{b, other} {
		each.count("#key", 1)
		noSecret(each)
	}
	b.enter("#key", second.Key)
	for _, each := range []*tab{b, other} {
		each.see("#tenant", "finance")
		noSecret(each)
	}
}

func TestAnotherTenantFindsNothingAfterARevocation(t *testing.T) {
	s := servertest.Start(t)
	first, second := s.Tenant("research"), s.Tenant("finance")
	b := open(t, s.URL+"/#key="+first.Key)
	b.run("'a secret title'")
	b.settled(1)
	b.write("#message", "a secret draft")
	s.Run("keys", "revoke", first.Key)
	b.press("Code execution history")
	b.enter("#key", second.Key)
	b.see("#tenant", "finance")
	b.count("#welcome", 1)
	if all := eval[string](b, `JSON.stringify([document.documentElement.outerHTML, message.value, sessionStorage])`); strings.Contains(all, "secret") {
		t.Error("the first tenant's text remains")
	}
}

func TestTheSidebarKeepsItsPlaceAndTheFocus(t *testing.T) {
	s := servertest.Start(t)
	for i := range 70 {
		createConversation(t, s, fmt.Sprintf("topic-%02d", i))
	}
	b := open(t, s.URL)
	b.press("Show older")
	b.count("#conversations li", 70)
	b.focusIsOn("#conversations li:nth-child(51) a")
	b.press("Rename topic-19")
	const top = `document.querySelector("#sidebar nav").scrollTop`
	inPlace := js(top+" === %s", eval[int](b, top))
	b.enter(".prompt input", "Rabbits")
	b.focusIsOn(`[aria-label="Rename Rabbits"]`)
	b.press("Delete topic-20")
	b.press("Delete")
	b.count("#conversations li", 69)
	b.focusIsOn("#conversations a")
	b.until(inPlace)
	b.until(js(`sessionStorage.sidebar.includes(%s)`, fmt.Sprint(eval[int](b, top))))
	b.reload()
	b.count("#conversations li", 69)
	b.until(inPlace)
	b.do(chromedp.EmulateViewport(390, 800))
	b.press("Open the menu")
	b.until(inPlace)
}
