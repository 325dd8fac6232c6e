package server

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// checkTrace fails the test unless a question that ran code once left one whole tree of spans.
func checkTrace(t *testing.T, c *collector, run string) {
	t.Helper()
	const workflow = "invoke_workflow chat.requested"
	want := map[string]int{
		" > " + workflow: 1, workflow + " > execute_tool code_interpreter": 1, workflow + " > invoke_agent aggregator": 1,
		workflow + " > invoke_agent planner": 1, "invoke_agent planner > chat": 1,
		workflow + " > invoke_agent specialist": 2, "invoke_agent specialist > chat": 2,
		workflow + " > invoke_agent synthesizer": 1,
		workflow + " > invoke_agent critic":      1, "invoke_agent critic > chat": 1,
	}
	servertest.Eventually(t, "the spans come", func() bool { return len(c.Trace(run)) >= 12 })
	names, got := map[string]string{}, map[string]int{}
	for _, span := range c.Trace(run) {
		if names[string(span.SpanId)] = span.Name; strings.HasPrefix(span.Name, "chat ") {
			names[string(span.SpanId)] = "chat"
		}
	}
	for _, span := range c.Trace(run) {
		got[names[string(span.ParentSpanId)]+" > "+names[string(span.SpanId)]]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the trace is %v, want %v", got, want)
	}
}

func TestARunIsOneTraceAndItsLogHoldsNoSecret(t *testing.T) {
	const modelKey = "sk-the-models-key"
	for _, content := range []bool{false, true} {
		c := collect(t)
		s, _ := startWith(t, llmtest.Chain{Code: fibonacci}.Model(), append(c.Env, "SANDCHAIN_LOG_LEVEL=debug", "OPENAI_API_KEY="+modelKey,
			fmt.Sprint("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=", content))...)
		user := s.Tenant("research")
		reply := user.Post(event.ChatRequested, event.ChatRequest{Message: question}, servertest.Wait)
		s.Stop(syscall.SIGTERM)
		checkTrace(t, c, reply.RunID())

		var tokens int
		for _, span := range c.Trace(reply.RunID()) {
			for _, a := range span.Attributes {
				if strings.HasPrefix(a.Key, "gen_ai.usage.") {
					tokens += int(a.Value.GetIntValue())
				}
			}
		}
		spans := fmt.Sprint(c.Trace(reply.RunID()))
		if used := servertest.As[event.Answer](t, reply.Body).Usage; tokens != used.TotalTokens || strings.Contains(spans, "Fibonacci") != content {
			t.Errorf("with content %t and %d tokens used, the spans count %d: %s", content, used.TotalTokens, tokens, spans)
		}
		if !strings.Contains(s.Log(), `"msg":"a run ended","run":"`+reply.RunID()) || strings.Contains(s.Log(), "Fibonacci") {
			t.Errorf("the log lacks the run, or holds the question:\n%s", s.Log())
		}
		for _, secret := range []string{modelKey, user.Key, collectorKey, "PRIVATE+KEY"} {
			if strings.Contains(s.Log()+spans, secret) {
				t.Errorf("%q is in the log or the trace", secret)
			}
		}
	}
}
