package workspaces

import (
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/record"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const (
	frame  = "import numpy, pandas, random\ndf = pandas.DataFrame({'a': range(100_000)});"
	sum    = "4999950000\n"
	get    = http.MethodGet
	post   = http.MethodPost
	put    = http.MethodPut
	remove = http.MethodDelete
)

// serve starts a server whose record must verify when the test ends.
func serve(t *testing.T, env ...string) *servertest.Server {
	s := servertest.Start(t, append([]string{"SANDBOX_POOL_SIZE=0"}, env...)...)
	t.Cleanup(s.Verify)
	return s
}

// onEachDatabase runs a test with the setting for each.
func onEachDatabase(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "SANDCHAIN_DATABASE_URL=") })
	t.Run("postgres", func(t *testing.T) { test(t, "SANDCHAIN_DATABASE_URL="+storetest.StartPostgres(t).NewDatabase(t)) })
}

// prints runs a cell that must find its variables.
func prints(t *testing.T, u *servertest.User, workspace, code, want string) {
	t.Helper()
	if r := u.Exec(workspace, code); r.Stdout != want || r.StateReset || r.Status != event.StatusOK {
		t.Errorf("%s in %s: want %q, got %+v", code, workspace, want, r)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	if t.Helper(); got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1000q", part, text)
		}
	}
}

// actions lists all that is on record for a workspace, oldest first.
func actions(t *testing.T, u *servertest.User, workspace string) (all []client.Execution) {
	for x, err := range u.Client.Executions(t.Context(), client.Filter{Workspace: workspace, Action: "all"}) {
		if all = append(all, x); err != nil {
			t.Fatal(err)
		}
	}
	slices.Reverse(all)
	return all
}

// kinds names those, but for the saves, which depend on timing.
func kinds(t *testing.T, u *servertest.User, workspace string) string {
	var names []string
	for _, x := range actions(t, u, workspace) {
		if x.Action != record.Save {
			names = append(names, cmp.Or(x.Action, "cell"))
		}
	}
	return strings.Join(names, " ")
}

func snapshots(t *testing.T, s *servertest.Server) []string {
	found, err := filepath.Glob(filepath.Join(s.DataDir, "snapshots", "*", "manifest.json"))
	if err != nil {
		t.Fatal(err)
	}
	for i, manifest := range found {
		found[i] = filepath.Dir(manifest)
	}
	return found
}

func awaitState(t *testing.T, u *servertest.User, workspace, state string) {
	t.Helper()
	servertest.Eventually(t, workspace+" is "+state, func() bool { return u.State(workspace).State == state })
}
