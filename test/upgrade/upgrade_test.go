package upgrade

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/record"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

var keep = flag.String("keep", "", "make a data folder with this release, and keep it in testdata under this name")

const (
	apiKey = "the key of the tenant in testdata"
	tenant = "research"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a server on dir. The record's key comes from a fixed seed, so that none is kept in testdata.
func serve(t *testing.T, dir string, env ...string) (*servertest.Server, *servertest.User) {
	private, _, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "sandchain")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, record.PrivateKeyFile), []byte(private+"\n"), 0o600))
	_, model := servertest.Model(t, llmtest.Chain{Code: "text = open('in.txt').read()\nopen('out.txt', 'w').write(text.upper())\nprint(610)"}.Model())
	s := servertest.StartIn(t, dir, append(env, model)...)
	return s, servertest.NewUser(t, s.URL, apiKey)
}

// post sends an event whose id is its code.
func post(u *servertest.User, code string, headers ...string) servertest.Reply {
	return u.Post(event.CodeRequested, event.CodeRequest{Workspace: "talk", Code: code}, append(headers, "Ce-Id: "+code)...)
}

const (
	running = "__import__('time').sleep(900)"
	waiting = "open('out.txt').read()"
)

// makeFolder leaves a little of everything, and a crash's unfinished runs.
func makeFolder(t *testing.T, kept string) {
	dir := t.TempDir()
	env := []string{"SANDCHAIN_BOOTSTRAP_KEY=" + apiKey, "SANDCHAIN_BROKER_TENANT=" + tenant, "SANDCHAIN_RUN_TIMEOUT=876000h"}
	s, u := serve(t, dir, append(env, "SANDCHAIN_RETENTION=1s")...)
	pruned := u.Exec("", "'pruned'").ExecutionID
	servertest.Eventually(t, "it is pruned", func() bool { return u.Do(http.MethodGet, "/v1/executions/"+pruned+".py", "").Status == http.StatusGone })
	s.Stop(os.Interrupt)

	s, u = serve(t, dir, env...)
	u.Put("talk", "in.txt", "grüße")
	u.Ask("talk", "What is the 15th Fibonacci number?")
	if reply := u.Do(http.MethodPut, "/v1/collections/legal_docs/documents/lease.txt", "The notice period is ninety days."); reply.Status != http.StatusCreated {
		t.Fatal(reply.Body)
	}
	post(u, running)
	post(u, waiting)
	servertest.Eventually(t, "the code begins", func() bool { return strings.Contains(u.Get("/v1/executions"), "pending") })
	s.Stop(os.Kill)
	head := s.Run("audit", "head").Stdout // As the last to close the database, this also folds its log into it.
	check(t, os.Mkdir(kept, 0o755))
	check(t, os.WriteFile(filepath.Join(kept, "head"), []byte(head), 0o644))
	for _, name := range []string{"sandchain.db", record.PublicKeyFile} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(kept, name), content, 0o644))
	}
}

func TestEveryReleasesDataOpens(t *testing.T) {
	if *keep != "" {
		makeFolder(t, filepath.Join("testdata", *keep))
	}
	releases, err := os.ReadDir("testdata")
	if len(releases) == 0 {
		t.Fatal("there is no folder to open: ", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", release.Name()))))
			s, u := serve(t, dir)
			for code, want := range map[string]string{running: `"status":"unknown"`, waiting: "GRÜSSE"} {
				if reply := post(u, code, servertest.Wait); reply.Header.Get("Idempotent-Replayed") != "true" || !strings.Contains(reply.Body, want) {
					t.Errorf("the run of %s: %+v", code, reply)
				}
			}
			for path, want := range map[string]string{
				"/v1/conversations/talk": "The result is 610.", "/v1/workspaces/talk/files/in.txt": "grüße", "/v1/executions": `"pruned":true`,
				"/v1/collections/legal_docs/search?q=notice": "ninety days",
			} {
				if got := u.Get(path); !strings.Contains(got, want) {
					t.Errorf("%s lacks %q: %s", path, want, got)
				}
			}
			if answer := u.Ask("talk", "And again?"); !strings.Contains(answer.Answer, "610") || s.Do(http.MethodGet, "/v1/executions", "").Status != http.StatusUnauthorized {
				t.Errorf("a new question got %q, or the server needs no key", answer.Answer)
			}
			if out := s.Run("audit", "verify", "--head", filepath.Join(dir, "head")); !strings.Contains(out.Stdout, "executions: 5; pruned: 1") {
				t.Errorf("%+v", out)
			}
			checkTenantsBundle(t, s, u, 5)
		})
	}
}

// checkTenantsBundle sees that a tenant's bundle verifies, with all its executions from before the upgrade and after.
func checkTenantsBundle(t *testing.T, s *servertest.Server, u *servertest.User, executions int) {
	path := filepath.Join(t.TempDir(), "tenant.zip")
	check(t, os.WriteFile(path, []byte(u.Get("/v1/record/export")), 0o600))
	key := u.Do(http.MethodGet, "/v1/record/head", "").Header.Get("Sandchain-Public-Key")
	if out := s.Run("audit", "verify", path, "--public-key", key); !strings.Contains(out.Stdout, fmt.Sprintf("executions: %d;", executions)) {
		t.Errorf("%+v", out)
	}
}
