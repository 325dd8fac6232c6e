package clients

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/tidwall/gjson"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// private is in all that the owner stores, and in none of the names that a stranger sends.
const private = "the owner's secret"

const ownedDocument = "/v1/collections/legal_docs/documents/a.txt"

// estate is a server on which one tenant owns one of everything.
type estate struct {
	*servertest.Server
	owner, stranger *servertest.User
	run, execution  string
}

func newEstate(t *testing.T) estate {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{CodeFor: func(prompt string) string {
		if strings.Contains(prompt, private) {
			return `text = open("a.txt").read(); open("a.txt", "w").write(text + "."); print(text) # ` + private
		}
		return "import os; print(os.listdir())"
	}}.Model())
	e := estate{Server: s, owner: s.Tenant("research"), stranger: s.Tenant("finance")}
	e.owner.Put("w", "a.txt", private)
	e.owner.Do(http.MethodPut, ownedDocument, private)
	e.owner.Do(http.MethodPut, "/v1/secrets/TOKEN", `{"value": "`+private+`", "hosts": ["research.test"]}`)
	e.run = e.owner.Begin(event.ChatRequested, event.ChatRequest{Message: private, Conversation: "w"})
	e.execution = gjson.GetBytes(e.owner.Follow(e.run, nil).Result, "executions.0.execution_id").Str
	return e
}

// routes returns every operation in the server's OpenAPI document.
func (e estate) routes(t *testing.T) []*routers.Route {
	document, err := openapi3.NewLoader().LoadFromData([]byte(e.Get("/openapi.json")))
	if err != nil {
		t.Fatal(err)
	}
	// Jupyter's routes have their own statuses. The tests in test/jupyter keep their tenants apart.
	return slices.DeleteFunc(strictRoutes(document), func(r *routers.Route) bool { return strings.HasPrefix(r.Path, "/api/") })
}

// path returns a route's path for the things that the owner has.
func (e estate) path(route *routers.Route) string {
	return strings.NewReplacer("{run}", e.run, "{event}", store.DeriveID(e.run, "request"), "{execution}", e.execution,
		"{workspace}", "w", "{conversation}", "w", "{name}", "a.txt", "{model}", "sandchain", "{asset}", "main.js", "{secret}", "TOKEN",
		"{collection}", "legal_docs", "/search", "/search?q=secret").Replace(route.Path)
}

// leaks reports whether a stranger's reply holds anything of the owner's that the request did not.
func (e estate) leaks(request, reply string) bool {
	return slices.ContainsFunc([]string{private, e.run, e.execution, "research"}, func(s string) bool {
		return strings.Contains(reply, s) && !strings.Contains(request, s)
	})
}

// sample is a request that the owner can make. An operation with no body needs none.
type sample struct {
	body    string
	headers []string
	// makes is set if a stranger gets a thing of their own under the same name, instead of a 404.
	makes bool
}

