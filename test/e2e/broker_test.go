//go:build e2e

package e2e

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAnEventPostedStraightToTheBrokerStartsARun(t *testing.T) {
	c := connect(t)
	host, path, _ := strings.Cut(strings.TrimPrefix(c.field("configmap/sandchain", ".data.K_SINK"), "http://"), "/")
	service, inEventing := strings.CutSuffix(host, ".knative-eventing.svc.cluster.local")
	if !inEventing {
		t.Skip("this deployment has no Broker")
	}
	id, workspace := rand.Text(), c.workspace()
	data := `{"code": "6 * 7", "workspace": "` + workspace + `"}`
	request, _ := http.NewRequest(http.MethodPost, c.api.Host+"/api/v1/namespaces/knative-eventing/services/"+service+":80/proxy/"+path, strings.NewReader(data))
	for _, header := range append(servertest.EventHeaders(event.CodeRequested), "Ce-Id: "+id) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	proxy, err := rest.HTTPClientFor(c.api)
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := proxy.Do(request); err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusAccepted {
		t.Fatal(reply, err)
	}
	servertest.Eventually(t, "the code is on record", func() bool {
		for range c.Client.Executions(t.Context(), client.Filter{Workspace: workspace}) {
			return true
		}
		return false
	})
	reply := c.Post(event.CodeRequested, data, "Ce-Id: "+id, servertest.Wait)
	if reply.Header.Get("Idempotent-Replayed") != "true" || servertest.As[event.Result](t, reply.Body).Stdout != "42\n" {
		t.Error(reply)
	}
}
