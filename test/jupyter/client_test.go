package jupyter

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

// python runs a program that has the packages of test/clients/requirements.txt, and returns what it printed.
func python(t *testing.T, s *servertest.Server, u *servertest.User, program string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*servertest.Timeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(servertest.Binary(t)), "clients", "bin", "python"), "-c", program)
	cmd.Env, cmd.Stderr = []string{"SANDCHAIN_SERVER=" + s.URL, "SANDCHAIN_API_KEY=" + u.Key}, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v (`make bin/clients/installed` installs the client):\n%s", err, &stderr)
	}
	return string(out)
}

func TestARealClientsCellsAreOnRecord(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_LOG_LEVEL=debug")
	defer s.Verify()
	u := s.Tenant("research")
	program, err := os.ReadFile("testdata/session.py")
	if err != nil {
		t.Fatal(err)
	}
	ran := servertest.As[[]string](t, python(t, s, u, string(program)))
	var recorded []string
	for x, err := range u.Client.Executions(t.Context(), client.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		recorded = slices.Insert(recorded, 0, u.Get(x.CodeURL))
	}
	if len(ran) == 0 || !slices.Equal(recorded, ran) {
		t.Errorf("on record: %q\nwhat ran: %q", recorded, ran)
	}
	if left := u.Get("/v1/workspaces"); strings.Contains(left, "jupyter") {
		t.Errorf("workspaces were left: %s", left)
	}
	if got := python(t, s, u, servertest.Snippets(t, "jupyter.md", "python")[0]); got != "42\n" {
		t.Errorf("the manual's snippet printed %q", got)
	}
	if strings.Contains(s.Log(), u.Key) {
		t.Error("the key is in the log")
	}
}
