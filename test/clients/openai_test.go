package clients

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

type object = map[string]any

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// chat returns a request whose messages are by turns the user's and the assistant's.
func chat(stream bool, contents ...any) string {
	var messages []object
	for i, content := range contents {
		messages = append(messages, object{"role": []string{"user", "assistant"}[i%2], "content": content})
	}
	return encode(object{"model": "sandchain", "messages": messages, "stream": stream, "stream_options": object{"include_usage": true}})
}

func complete(t *testing.T, u *servertest.User, contents ...any) (answer, conversation string) {
	t.Helper()
	reply := u.Do(http.MethodPost, "/v1/chat/completions", chat(false, contents...))
	if reply.Status != http.StatusOK {
		t.Fatal(reply.Body)
	}
	run := u.Get("/v1/runs/" + reply.Header.Get("Sandchain-Run"))
	return gjson.Get(reply.Body, "choices.0.message.content").Str, gjson.Get(run, "conversation").Str
}

func TestAStreamHoldsOnlyTheAcceptedAnswer(t *testing.T) {
	var drafts atomic.Int64
	accepted := strings.Repeat("The sécond draft. ", 300) + "End."
	s, _ := servertest.StartWithModel(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case r.Role == "synthesizer":
			return llmtest.Reply{Text: []string{accepted, "The first draft."}[drafts.Add(1)%2]}
		case r.Role == "critic" && drafts.Load() == 1:
			return llmtest.Chain{Objection: "Too short."}.Model()(r)
		}
		// Two tasks need a synthesizer, and their code gives the critic evidence to review.
		return llmtest.Chain{Specialists: []string{"general", "finance"}, Code: "print(1)"}.Model()(r)
	})
	body := s.Do(http.MethodPost, "/v1/chat/completions", chat(true, "Write twice.")).Body
	var text, finish string
	var tokens int64
	for line := range strings.Lines(body) {
		chunk := gjson.Parse(strings.TrimPrefix(line, "data: "))
		text, finish = text+chunk.Get("choices.0.delta.content").Str, finish+chunk.Get("choices.0.finish_reason").Str
		tokens += chunk.Get("usage.total_tokens").Int()
	}
	if !strings.HasPrefix(text, accepted) || strings.Contains(text, "first draft") || drafts.Load() != 2 || finish != "stop" || tokens == 0 || !strings.HasSuffix(body, "data: [DONE]\n\n") {
		t.Errorf("%d drafts gave:\n%s", drafts.Load(), body)
	}
}

func TestAChatKeepsItsWorkspaceUntilItIsEdited(t *testing.T) {
	code := "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.savefig('a plot (1).png')\nplt.close()\nprint(open('n.txt').read())"
	s, provider := servertest.StartWithModel(t, llmtest.Chain{Code: code}.Model())
	u := s.Tenant("research")
	question := []object{
		{"type": "text", "text": "Plot it."},
		{"type": "file", "file": object{"filename": "n.txt", "file_data": "data:text/plain;base64," + base64.StdEncoding.EncodeToString([]byte("42"))}},
	}
	answer, first := complete(t, u, question)
	link := regexp.MustCompile(`!\[.*\]\(` + s.URL + `(/v1/[^)]+)\)`).FindStringSubmatch(answer)
	if link == nil || !strings.Contains(answer, "42") {
		t.Fatal(answer)
	}
	if picture := s.Do(http.MethodGet, link[1], ""); !strings.HasPrefix(picture.Body, "\x89PNG") || picture.Header.Get("Cross-Origin-Resource-Policy") != "cross-origin" {
		t.Errorf("with no key, its link gives %v %.200q", picture.Header, picture.Body)
	}

	if _, edited := complete(t, u, question, "Some other answer.", "Go on."); edited == first {
		t.Error("a chat with another answer joined the conversation")
	}
	if planned := provider.Requests("planner"); !strings.Contains(planned[len(planned)-1].Prompt(), "Some other answer.") {
		t.Error("the model was not shown the earlier turns")
	}
	if _, next := complete(t, u, question, answer+"\n", "Go on."); next != first {
		t.Error("a follow-up began a new conversation")
	}
	if again, branch := complete(t, u, question, answer, "Go on."); branch == first || !strings.Contains(again, "42") {
		t.Errorf("a regenerated answer joined the conversation, or lost its file: %s", again)
	}
}

func TestBadCompletionsAreRefusedInOpenAIsForm(t *testing.T) {
	s := servertest.Start(t)
	const question = `"messages": [{"role": "user", "content": "Hello"}]`
	part := func(part object) string { return chat(false, []object{{"type": "text", "text": "Look."}, part}) }
	for _, test := range []struct {
		body   string
		status int
		names  string
	}{
		{`[`, 400, "JSON object"},
		{`{}`, 400, "messages"},
		{`{"messages": "Hello"}`, 400, `"messages"`},
		{`{"messages": [{"role": "robot"}]}`, 400, "messages[0].role"},
		{chat(false, "Hello", "Hi"), 400, "role is user"},
		{chat(false, 7), 400, "messages[0].content"},
		{chat(false, strings.Repeat("x", 256<<10+1)), 413, "limit"},
		{part(object{"type": "image_url", "image_url": object{"url": "http://127.0.0.1:1/a.png"}}), 400, "data: URL"},
		{part(object{"type": "file", "file": object{"filename": "../a", "file_data": "YQ=="}}), 400, "relative name"},
		{`{"model": "gpt", ` + question + `}`, 404, `"sandchain"`},
		{`{"n": 2, ` + question + `}`, 400, `"n"`},
		{`{"tool_choice": {"type": "function"}, ` + question + `}`, 400, "tool_choice"},
		{`{"response_format": {"type": "json_object"}, ` + question + `}`, 400, "response_format"},
		{`{` + question + `}`, 502, "OPENAI_API_BASE"},
	} {
		reply := s.Do(http.MethodPost, "/v1/chat/completions", test.body)
		if reply.Status != test.status || !strings.Contains(gjson.Get(reply.Body, "error.message").Str, test.names) {
			t.Errorf("%.100s got %d %s", test.body, reply.Status, reply.Body)
		}
	}
	if body := s.Do(http.MethodPost, "/v1/chat/completions", chat(true, "Hello")).Body; !strings.Contains(body, `"error":{`) || strings.Contains(body, "[DONE]") {
		t.Errorf("a failed stream is %s", body)
	}
}

func TestLeavingCancelsTheRun(t *testing.T) {
	const forever = "import time; time.sleep(600)"
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: forever}.Model(), "SANDBOX_EXEC_TIMEOUT=10m")
	leaveOnceRunning := func(leave func()) {
		latest := func(status string) func() bool {
			return func() bool { return gjson.Get(s.Get("/v1/executions"), "executions.0.status").Str == status }
		}
		servertest.Eventually(t, "the code runs", latest("pending"))
		leave()
		servertest.Eventually(t, "the code is cancelled", latest("cancelled"))
	}
	response, err := s.Open(http.MethodPost, "/v1/chat/completions", strings.NewReader(chat(true, "Wait.")))
	if err != nil {
		t.Fatal(err)
	}
	leaveOnceRunning(func() { response.Body.Close() })

	ctx, cancel := context.WithCancel(t.Context())
	session := connectStdio(t, s)
	go func() {
		_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "run_python", Arguments: object{"code": forever}})
	}()
	leaveOnceRunning(cancel)
}
