package clients

import (
	"io"
	"maps"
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
	// live is set by routes.
	*live
}

func newEstate(t *testing.T) estate {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{CodeFor: func(prompt string) string {
		if strings.Contains(prompt, private) {
			return `text = open("a.txt").read(); open("a.txt", "w").write(text + "."); print(text) # ` + private
		}
		return "import os; print(os.listdir())"
	}}.Model())
	e := estate{Server: s, live: &live{}, owner: s.Tenant("research"), stranger: s.Tenant("finance")}
	e.owner.Put("w", "a.txt", private)
	e.owner.Do(http.MethodPut, ownedDocument, private)
	e.owner.Do(http.MethodPut, "/v1/secrets/TOKEN", `{"value": "`+private+`", "hosts": ["research.test"]}`)
	e.run = e.owner.Begin(event.ChatRequested, event.ChatRequest{Message: private, Conversation: "w"})
	e.execution = gjson.GetBytes(e.owner.Follow(e.run, nil).Result, "executions.0.execution_id").Str
	return e
}

// routes returns every operation in the server's OpenAPI document, and starts the processes that some of them need. It fails the
// test unless each has a sample.
func (e estate) routes(t *testing.T) []*routers.Route {
	document, err := openapi3.NewLoader().LoadFromData([]byte(e.Get("/openapi.json")))
	if err != nil {
		t.Fatal(err)
	}
	routes, unused := strictRoutes(document), maps.Clone(samples)
	for _, route := range routes {
		if _, ok := samples[route.Operation.OperationID]; !ok {
			t.Errorf("%s %s has no entry in samples: add one, which says what another tenant gets", route.Method, route.Path)
		}
		delete(unused, route.Operation.OperationID)
	}
	for id := range unused {
		t.Errorf("samples has %s, which is not a route", id)
	}
	*e.live = startLive(t, e.owner, e.stranger)
	return routes
}

// path returns a route's path for the things that the owner has.
func (e estate) path(route *routers.Route) string {
	s, process := samples[route.Operation.OperationID], e.terminal
	if s.ended {
		process = e.ended
	}
	return strings.NewReplacer("{process}", process, "{language}", "python", "{context}", "c", "{port}", "8000", "{token}", e.token, "{path}", "page",
		"{run}", e.run, "{event}", store.DeriveID(e.run, "request"), "{execution}", e.execution,
		"{workspace}", "w", "{conversation}", "w", "{name}", "a.txt", "{model}", "sandchain", "{asset}", "main.js", "{secret}", "TOKEN",
		"{collection}", "legal_docs", "/search", "/search?q=secret").Replace(route.Path) + s.query
}

// leaks reports whether a stranger's reply holds anything of the owner's that the request did not.
func (e estate) leaks(request, reply string) bool {
	return slices.ContainsFunc([]string{private, e.run, e.execution, e.terminal, e.ended, "research"}, func(s string) bool {
		return strings.Contains(reply, s) && !strings.Contains(request, s)
	})
}

// sample is a request that the owner can make. A stranger who makes it gets 404 if its path names something, and otherwise a reply
// about what is their own.
type sample struct {
	body, query string
	headers     []string
	// ended is set if it is about a process that has ended, and endless if only the reply's headers can be waited for.
	ended, endless bool
	// makes is set if a stranger gets a thing of their own under the same name, instead of a 404.
	makes bool
}

