package clients

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/test/servertest"
)

func sign(u *servertest.User, url string) string {
	return gjson.Get(u.Do(http.MethodPost, "/v1/tokens", encode(object{"url": url})).Body, "url").Str
}

func TestATokenOpensOneURLWhileItsKeyHolds(t *testing.T) {
	const file = "/v1/workspaces/w/files/a%20b%3F.txt"
	s := servertest.Start(t)
	s.Do(http.MethodPut, file, "keyless")
	keyless := sign(s.User, file)
	if s.Get(keyless) != "keyless" || s.Do(http.MethodGet, keyless, "", "Host: example.com").Status != http.StatusForbidden {
		t.Error("with no keys, a token should work on loopback's names alone")
	}
	owner, stranger := s.Tenant("research"), s.Tenant("finance")
	owner.Do(http.MethodPut, file, "secret")
	link := sign(owner, file)
	if s.Get(link) != "secret" {
		t.Error("the link does not give the file")
	}
	_, query, _ := strings.Cut(link, "?")
	refused := func(what, method, url string, status int) {
		if reply := s.Do(method, url, ""); reply.Status != status {
			t.Errorf("%s: %d %s", what, reply.Status, reply.Body)
		}
	}
	refused("made before there were keys", http.MethodGet, keyless, 401)
	refused("another file", http.MethodGet, "/v1/workspaces/w/files/b?"+query, 401)
	refused("a list", http.MethodGet, "/v1/executions?"+query, 401)
	refused("another method", http.MethodDelete, link, 401)
	refused("a later expiry", http.MethodGet, regexp.MustCompile(`\.(\d+)\.`).ReplaceAllString(link, ".9$1."), 401)
	refused("not a token", http.MethodGet, file+"?token=..", 401)
	refused("another tenant's", http.MethodGet, sign(stranger, file), 404)
	for _, url := range []string{"/v1/executions", "//example.com" + file, "http://example.com" + file, "%"} {
		if link := sign(owner, url); link != "" {
			t.Errorf("%s was signed", link)
		}
	}
	s.Run("keys", "revoke", owner.Key)
	refused("a revoked key's", http.MethodGet, link, 401)
}

func TestATokenExpires(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_TOKEN_LIFETIME=1s")
	owner := s.Tenant("research")
	owner.Put("w", "a", "secret")
	link := sign(owner, "/v1/workspaces/w/files/a")
	servertest.Eventually(t, "it expires", func() bool { return strings.Contains(s.Do(http.MethodGet, link, "").Body, "expired") })
}
