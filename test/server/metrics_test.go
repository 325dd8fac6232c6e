package server

import (
	"net/http"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestMetricsCountTheWorkAndNameNobody(t *testing.T) {
	s, _ := startWith(t, llmtest.Chain{Code: fibonacci}.Model())
	owner, other := s.Tenant("hush-tenant"), s.Tenant("other")
	usage := owner.Ask("hush-talk", question).Usage
	owner.Exec("hush-talk", "1/0")
	owner.Do(http.MethodGet, "/hush-path", "")
	refused(t, "no key", s.Do(http.MethodGet, "/metrics", ""), http.StatusUnauthorized, "key")

	servertest.Eventually(t, "the pool is warm again, and the last run is counted", func() bool {
		got := other.Metrics()
		return got[`sandchain_pool_sandboxes{state="warm"}`] >= 1 && got[`sandchain_runs_total{type="code.completed"}`] == 1
	})
	got := other.Metrics()
	for series, want := range map[string]int{
		`sandchain_pool_sandboxes{state="claimed"}`:                    1,
		`sandchain_claim_duration_seconds_count`:                       2,
		`sandchain_executions_total{status="ok"}`:                      1,
		`sandchain_executions_total{status="error"}`:                   1,
		`sandchain_runs_total{type="chat.answered"}`:                   1,
		`sandchain_steps_total{outcome="done",role="planner"}`:         1,
		`sandchain_tokens_total{kind="prompt",role="critic"}`:          usage.Roles["critic"].PromptTokens,
		`sandchain_queue_steps{state="leased"}`:                        0,
		`sandchain_open_runs`:                                          0,
		`sandchain_http_requests_total{code="200",route="/v1/events"}`: 2,
	} {
		if value, ok := got[series]; !ok || value != float64(want) {
			t.Errorf("%s is %v (present: %t), want %d", series, value, ok, want)
		}
	}
	if text := other.Get("/metrics"); strings.Contains(text, "hush") {
		t.Errorf("a tenant's names show in:\n%s", text)
	}
}
