package e2b

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
)

// signedURL returns the URL that reads a file with no header.
func (b sandbox) signedURL(path string) string {
	digest := sha256.Sum256([]byte(path + ":read::" + b.token))
	return "/files?" + url.Values{"path": {path}, "signature": {"v1_" + base64.RawStdEncoding.EncodeToString(digest[:])}}.Encode()
}

// route is one of E2B's, as the server's OpenAPI document lists it.
type route struct {
	method, path string
	// inside is set if it takes a sandbox's token, and not a key.
	inside bool
}

func routes(t *testing.T, b sandbox) (all []route) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(b.server.Get("/openapi.json")))
	if err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("{sandbox}", "ID", "{context}", "python", "{method}", "List", "{alias}", "base")
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if slices.Contains(operation.Tags, "e2b") {
				_, inside := (*operation.Security)[0]["e2bToken"]
				all = append(all, route{method, fill.Replace(path), inside})
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("no route has the tag e2b")
	}
	return all
}

func TestEveryRouteNeedsItsCredentialAndKeepsItsTenant(t *testing.T) {
	s := serve(t)
	keyless := create(t, s, "", "")
	for _, r := range routes(t, keyless) {
		keyless.expect(http.StatusForbidden, "Host", r.method, r.path, "", "Host: rebound.test")
		keyless.expect(http.StatusForbidden, "SANDCHAIN_ALLOWED_ORIGINS", r.method, r.path, "", "Origin: https://other.test")
	}
	keyless.expect(http.StatusOK, `[{"name":"a","path":"/home/user/a","type":"file"}]`, post, "/files?path=a", "keyless")
	keyless.expect(http.StatusOK, "keyless", get, keyless.signedURL("a"), "")
	keyless.expect(http.StatusForbidden, "Host", get, keyless.signedURL("a"), "", "Host: rebound.test")

	owner := create(t, s, newKey(t, s, "default"), `{"metadata": {"a": "private"}}`)
	sibling, stranger := create(t, s, owner.key, ""), create(t, s, s.Tenant("finance").Key, "")
	snapshot := gjson.Get(owner.expect(http.StatusCreated, "", post, "/sandboxes/ID/snapshots", `{"name": "private"}`), "snapshotID").Str
	stranger.id, sibling.id = owner.id, owner.id
	nobody := sandbox{t: t, server: s.User, id: owner.id}
	for _, r := range routes(t, owner) {
		nobody.expect(http.StatusUnauthorized, `"code"`, r.method, r.path, "")
		keyless.expect(http.StatusUnauthorized, `"code"`, r.method, r.path, "")
		switch {
		case r.inside:
			stranger.expect(http.StatusUnauthorized, "token", r.method, r.path, "")
			sibling.expect(http.StatusUnauthorized, "token", r.method, r.path, "")
		case strings.Contains(r.path, "ID"):
			stranger.expect(http.StatusNotFound, "not found", r.method, r.path, `{"timeout": 0}`)
			fallthrough
		default:
			owner.expect(http.StatusUnauthorized, "X-API-Key", r.method, r.path, "", "X-API-Key: "+owner.token)
		}
	}
	keyless.expect(http.StatusUnauthorized, "signature", get, keyless.signedURL("a"), "")
	stranger.expect(http.StatusOK, "[]", get, "/snapshots", "")
	stranger.expect(http.StatusOK, "[]", get, "/v2/sandboxes?metadata=a%3Dprivate", "")
	stranger.expect(http.StatusNotFound, "", http.MethodDelete, "/templates/"+snapshot, "")
	stranger.expect(http.StatusBadRequest, "no image", post, "/v2/sandboxes", `{"templateID": "private"}`)
	owner.expect(http.StatusOK, owner.id, get, "/v2/sandboxes?metadata=a%3Dprivate&state=running", "")
	owner.expect(http.StatusOK, snapshot, get, "/snapshots", "")
	if reply := s.Do(get, "/v1/executions", "", "Authorization: Bearer "+owner.token); reply.Status != http.StatusUnauthorized {
		t.Errorf("a sandbox's token served as a key: %+v", reply)
	}
}

func TestTokensDieWithTheirKey(t *testing.T) {
	s := serve(t)
	first := create(t, s, newKey(t, s, "research"), "")
	second := first
	second.key = newKey(t, s, "research")
	second.token = gjson.Get(second.expect(http.StatusOK, "", post, "/v2/sandboxes/ID/connect", ""), "envdAccessToken").Str
	first.expect(http.StatusOK, "", post, "/files?path=a", "kept")
	first.expect(http.StatusOK, "kept", get, first.signedURL("a"), "")
	watch := first.open("/filesystem.Filesystem/WatchDir", frame(`{"path": "."}`), stream)
	defer watch.Body.Close()

	if out := s.Run("keys", "revoke", first.key); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	if rest, err := io.ReadAll(watch.Body); !strings.Contains(string(rest), "unauthenticated") {
		t.Errorf("a stream should end with its key: %q, %v", rest, err)
	}
	first.expect(http.StatusUnauthorized, "revoked", get, "/health", "")
	first.expect(http.StatusUnauthorized, "revoked", post, "/execute", `{"code": "1"}`)
	second.expect(http.StatusUnauthorized, "revoked", get, first.signedURL("a"), "")
	first.expect(http.StatusOK, "kept", get, second.signedURL("a"), "")
	if strings.Contains(s.Log(), first.token) || strings.Contains(s.Log(), first.key) {
		t.Error("a token or a key is in the log")
	}
}