var samples = map[string]sample{
	"postEvent":          {body: `{"code": "import os; os.listdir(), open('a.txt').read()", "workspace": "w"}`, headers: append(servertest.EventHeaders(event.CodeRequested), servertest.Wait), makes: true},
	"putFile":            {body: "other bytes", headers: []string{"Content-Type: application/octet-stream"}, makes: true},
	"putDocument":        {body: "other words", headers: []string{"Content-Type: application/octet-stream"}, makes: true},
	"putSecret":          {body: `{"value": "other value", "hosts": ["a.test"]}`, makes: true},
	"listCollections":    {makes: true},
	"listDocuments":      {makes: true},
	"searchDocuments":    {makes: true},
	"openConversation":   {body: `{"title": "Mine"}`, makes: true},
	"renameConversation": {body: `{"title": "Renamed"}`},
	"signURL":            {body: `{"url": "/v1/workspaces/w/files/a.txt"}`},
	"render":             {body: `{"text": "*a*"}`},
	"complete":           {body: chat(false, "Hello")},
	"mcp":                {body: `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, headers: mcpHeaders},
}

var public = []string{"/", "/assets/{asset}", "/openapi.json", "/healthz", "/readyz"}

func TestEveryRouteKeepsItsDescriptionAndItsTenant(t *testing.T) {
	e := newEstate(t)
	routes := e.routes(t)
	try := func(u *servertest.User, route *routers.Route) servertest.Reply {
		path, s := e.path(route), samples[route.Operation.OperationID]
		headers := append([]string{"Content-Type: application/json"}, s.headers...)
		reply := u.Do(route.Method, path, s.body, headers...)
		conform(t, route, s.body, headers, reply)
		return reply
	}
	holdings := func() string {
		return e.owner.Get("/v1/conversations/w") + e.owner.Get("/v1/workspaces/w/files") + e.owner.Get("/v1/collections/legal_docs/documents") +
			e.owner.Get("/v1/secrets")
	}
	before := holdings()

	for _, route := range routes {
		name, open := route.Method+" "+route.Path, slices.Contains(public, route.Path)
		for _, nobody := range []*servertest.User{e.User, servertest.NewUser(t, e.URL, "sc_wrong")} {
			if status := try(nobody, route).Status; open && status != http.StatusOK || !open && status != http.StatusUnauthorized {
				t.Errorf("%s with the key %q: %d", name, nobody.Key, status)
			}
		}
		if open {
			continue
		}
		reply := try(e.stranger, route)
		owned := strings.Contains(route.Path, "{") && !strings.Contains(route.Path, "{model}") && !samples[route.Operation.OperationID].makes
		if owned && reply.Status != http.StatusNotFound || !owned && reply.Status/100 != 2 || e.leaks(e.path(route), reply.Body) {
			t.Errorf("%s as another tenant: %d %s", name, reply.Status, reply.Body)
		}
		if samples[route.Operation.OperationID].makes {
			e.stranger.Do(http.MethodDelete, "/v1/conversations/w", "")
			e.stranger.Do(http.MethodDelete, "/v1/workspaces/w", "")
			e.stranger.Do(http.MethodDelete, ownedDocument, "")
			e.stranger.Do(http.MethodDelete, "/v1/secrets/TOKEN", "")
		}
	}
	if after := holdings(); after != before {
		t.Errorf("others changed\n%s\nto\n%s", before, after)
	}
	for _, route := range routes {
		if reply := try(e.owner, route); reply.Status/100 != 2 {
			t.Errorf("%s %s as the owner: %d %s", route.Method, route.Path, reply.Status, reply.Body)
		}
	}
}

// strictRoutes lists a document's operations so that each finds what it needs: reads, then writes, then
// deletions from the inside out. It also makes a field that the document leaves out an error.
func strictRoutes(document *openapi3.T) (routes []*routers.Route) {
	seen := map[*openapi3.Schema]bool{}
	var seal func(...*openapi3.SchemaRef)
	seal = func(refs ...*openapi3.SchemaRef) {
		for _, ref := range refs {
			if ref == nil || seen[ref.Value] {
				continue
			}
			seen[ref.Value] = true
			for _, property := range ref.Value.Properties {
				ref.Value.WithoutAdditionalProperties()
				seal(property)
			}
			seal(append(ref.Value.OneOf, ref.Value.Items)...)
		}
	}
	paths := document.Paths.InMatchingOrder()
	slices.SortFunc(paths, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	// Deleting a conversation takes its workspace too, so that comes last.
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "{conversation}") - strings.Count(b, "{conversation}") })
	for _, path := range paths {
		item := document.Paths.Value(path)
		for method, operation := range item.Operations() {
			if slices.Contains(operation.Tags, "e2b") {
				continue // These have credentials of their own. test/e2b tries each with none, and as another tenant.
			}
			routes = append(routes, &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation})
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					seal(content.Schema)
				}
			}
		}
	}
	order := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	slices.SortStableFunc(routes, func(a, b *routers.Route) int { return slices.Index(order, a.Method) - slices.Index(order, b.Method) })
	return routes
}

// conform fails the test unless a request's body, and its reply, are as the document says.
func conform(t *testing.T, route *routers.Route, body string, headers []string, reply servertest.Reply) {
	t.Helper()
	request, _ := http.NewRequest(route.Method, "/", strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route}
	err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Status, Header: reply.Header, Body: io.NopCloser(strings.NewReader(reply.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if described := route.Operation.RequestBody; err == nil && described != nil {
		err = openapi3filter.ValidateRequestBody(t.Context(), input, described.Value)
	}
	if err != nil {
		t.Errorf("%s %s (%d): %.1500v", route.Method, route.Path, reply.Status, err)
	}
}

func TestEveryToolKeepsItsTenant(t *testing.T) {
	e := newEstate(t)
	// In this order, as the last three give the stranger a workspace of the same name.
	calls := []struct {
		tool      string
		arguments object
		// owner is in the owner's reply.
		owner string
	}{
		{"read_file", object{"workspace": "w", "name": "a.txt"}, private},
		{"list_files", object{"workspace": "w"}, "sha256"},
		{"list_executions", object{"workspace": "w"}, e.execution},
		{"get_execution", object{"execution_id": e.execution}, private},
		{"run_python", object{"workspace": "w", "code": "open('a.txt').read()"}, private},
		{"ask", object{"conversation": "w", "message": "What is here?"}, "a.txt"},
		{"write_file", object{"workspace": "w", "name": "a.txt", "content": "overwritten"}, ""},
	}
	_, listed := callTool(e.owner, "tools/list", nil)
	if tools := listed.Get("tools.#.name").Array(); len(tools) != len(calls) {
		t.Errorf("the tools are %v, and %d are tried here", tools, len(calls))
	}
	for _, call := range calls {
		params := object{"name": call.tool, "arguments": call.arguments}
		if reply, _ := callTool(e.User, "tools/call", params); reply.Status != http.StatusUnauthorized {
			t.Errorf("%s with no key: %d", call.tool, reply.Status)
		}
		_, result := callTool(e.stranger, "tools/call", params)
		text := result.Get("content.#.text").String()
		if !result.Exists() || e.leaks(encode(params), result.Raw) || call.owner != "" && strings.Contains(text, call.owner) {
			t.Errorf("%s as another tenant: %s", call.tool, result.Raw)
		}
		if kept := e.owner.Get("/v1/workspaces/w/files/a.txt"); !strings.HasPrefix(kept, private) {
			t.Errorf("another tenant's %s left %q", call.tool, kept)
		}
		if _, result := callTool(e.owner, "tools/call", params); result.Get("isError").Bool() || !strings.Contains(result.Get("content.#.text").String(), call.owner) {
			t.Errorf("%s as the owner: %s", call.tool, result.Raw)
		}
	}
}
