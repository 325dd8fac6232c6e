package e2b

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return string(out)
}

func TestTheSDKs(t *testing.T) {
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer allowed.Close()
	s := serve(t, "SANDCHAIN_ALLOWED_DOMAINS="+allowed.Listener.Addr().String())
	for _, sdk := range []struct {
		name, program, script string
		args                  []string
	}{
		{"new Python", "new/bin/python", "python_sdk.py", []string{"-"}},
		{"old Python", "old/bin/python", "python_sdk.py", []string{"-"}},
		{"JavaScript", "node/bin/node", "javascript_sdk.mjs", []string{"--test-force-exit", "--input-type=module", "-"}},
	} {
		t.Run(sdk.name, func(t *testing.T) {
			script, err := os.Open(filepath.Join("testdata", sdk.script))
			if err != nil {
				t.Fatal(err)
			}
			defer script.Close()
			key, ledger := newKey(t, s, strings.ReplaceAll(strings.ToLower(sdk.name), " ", "-")), filepath.Join(t.TempDir(), "ledger")
			cmd := servertest.E2B(t, s.URL, key, sdk.program, sdk.args...)
			cmd.Stdin, cmd.Env = script, append(cmd.Env, "ALLOWED_URL="+allowed.URL, "LEDGER="+ledger)
			run(t, cmd)
			checkRecord(t, servertest.NewUser(t, s.URL, key), ledger)
		})
	}
}

// checkRecord looks on the record for each cell, command and write that a program noted in its ledger.
func checkRecord(t *testing.T, u *servertest.User, ledger string) {
	recorded := map[[2]string][]string{} // the code of each, by sandbox and action
	for x, err := range u.Client.Executions(t.Context(), client.Filter{Action: "all"}) {
		if err != nil {
			t.Fatal(err)
		}
		at := [2]string{x.Workspace, cmp.Or(x.Action, "cell")}
		recorded[at] = append(recorded[at], u.Get(x.CodeURL))
	}
	noted, _ := os.ReadFile(ledger)
	kinds := map[string]bool{}
	for line := range strings.Lines(string(noted)) {
		note := servertest.As[[3]string](t, line)
		at := [2]string(note[:2])
		kinds[at[1]] = true
		found := slices.IndexFunc(recorded[at], func(code string) bool {
			// An action's code is a line of bash, whose last word is the command or the path.
			quoted := "'" + strings.ReplaceAll(note[2], "'", `'\''`) + "'"
			return code == note[2] || strings.HasSuffix(code, " "+note[2]+"\n") || strings.HasSuffix(code, " "+quoted+"\n")
		})
		if found < 0 {
			t.Errorf("%q is not on record, among %q", note, recorded[at])
		} else {
			recorded[at] = slices.Delete(recorded[at], found, found+1)
		}
	}
	if len(kinds) != 3 {
		t.Errorf("the ledger should have cells, commands and writes, and has %v", kinds)
	}
}

func TestTheManualsSnippets(t *testing.T) {
	s := serve(t)
	for page, want := range map[string]string{"../README.md": "42\nhello\n", "e2b.md": "line 3\n"} {
		snippets := slices.DeleteFunc(servertest.Snippets(t, page, "python"), func(code string) bool { return !strings.Contains(code, "import Sandbox") })
		if len(snippets) != 1 {
			t.Fatalf("%s has %d snippets for E2B's SDK, and one is tested", page, len(snippets))
		}
		if got := run(t, servertest.E2B(t, s.URL, "e2b_00", "new/bin/python", "-c", snippets[0])); got != want {
			t.Errorf("that of %s should print %q, and printed %q", page, want, got)
		}
	}
}
