package servertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// E2B prepares a program in bin/e2b, which has E2B's SDKs, to use the server at a URL. The program is new/bin/python,
// old/bin/python or node/bin/node. Both of the SDKs' addresses are set: without either, they would call E2B's own service.
func E2B(t testing.TB, server, key, program string, args ...string) *exec.Cmd {
	t.Helper()
	dir, _ := filepath.Abs("../../bin/e2b")
	if _, err := os.Stat(filepath.Join(dir, "installed")); err != nil || server == "" {
		t.Fatalf("E2B's SDKs need a server (%q), and `make bin/e2b/installed`: %v", server, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*Timeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(dir, program), args...)
	cmd.Dir, cmd.Env = dir, []string{"E2B_API_URL=" + server, "E2B_SANDBOX_URL=" + server, "E2B_API_KEY=" + key, "PYTHONDONTWRITEBYTECODE=1"}
	return cmd
}
