package server

import (
	"database/sql"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/audit"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// prints fails the test unless a command exited with code, and printed word.
func prints(t *testing.T, out servertest.Output, code int, word string) {
	t.Helper()
	if out.Code != code || !strings.Contains(out.Stdout+out.Stderr, word) {
		t.Errorf("want exit %d and %q, got %+v", code, word, out)
	}
}

func TestRetentionPrunesAndTheRecordStillVerifies(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_RETENTION=1s")
	result := s.Exec("w", "open('f', 'w').write('old')")
	servertest.Eventually(t, "the workspace is pruned", func() bool { return s.Do(http.MethodGet, "/v1/workspaces/w/files", "").Status == http.StatusNotFound })
	servertest.Eventually(t, "the execution is pruned", func() bool { return s.Do(http.MethodGet, result.Files[0].URL, "").Status == http.StatusGone })
	run := executions(t, s.User, client.Filter{})[0].Run
	refused(t, "its run", s.Do(http.MethodGet, "/v1/runs/"+run, ""), http.StatusNotFound, "no run")
	prints(t, s.Run("audit", "verify"), 0, "executions: 1; pruned: 1")
}

func TestABackupRestoresAndASavedHeadShowsTheRollback(t *testing.T) {
	s, dir := servertest.Start(t), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	s.Exec("w", "open('f', 'w').write('kept')")
	running := beginSlowly(t, s.User, "900")
	waiting := s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "'once'"})
	prints(t, s.Run("backup", in("back up?")), 0, "Executions: 2")
	prints(t, s.Run("backup", in("back up?")), 1, "not empty")
	prints(t, s.Run("restore", in("back up?")), 1, "not empty")
	s.Do(http.MethodPost, "/v1/runs/"+running+"/cancel", "")
	resultOf(t, s.User, waiting)
	if err := os.WriteFile(in("head"), []byte(s.Run("audit", "head").Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	prints(t, s.Run("audit", "export", in("new.zip")), 0, "Wrote")

	saved := contents(t, in("back up?"))
	prints(t, servertest.Run(t, nil, "restore", in("back up?"), "--data-dir", in("restored")), 0, "Executions: 2")
	if !maps.Equal(saved, contents(t, in("back up?"))) {
		t.Error("restoring changed the backup")
	}
	prints(t, servertest.Run(t, nil, "audit", "export", in("old.zip"), "--data-dir", in("restored")), 0, "Wrote")
	key := filepath.Join(s.DataDir, "record.pub")
	prints(t, servertest.Run(t, nil, "audit", "verify", in("new.zip"), "--public-key", key, "--head", in("head")), 0, "executions: 3")
	prints(t, servertest.Run(t, nil, "audit", "verify", in("old.zip"), "--public-key", key, "--head", in("head")), 1, "rolled back")
	prints(t, servertest.Run(t, nil, "audit", "verify", in("new.zip")), 1, "--public-key")
	prints(t, servertest.Run(t, nil, "audit", "verify", in("new.zip"), "--public-key", "absent.pub"), 1, "no such file")

	restored := servertest.StartIn(t, in("restored"))
	defer restored.Verify()
	if result := resultOf(t, restored.User, waiting); result.Status != event.StatusCancelled {
		t.Errorf("code that ran after the backup: %+v", result)
	}
	if file := restored.Get("/v1/workspaces/w/files/f"); file != "kept" {
		t.Error(file)
	}
}

// contents describes each file and folder under dir.
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			found[path] = audit.Digest(content) + info.ModTime().String()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAKeyForANewFolderComesWithAWarning(t *testing.T) {
	dir := t.TempDir()
	for _, isNew := range []bool{true, false} {
		if out := servertest.Run(t, nil, "keys", "create", "--data-dir", dir); out.Code != 0 || strings.Contains(out.Stderr, "holds no database") != isNew {
			t.Errorf("new: %t: %+v", isNew, out)
		}
	}
}

func TestAFolderFromALaterReleaseIsRefusedUntouched(t *testing.T) {
	closed, crashed := t.TempDir(), t.TempDir()
	prints(t, servertest.Run(t, nil, "keys", "create", "--data-dir", closed), 0, "sc_")
	db, err := sql.Open("sqlite", filepath.Join(closed, "sandchain.db"))
	if err == nil {
		_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	}
	if err == nil {
		err = os.CopyFS(crashed, os.DirFS(closed)) // The new version is still only in the log.
	}
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{closed, crashed} {
		before := contents(t, dir)
		for _, command := range []string{"serve --addr 127.0.0.1:0", "keys create", "audit verify"} {
			prints(t, servertest.Run(t, nil, append(strings.Fields(command), "--data-dir", dir)...), 1, "later release")
			if after := contents(t, dir); !maps.Equal(before, after) {
				t.Fatalf("%s changed\n%v\nto\n%v", command, before, after)
			}
		}
	}
}