// samples has an entry for each operationId.
var samples = map[string]sample{
	"listRuns": {}, "getRun": {}, "followRun": {}, "getEventData": {}, "cancelRun": {},
	"listWorkspaces": {}, "deleteWorkspace": {}, "listFiles": {}, "getFile": {}, "deleteFile": {},
	"listConversations": {}, "getConversation": {}, "deleteConversation": {}, "deleteDocument": {},
	"listExecutions": {}, "getExecution": {}, "getCode": {}, "getMeta": {}, "getResult": {}, "getExecutionFile": {}, "listInputs": {}, "getInput": {}, "replay": {},
	"verifyRecord": {}, "getHead": {}, "exportRecord": {}, "listSecrets": {}, "deleteSecret": {}, "getUsage": {}, "getCaller": {}, "listModels": {}, "getModel": {},
	"getPage": {}, "getAsset": {}, "getOpenAPI": {}, "getHealth": {}, "getReadiness": {}, "getMetrics": {},

	"getWorkspace": {}, "resumeWorkspace": {},
	"listContexts": {}, "getDefaultContext": {}, "endDefaultContext": {}, "getContext": {}, "endContext": {},
	"listProcesses": {}, "getProcess": {}, "killProcess": {},
	"getPort": {}, "headPort": {}, "optionsPort": {}, "postPort": {}, "putPort": {}, "patchPort": {}, "deletePort": {},
	"getLink": {}, "headLink": {}, "optionsLink": {}, "postLink": {}, "putLink": {}, "patchLink": {}, "deleteLink": {},

	"configureWorkspace": {body: `{"labels": {"team": "other"}}`, makes: true},
	"pauseWorkspace":     {body: `{"memory": true}`},
	"forkWorkspace":      {body: `{"name": "copy"}`},
	"startContext":       {body: `{"language": "bash"}`, makes: true},
	"startProcess":       {body: `{"argv": ["cat", "a.txt"]}`, headers: []string{servertest.Wait}, makes: true},
	"followProcess":      {ended: true},
	"writeInput":         {body: "other keys", headers: []string{"Content-Type: application/octet-stream"}},
	"signalProcess":      {body: `{"signal": "SIGCONT"}`},
	"resizeTerminal":     {body: `{"columns": 100, "rows": 30}`},
	"readPath":           {query: "?path=/tmp/live/a"},
	"writePath":          {query: "?path=/tmp/live/a", body: "other bytes", headers: []string{"Content-Type: application/octet-stream"}, makes: true},
	"removePath":         {query: "?path=/tmp/live/a"},
	"statPath":           {query: "?path=/tmp/live/a"},
	"listFolder":         {query: "?path=/tmp/live"},
	"watchFolder":        {query: "?path=/tmp/live", endless: true},
	"makeFolder":         {query: "?path=/tmp/live/new"},
	"movePath":           {query: "?path=/tmp/live/b&to=/tmp/live/c"},
	"linkPort":           {body: `{"port": 8000}`},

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
		if u != e.owner {
			path = e.withoutLink(path)
		}
		headers := append([]string{"Content-Type: application/json"}, s.headers...)
		reply := s.send(t, u, route.Method, path, headers)
		conform(t, route, s.body, headers, reply)
		return reply
	}
	holdings := func() string {
		return e.owner.Get("/v1/conversations/w") + e.owner.Get("/v1/workspaces/w/files") + e.owner.Get("/v1/collections/legal_docs/documents") +
			e.owner.Get("/v1/secrets") + e.holdings(e.owner)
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
		if strings.Contains(route.Path, "{token}") { // A key stands in for no link.
			if reply.Status != http.StatusUnauthorized || e.leaks("", reply.Body) {
				t.Errorf("%s with another tenant's signature: %d %s", name, reply.Status, reply.Body)
			}
			continue
		}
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
	// The stranger now has a workspace of the same name, so it is what the workspace holds that must not be found.
	for _, route := range routes {
		if !strings.Contains(route.Path, "{workspace}") {
			continue
		}
		e.stranger.Put("w", "own.txt", "")
		reply := try(e.stranger, route)
		if reply.Status == http.StatusInternalServerError || strings.Contains(route.Path, "{process}") && reply.Status != http.StatusNotFound ||
			strings.Contains(route.Path, "{port}") && reply.Status != http.StatusBadGateway || e.leaks(e.path(route), reply.Body) {
			t.Errorf("%s %s in another tenant's workspace of the same name: %d %s", route.Method, route.Path, reply.Status, reply.Body)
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

// send makes the sample's request.
func (s sample) send(t *testing.T, u *servertest.User, method, path string, headers []string) servertest.Reply {
	if !s.endless {
		return u.Do(method, path, s.body, headers...)
	}
	response, err := u.Open(method, path, nil, headers...)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var body []byte
	if response.StatusCode != http.StatusOK {
		body, _ = io.ReadAll(response.Body)
	}
	return servertest.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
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
	// A link needs its workspace. Deleting a conversation takes its workspace too, so that comes last.
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(b, "{token}") - strings.Count(a, "{token}") })
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "{conversation}") - strings.Count(b, "{conversation}") })
	for _, path := range paths {
		item := document.Paths.Value(path)
		for method, operation := range item.Operations() {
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
	// In this order, as the last four give the stranger a workspace of the same name.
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
		{"fork_workspace", object{"workspace": "w", "name": "copy"}, "is a copy of"},
		{"run_command", object{"workspace": "w", "command": "cat a.txt"}, private},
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
