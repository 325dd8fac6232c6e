package audit

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestATenantsOwnLimitsAndUsage(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "print(610)"}.Model())
	other := s.Tenant("other")
	u := servertest.NewUser(t, s.URL, strings.TrimSpace(s.Run("keys", "create", "--tenant", "team", "--label", "nightly job", "--expires", "30d").Stdout))
	set := func(flags ...string) { exits(t, s.Run(append([]string{"tenants", "set", "team"}, flags...)...), 0) }
	one := event.CodeRequest{Code: "1"}

	u.Put("w", "a.txt", strings.Repeat("x", 5000))
	answer := u.Ask("w", "What is the 15th Fibonacci number?")
	rows, err := u.Client.Usage(t.Context(), time.Now().Add(-time.Hour), time.Time{})
	check(t, err)
	var tokens, executions, bytes int64
	for _, row := range rows { // Midnight may come meanwhile.
		tokens, executions, bytes = tokens+row.Tokens, executions+row.Executions, bytes+row.Bytes
	}
	if tokens != int64(answer.Usage.TotalTokens) || tokens == 0 || executions != 1 || bytes < 5000 || rows[0].KeyLabel != "nightly job" {
		t.Errorf("%+v for %+v", rows, answer.Usage)
	}
	has(t, other.Get("/v1/usage")+u.Get("/v1/usage?until=2020-01-01"), `{"usage":[]}`+"\n"+`{"usage":[]}`)
	exits(t, s.Run("usage", "--all-tenants"), 0, "nightly job")

	set("--max-timeout", "1s", "--max-memory", "256MiB", "--daily-seconds", "1", "--daily-tokens", "1")
	exits(t, s.Run("tenants", "list"), 0, "other", "256 MiB")
	refused(t, u.Post(event.ChatRequested, event.ChatRequest{Message: "Again?"}), http.StatusTooManyRequests, "today's")
	refused(t, u.Post(event.CodeRequested, event.CodeRequest{Code: "1", TimeoutSeconds: 2}), http.StatusBadRequest, "at most 1")
	refused(t, u.Post(event.CodeRequested, event.CodeRequest{Code: "1", MemoryMB: 512}), http.StatusBadRequest, "at most 256")
	set("--daily-seconds", "default")
	has(t, u.Do(http.MethodPost, "/v1/executions/"+answer.Executions[0].ExecutionID+"/replay", "").Body, `"replay_of"`)
	slow := u.Exec("", "import time; time.sleep(900)")
	has(t, u.Get("/v1/executions/"+slow.ExecutionID+".meta.json"), `"status": "timeout"`, `"memory_mb": 256`)
	set("--daily-seconds", "1", "--max-timeout", "default")
	refused(t, u.Post(event.CodeRequested, one), http.StatusTooManyRequests, "--daily-seconds")
	refused(t, u.Do(http.MethodPost, "/v1/executions/"+answer.Executions[0].ExecutionID+"/replay", ""), http.StatusTooManyRequests)

	set("--daily-seconds", "default", "--storage", "4KiB")
	refused(t, u.Post(event.CodeRequested, one), http.StatusInsufficientStorage, "4.0 KiB")
	set("--storage", "default", "--sandboxes", "1", "--open-runs", "2")
	for range 2 {
		u.Begin(event.CodeRequested, event.CodeRequest{Code: "import time; time.sleep(900)"})
	}
	refused(t, u.Post(event.CodeRequested, one), http.StatusTooManyRequests, "2 runs")
	servertest.Eventually(t, "one runs and one waits", func() bool {
		return other.Metrics()[`sandchain_queue_steps{state="queued"}`] == 1 && strings.Count(u.Get("/v1/executions"), "pending") == 1
	})
	has(t, other.Exec("", "6 * 7").Stdout, "42")
	exits(t, s.Run("tenants", "set", "team", "--rate", "fast"), 1, "--rate", "whole number")
	exits(t, s.Run("tenants", "set", "team", "--allowed-domains", "https://a.test"), 1, "not a URL")
}

func TestAnExpiredKeyIsToldSo(t *testing.T) {
	s := servertest.Start(t)
	key := strings.TrimSpace(s.Run("keys", "create", "--expires", "1ms", "--label", "brief").Stdout)
	refused(t, servertest.NewUser(t, s.URL, key).Do(http.MethodGet, "/v1/me", ""), http.StatusUnauthorized, "the key expired at")
	exits(t, servertest.Run(t, []string{"SANDCHAIN_SERVER=" + s.URL, "SANDCHAIN_API_KEY=" + key}, "runs"), 1, "expired")
	exits(t, s.Run("keys", "list"), 0, "brief")
	exits(t, s.Run("keys", "create", "--expires", "30"), 1, "with its unit")
}

func TestRunsAndWorkspacesAreListedInPages(t *testing.T) {
	s := servertest.Start(t)
	for _, name := range []string{"b", "c", "a"} {
		s.Put(name, "f", "123")
	}
	runs := []string{s.Begin(event.CodeRequested, event.CodeRequest{Code: "1", Workspace: "a"})}
	s.Follow(runs[0], nil)
	runs = append(runs, s.Begin(event.CodeRequested, event.CodeRequest{Code: "2", Workspace: "a"}))
	has(t, s.Get("/v1/workspaces?limit=2"), `{"name":"a","state":"running"`, `{"name":"b","state":"stopped"`, `"files":1,"bytes":3,`, `}],"next_cursor":"b"`)
	has(t, s.Get("/v1/workspaces?cursor=b"), `[{"name":"c"`, `"next_cursor":""`)
	has(t, s.Get("/v1/runs?limit=1&cursor="+runs[1]), `[{"id":"`+runs[0]+`","status":"done"`)
	var listed []string
	for run, err := range s.Client.Runs(t.Context()) {
		check(t, err)
		listed = slices.Insert(listed, 0, run.ID)
	}
	if !slices.Equal(listed, runs) {
		t.Errorf("listed %v, and began %v", listed, runs)
	}
	exits(t, s.Run("workspaces", "-n", "1"), 0, "running", "There are more")
}
