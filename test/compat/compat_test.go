package compat

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

// build copies a program out of the checkout, and builds it with the commands in docs/clients.md. Modules come only
// from the local cache.
func build(t *testing.T, source string) (binary string) {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(checkout, "docs/clients.md"))
	recipe := regexp.MustCompile("(?s)```sh\n(go mod edit .*?)```").FindSubmatch(page)
	if recipe == nil {
		t.Fatalf("docs/clients.md has no commands that begin with go mod edit (%v)", err)
	}
	module := t.TempDir()
	if err := os.CopyFS(module, os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	copyRequirements(t, filepath.Join(checkout, "go.mod"), filepath.Join(module, "go.mod"))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", string(recipe[1]))
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "SANDCHAIN="+checkout, "GOPROXY=off", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(module, "program")
}

// copyRequirements adds one go.mod's requirements to another. Without them Go would work out the versions itself, from
// go.mod files that building Sandchain never downloads, and so would need the network.
func copyRequirements(t *testing.T, from, to string) {
	t.Helper()
	source, sourceErr := os.ReadFile(from)
	target, targetErr := os.ReadFile(to)
	for _, block := range regexp.MustCompile(`(?ms)^require \(.*?^\)\n`).FindAll(source, -1) {
		target = append(target, block...)
	}
	if err := errors.Join(sourceErr, targetErr, os.WriteFile(to, target, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestProgramsOfEarlierReleasesBuildAndRun(t *testing.T) {
	releases, err := os.ReadDir("testdata")
	if err != nil || len(releases) == 0 {
		t.Fatalf("testdata holds no programs (%v)", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			binary := build(t, filepath.Join("testdata", release.Name()))
			server, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "print(6 * 7)"}.Model())
			user := server.Tenant("acme")

			// The program uses the API, and then checks the record of what it did.
			run := func(args ...string) {
				t.Helper()
				if out, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != "ok" {
					t.Fatalf("%s: %v\n%s", args[0], err, out)
				}
			}
			run("client", server.URL, user.Key)
			bundle := filepath.Join(t.TempDir(), "record.zip")
			if out := server.Run("audit", "export", bundle); out.Code != 0 {
				t.Fatal(out.Stderr)
			}
			run("audit", bundle, filepath.Join(server.DataDir, "record.pub"))
		})
	}
}
