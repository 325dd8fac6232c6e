package server

import (
	"path/filepath"
	"strings"
	"testing"

	"sandchain/internal/chain/eval"
	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestEvalLoop(t *testing.T) {
	s, provider := servertest.StartWithModel(t, func(r llmtest.Request) llmtest.Reply {
		prompt := r.Prompt()
		switch {
		case strings.Contains(prompt, "Repeat"):
			return llmtest.Reply{Calls: []llmtest.Call{{Name: "legal_search", Arguments: `{"query": "fee"}`}}}
		case strings.Contains(prompt, "<tool_call>") && strings.Contains(prompt, "<tool_response>\n42\n"):
			return llmtest.Reply{Text: "Answer: 42"}
		case strings.Contains(prompt, "Double it"):
			return llmtest.Reply{Text: `<tool_call>{"name": "code_interpreter", "arguments": {"code": "print(n * 2)"}</tool_call>`}
		case strings.Contains(prompt, "loaded"):
			return llmtest.Reply{Text: "Done."}
		case strings.Contains(prompt, "a.txt"):
			return llmtest.RunCode("n = int(open('a.txt').read()); print('loaded')")
		}
		return llmtest.Reply{Text: "There is no file."}
	})
	file := filepath.Join(folderOf(t, map[string]string{"a.txt": "21", "q.jsonl": `
		{"id": "file", "earlier": ["Read it"], "question": "Double it", "files": ["a.txt"], "answers": ["42"], "final": true}
		{"question": "Repeat", "answers": ["1"]}`}), "q.jsonl")
	out := s.Run("eval", file, "--only", "loop", "--parallel", "2", "--max-tokens", "321", "--json")
	if out.Code != 0 || !strings.Contains(out.Stderr, "file: loop right") {
		t.Fatalf("%+v", out)
	}
	report := servertest.As[eval.Report](t, out.Stdout)
	if report.Loop.Correct != 1 || report.Results[0].Loop.Calls != 4 || report.Results[1].Loop.Calls != 6 || report.Chain.Questions != 0 {
		t.Error(out.Stdout)
	}
	if got := provider.Requests("")[0].MaxTokens(); got != 321 {
		t.Errorf("the reply's limit was %d", got)
	}
	wantOutput(t, s.Run("eval", file, "--only", "loop"), 0, "1/2 (50%)", "9-91%")
	wantOutput(t, s.Run("eval", file, "--parallel", "0"), 1, "at least 1")
}
