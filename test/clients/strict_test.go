package clients

import (
	"context"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/routers"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// variants are the requests that draw another kind of reply from an operation than its sample does.
var variants = map[string][]sample{
	"postEvent": {
		{body: `{"code": "1"}`, headers: servertest.EventHeaders(event.CodeRequested)},
		{body: `{"code": "print('é' * 99999)"}`, headers: append(servertest.EventHeaders(event.CodeRequested), "Ce-Id: %E2%82%AC", servertest.Wait)},
		{
			body:    encode(object{"specversion": "1.0", "id": "€ 1", "source": "/s", "type": event.ChatRequested, "data": object{"message": "Hello"}}),
			headers: []string{"Content-Type: application/cloudevents+json", servertest.Wait},
		},
	},
	"getFile":     {{headers: []string{"Range: bytes=1-2"}}},
	"putDocument": {{body: "more words", headers: []string{"Content-Type: application/octet-stream", "Accept: application/x-ndjson"}}},
	"complete":    {{body: chat(true, "Hello")}},
	"mcp": {
		{body: `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, headers: []string{"Accept: application/json"}},
		{body: `{"jsonrpc": "2.0", "method": "notifications/initialized"}`},
	},
}

// Go's client forgives faults in a reply, such as a repeated Content-Length, that these two do not.
func TestEveryRouteWorksWithFetchAndAiohttp(t *testing.T) {
	for name, command := range map[string][]string{"fetch": {"node", "testdata/send.mjs"}, "aiohttp": {pythonPath(t), "testdata/send.py"}} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t)
			type exchange struct {
				route *routers.Route
				sample
				refused bool
			}
			var (
				exchanges []exchange
				requests  []object
			)
			for _, route := range e.routes(t) {
				id := route.Operation.OperationID
				// The first has a wrong key, so that each route's error is read too.
				for i, s := range append([]sample{samples[id], samples[id]}, variants[id]...) {
					key, path := e.owner.Key, e.path(route)
					if i == 0 {
						key, path = "sc_wrong", e.withoutLink(path)
					}
					s.headers = append([]string{"Content-Type: application/json", "Authorization: Bearer " + key}, s.headers...)
					headers := object{}
					for _, header := range s.headers {
						name, value, _ := strings.Cut(header, ": ")
						headers[name] = value
					}
					exchanges = append(exchanges, exchange{route, s, i == 0 && !slices.Contains(public, route.Path)})
					requests = append(requests, object{"method": route.Method, "url": e.URL + path, "headers": headers, "body": s.body, "endless": s.endless})
				}
			}

			ctx, cancel := context.WithTimeout(t.Context(), servertest.Timeout)
			defer cancel()
			cmd := exec.CommandContext(ctx, command[0], command[1:]...)
			cmd.Stdin, cmd.Stderr = strings.NewReader(encode(requests)), t.Output()
			out, err := cmd.Output()
			replies := servertest.As[[]servertest.Reply](t, out)
			if err != nil || len(replies) != len(requests) {
				t.Fatalf("%d replies to %d requests: %v", len(replies), len(requests), err)
			}
			for i, x := range exchanges {
				reply := servertest.Reply{Status: replies[i].Status, Header: http.Header{}, Body: replies[i].Body}
				for name, values := range replies[i].Header {
					reply.Header[http.CanonicalHeaderKey(name)] = values
				}
				if x.refused && reply.Status != http.StatusUnauthorized || !x.refused && reply.Status/100 != 2 {
					t.Errorf("%s %s with %q: %d %.300s", x.route.Method, x.route.Path, x.headers[2:], reply.Status, reply.Body)
					continue
				}
				conform(t, x.route, x.body, x.headers, reply)
			}
		})
	}
}
