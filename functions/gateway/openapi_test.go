package gateway

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

func TestOpenAPIListsExactlyTheRoutes(t *testing.T) {
	router, reply := New(service.New(service.Config{}), auth.Guard{}, nil), httptest.NewRecorder()
	router.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	document, err := openapi3.NewLoader().LoadFromData(reply.Body.Bytes())
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	described := map[string]bool{}
	// One route serves ID, ID.py and the other artifacts.
	suffix := regexp.MustCompile(`\}\.[a-z.]+$`)
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			described[method+" "+suffix.ReplaceAllString(path, "}")] = true
		}
	}
	parameter := regexp.MustCompile(`[:*](\w+)`)
	for _, route := range router.Routes() {
		if route.Path == "/mcp/" {
			continue // It is another spelling of /mcp.
		}
		name := route.Method + " " + parameter.ReplaceAllString(route.Path, "{$1}")
		if !described[name] {
			t.Errorf("%s is not in openapi.yaml: describe it there, and give it a request in test/clients/routes_test.go", name)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("openapi.yaml describes %s, which is not served", name)
	}
}
