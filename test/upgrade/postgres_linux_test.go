package upgrade

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/internal/store/storetest"
	"sandchain/test/servertest"
)

// Each folder has what its release made of one database: pg_dump's output, audit head's and audit export's. In it the tenant
// research uploaded in.txt to the workspace talk and ran code twice, and the tenant finance ran code once, in between.
func TestEveryReleasesDumpBundleAndHeadOpen(t *testing.T) {
	dumps, _ := filepath.Glob("testdata/*/postgres.sql")
	if len(dumps) == 0 {
		t.Fatal("there is no dump to open")
	}
	postgres := storetest.StartPostgres(t)
	for _, dump := range dumps {
		dir, err := filepath.Abs(filepath.Dir(dump))
		check(t, err)
		url, psql := postgres.NewDatabase(t), filepath.Join(filepath.Dir(servertest.Binary(t)), "postgres", "bin", "psql")
		if out, err := exec.Command(psql, "--set", "ON_ERROR_STOP=1", "--file", dump, url).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		s, u := serve(t, t.TempDir(), "SANDCHAIN_DATABASE_URL="+url)
		old := gjson.Get(u.Get("/v1/executions"), "executions.0.execution_id").Str
		if got := u.Get("/v1/executions/" + old + "/inputs/in.txt"); got != "grüße" {
			t.Errorf("an input that is still in its workspace is %q", got)
		}
		if reply := u.Do(http.MethodPost, "/v1/executions/"+old+"/replay", ""); !strings.Contains(reply.Body, "an earlier release") {
			t.Errorf("%+v", reply)
		}
		if result := u.Exec("talk", "open('out.txt').read()"); !strings.Contains(result.Stdout, "GRÜSSE") {
			t.Errorf("%+v", result)
		}
		verify := []string{"audit", "verify", "--head", filepath.Join(dir, "postgres.head"), "--public-key", filepath.Join(dir, "record.pub")}
		// The database gains an upgrade entry for each tenant, and the new execution's two.
		for want, args := range map[string][]string{"Entries: 10;": verify, "Entries: 6;": append(verify, filepath.Join(dir, "postgres.zip"))} {
			if out := s.Run(args...); !strings.Contains(out.Stdout, want) {
				t.Errorf("want %q: %+v", want, out)
			}
		}
		checkTenantsBundle(t, s, u, 3)
	}
}
