package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"sandchain/internal/record"
)

func TestNoKeyIsMadeAnewForDataThatNeedsTheOldOne(t *testing.T) {
	old, err := record.GenerateKey()
	check(t, err)
	other, err := record.GenerateKey()
	check(t, err)
	key, err := record.ParseKey(old)
	check(t, err)
	for _, c := range []struct{ objects, signingKey, says string }{
		{"", "", "<nil>"},
		{"sandchain-database sandchain-signing-key data-postgres-0 record-key", "", "<nil>"},
		{"sandchain-signing-key data-postgres-0 record-key", "", "sandchain-database is gone"},
		{"sandchain-database data-postgres-0 record-key", "", "sandchain-signing-key is gone"},
		{"sandchain-database data-postgres-0 record-key", other, "not the key that signed"},
		{"sandchain-database data-postgres-0 record-key", old, "<nil>"},
		{"forbidden", "", "not yours"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch name := path.Base(r.URL.Path); {
			case c.objects == "forbidden":
				http.Error(w, "not yours", http.StatusForbidden)
			case !strings.Contains(c.objects, name):
				http.NotFound(w, r)
			default:
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintf(w, map[bool]string{true: `{"data": {"public": %q}}`, false: `{"unused": %q}`}[name == "record-key"], key.Public)
			}
		}))
		var s settings
		s.SigningKey = c.signingKey
		if err := checkKeys(t.Context(), core.NewForConfigOrDie(&rest.Config{Host: server.URL}), s); !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("with %q: %v, want %q", c.objects, err, c.says)
		}
		server.Close()
	}
}
