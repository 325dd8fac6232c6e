package clients

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

// doubling runs code whose second part works only in the workspace of the first.
var doubling = llmtest.Chain{CodeFor: func(prompt string) string {
	if strings.Contains(prompt, "Now double it.") {
		return "print(2 * result)"
	}
	return "fib = lambda n: n if n < 2 else fib(n - 1) + fib(n - 2)\nresult = fib(15)\nprint(result)"
}}

// pythonPath returns the interpreter that has the packages of requirements.txt.
func pythonPath(t *testing.T) string {
	python := filepath.Join(filepath.Dir(servertest.Binary(t)), "clients", "bin", "python")
	if _, err := os.Stat(python); err != nil {
		t.Fatalf("run `make bin/clients/installed` first: %v", err)
	}
	return python
}

func TestTheManualsPythonSnippets(t *testing.T) {
	s, _ := servertest.StartWithModel(t, doubling.Model())
	defer s.Verify()
	key, bin := s.Tenant("research").Key, t.TempDir()
	if err := os.Symlink(servertest.Binary(t), filepath.Join(bin, "sandchain")); err != nil {
		t.Fatal(err)
	}
	python := pythonPath(t)
	tests := []struct {
		name   string
		prints []string
	}{
		{"mcp", []string{"42\n", "image/png"}},
		{"mcp with a pinned workspace", []string{"notes.txt\n", "is a copy of \"chat-17\"", "['a', 'b']\n['a']\n"}},
		{"mcp on stdio", []string{"1267650600228229401496703205376"}},
		{"openai", []string{"['sandchain']", "The result is 610.", "The result is 1220."}},
		{"cloudevents", []string{"dev.sandchain.code.completed 42"}},
	}
	snippets := servertest.Snippets(t, "clients.md", "python")
	if len(snippets) != len(tests) {
		t.Fatalf("the manual has %d snippets, and %d are tested", len(snippets), len(tests))
	}
	for i, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), servertest.Timeout)
			defer cancel()
			cmd := exec.CommandContext(ctx, python, "-c", snippets[i])
			cmd.Dir, cmd.Env = bin, []string{"PATH=" + bin, "SANDCHAIN_SERVER=" + s.URL, "SANDCHAIN_API_KEY=" + key}
			out, err := cmd.CombinedOutput()
			for _, want := range test.prints {
				if err != nil || !strings.Contains(string(out), want) {
					t.Fatalf("%v; it should print %q, and printed:\n%s", err, want, out)
				}
			}
		})
	}
}
