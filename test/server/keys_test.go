package server

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestWithNoKeysOnlyThisMachineIsServed(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_ALLOWED_ORIGINS=https://chat.example.com")
	refused(t, "another host", s.Do(http.MethodGet, "/v1/executions", "", "Host: rebound.example.com"), http.StatusForbidden, "Host")
	refused(t, "another origin", s.Post(event.CodeRequested, `{"code": "1"}`, "Origin: https://other.example.com"), http.StatusForbidden, "SANDCHAIN_ALLOWED_ORIGINS")
	for _, header := range []string{"Host: localhost:1", "Origin: " + s.URL, "Origin: https://chat.example.com", "Authorization: Bearer unneeded"} {
		if reply := s.Do(http.MethodGet, "/v1/executions", "", header); reply.Status != http.StatusOK {
			t.Errorf("%s: %s", header, reply.Body)
		}
	}
}

func TestTenantsAndTheirKeys(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	ours, theirs := s.Tenant("ours"), s.Tenant("theirs")
	refused(t, "no key", s.Do(http.MethodGet, "/v1/executions", ""), http.StatusUnauthorized, "Bearer")
	refused(t, "a wrong key", s.Do(http.MethodGet, "/v1/executions", "", "Authorization: Bearer sc_0"), http.StatusUnauthorized, "unknown")
	s.Get("/healthz")
	s.Get("/readyz")

	const made = `{"code": "x = 1; open('f', 'w').write('ours');", "workspace": "same"}`
	first, second := ours.Post(event.CodeRequested, made, "Ce-Id: same", servertest.Wait), theirs.Post(event.CodeRequested, `{"code": "2"}`, "Ce-Id: same", servertest.Wait)
	if second.Status != http.StatusOK || first.RunID() == second.RunID() {
		t.Errorf("one id in two tenants: %s", second.Body)
	}
	result := servertest.As[event.Result](t, first.Body)
	for _, path := range []string{"/v1/runs/" + first.RunID(), "/v1/executions/" + result.ExecutionID + ".py", result.Files[0].URL, "/v1/workspaces/same/files/f"} {
		ours.Get(path)
		refused(t, path, theirs.Do(http.MethodGet, path, ""), http.StatusNotFound, "there is no")
	}
	if got := theirs.Exec("same", "import os; 'x' in dir(), os.path.exists('f')"); got.Stdout != "(False, False)\n" {
		t.Errorf("a workspace of the same name: %+v", got)
	}
	if listed := executions(t, ours, client.Filter{}); len(listed) != 1 {
		t.Errorf("listed %v", listed)
	}

	stream, err := ours.Open(http.MethodGet, "/v1/runs/"+ours.Begin(event.CodeRequested, `{"code": "import time; time.sleep(900)", "timeout_seconds": 240}`)+"/events", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	if out := s.Run("keys", "revoke", ours.Key); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	if rest, err := io.ReadAll(stream.Body); err != nil || strings.Contains(string(rest), "code.completed") {
		t.Errorf("the revoked key's stream went on: %v %s", err, rest)
	}
	refused(t, "a revoked key", ours.Do(http.MethodGet, "/v1/executions", ""), http.StatusUnauthorized, "revoked")

	stored := s.Run("keys", "list").Stdout + s.Log()
	files, _ := filepath.Glob(filepath.Join(s.DataDir, "sandchain.db*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		stored += string(content)
	}
	if !strings.Contains(stored, "theirs") || strings.Contains(stored, theirs.Key) {
		t.Error("a key's secret was kept, or its tenant was not")
	}
}

func TestARevokedKeyEndsTransfersUnderWay(t *testing.T) {
	s := servertest.Start(t)
	leaver, stayer := s.Tenant("team"), s.Tenant("team")
	const size = 64 << 20 // more than the sockets between hold
	put(t, leaver, "/v1/workspaces/w/files/big", size)
	download, err := leaver.Open(http.MethodGet, "/v1/workspaces/w/files/big", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer download.Body.Close()

	revoked := make(chan struct{})
	var begun, slow sync.WaitGroup
	for route, method := range map[string]string{
		"/v1/events": http.MethodPost, "/v1/workspaces/w/files/late": http.MethodPut, "/v1/collections/legal/documents/late.txt": http.MethodPut,
	} {
		body, sender := io.Pipe()
		begun.Add(1)
		go func() {
			_, _ = io.WriteString(sender, `{"code": `)
			begun.Done()
			<-revoked
			_, _ = io.WriteString(sender, `"1"}`)
			_ = sender.Close()
		}()
		slow.Go(func() {
			reply, err := leaver.Open(method, route, body, servertest.EventHeaders(event.CodeRequested)...)
			if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s: %v %+v", route, err, reply)
			}
		})
	}
	begun.Wait()
	prints(t, s.Run("keys", "revoke", leaver.Key), 0, "Revoked")
	close(revoked)
	slow.Wait()
	if left := stayer.Get("/v1/workspaces/w/files") + stayer.Get("/v1/collections/legal/documents"); strings.Contains(left, "late") {
		t.Error(left)
	}
	for got := int64(0); ; time.Sleep(100 * time.Millisecond) {
		n, err := io.CopyN(io.Discard, download.Body, 256<<10)
		if got += n; got == size {
			t.Fatal("the download went on to its end")
		} else if err != nil {
			return
		}
	}
}
