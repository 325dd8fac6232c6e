package jupyter

import (
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"sandchain/test/servertest"
)

func wantError(t *testing.T, what string, reply servertest.Reply, status int, words string) {
	if t.Helper(); reply.Status != status || !strings.Contains(gjson.Get(reply.Body, "message").Str, words) {
		t.Errorf("%s: got %d %s, want %d with a message about %q", what, reply.Status, reply.Body, status, words)
	}
}

// wantClosed reads a socket to its end.
func wantClosed(t *testing.T, k *servertest.Kernel, code websocket.StatusCode, words string) {
	t.Helper()
	var err error
	for err == nil {
		_, err = k.Next()
	}
	if websocket.CloseStatus(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("the socket ended with %v, want %v and %q", err, code, words)
	}
}

func TestKeysAndTenants(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	owner, stranger := s.Tenant("research"), s.Tenant("finance")
	k := owner.Connect(owner.StartKernel(""))
	k.Run("x = 'kept'")
	for _, route := range [][2]string{
		{"GET", "/api/kernelspecs"}, {"GET", "/api/kernels"}, {"POST", "/api/kernels"},
		{"GET", k.Path}, {"GET", k.Path + "/channels"}, {"POST", k.Path + "/interrupt"}, {"POST", k.Path + "/restart"}, {"DELETE", k.Path},
	} {
		method, path := route[0], route[1]
		wantError(t, path+" with no token", s.Do(method, path, ""), http.StatusForbidden, "token")
		wantError(t, path+" with a wrong token", s.Do(method, path+"?token=sc_0", ""), http.StatusForbidden, "token")
		if strings.HasPrefix(path, k.Path) {
			wantError(t, path+" as another tenant", stranger.Do(method, path, ""), http.StatusNotFound, "Kernel does not exist")
		}
	}
	if listed := stranger.Get("/api/kernels"); listed != "[]\n" {
		t.Errorf("another tenant's list: %s", listed)
	}
	if got := k.Run("x").Get("execute_result", "data.text/plain"); got != "'kept'" {
		t.Errorf("after the others' requests, x is %q", got)
	}
	for _, reply := range []servertest.Reply{s.Do("GET", k.Path+"?token="+owner.Key, ""), s.Do("GET", k.Path, "", "Authorization: token "+owner.Key)} {
		if gjson.Get(reply.Body, "[name,execution_state,connections]").Raw != `["python3","idle",1]` {
			t.Errorf("the owner got %+v", reply)
		}
	}
	if reply := s.Do("GET", "/v1/workspaces?token="+owner.Key, ""); reply.Status != http.StatusUnauthorized {
		t.Errorf("a key in the URL outside /api gave %+v", reply)
	}

	colleague := s.Tenant("research")
	k.Await(k.Begin(sleep), "stream")
	if out := s.Run("keys", "revoke", owner.Key); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	wantClosed(t, k, websocket.StatusPolicyViolation, "revoked")
	waitForCancel(t, colleague, k.Path)
}

func TestWithNoKeysOnlyThisMachineIsServed(t *testing.T) {
	s := servertest.Start(t)
	path := s.StartKernel("")
	for header, words := range map[string]string{"Host: rebound.example.com": "Host", "Origin: https://other.example.com": "Origin"} {
		wantError(t, header, s.Do("POST", "/api/kernels?token=any", "", header), http.StatusForbidden, words)
		wantError(t, header, s.Do("GET", path+"/channels", "", header, "Connection: Upgrade", "Upgrade: websocket"), http.StatusForbidden, words)
	}
	k := s.Connect(path)
	s.Tenant("first")
	wantClosed(t, k, websocket.StatusPolicyViolation, "token")
}

func TestATenantsLimitsHold(t *testing.T) {
	s := servertest.Start(t)
	u := s.Tenant("research")
	if out := s.Run("tenants", "set", "research", "--max-timeout", "1s"); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	got := u.Connect(u.StartKernel("")).Run(sleep)
	if got.Get("error", "ename") != "TimeoutError" || !strings.Contains(got.Get("execute_reply", "evalue"), "time limit of 1s") {
		t.Errorf("got %v", got)
	}
}
