//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"sandchain/pkg/audit"
)

func TestAReplayASecretAndAnExport(t *testing.T) {
	c := connect(t)
	workspace, began := strings.ToLower(rand.Text()), time.Now().Add(-time.Minute)
	c.Put(workspace, "in.txt", "kept")
	c.Exec(workspace, "import random; first = random.random()")
	result := c.Exec(workspace, "first, random.random(), open('in.txt').read()")
	c.Do(http.MethodDelete, "/v1/workspaces/"+workspace, "")
	if replay, err := c.Client.Replay(t.Context(), result.ExecutionID); err != nil || !replay.Matches || replay.EarlierCells != 1 {
		t.Errorf("%+v, %v", replay, err)
	}

	// The gateway encrypts it, and the interpreter must be able to read it.
	secret, err := c.Client.PutSecret(t.Context(), "E2E_TOKEN", rand.Text(), []string{"a.test"})
	defer c.Do(http.MethodDelete, "/v1/secrets/E2E_TOKEN", "")
	if got := c.Exec("", "import os; print(os.environ['E2E_TOKEN'])"); err != nil || got.Stdout != secret.Placeholder+"\n" {
		t.Errorf("%+v, %v", got, err)
	}

	var bundle bytes.Buffer
	if err := c.Client.Export(t.Context(), &bundle, began, time.Time{}); err != nil {
		t.Fatal(err)
	}
	archive, _ := zip.NewReader(bytes.NewReader(bundle.Bytes()), int64(bundle.Len()))
	if report, err := audit.VerifyBundle(archive, c.field("configmap/record-key", ".data.public")); err != nil || report.Executions < 4 {
		t.Errorf("%+v, %v", report, err)
	}
}
