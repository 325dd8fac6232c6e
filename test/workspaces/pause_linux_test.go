package workspaces

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

var manyWorkspaces = flag.Int("workspaces", 24, "how many workspaces take turns on the sandboxes")

func TestMemorySurvivesAPauseARestartAndAResume(t *testing.T) {
	allowed, install := servertest.PackageIndex(t)
	s := serve(t, allowed)
	next := s.Exec("w", frame+"\n%pip "+install+"\nrandom.seed(5); print(random.Random(5).random())").Stdout
	server := s.Serve("w", 8000, "echo hello > page; exec python3 -m http.server")
	equal(t, "after the pause", s.Pause("w").State, "paused")
	servertest.Eventually(t, "it holds no sandbox", func() bool { return len(servertest.Mentioning(s.DataDir)) == 0 })
	equal(t, "a stored file", s.Get("/v1/workspaces/w/files/page"), "hello\n")
	s.Put("w", "page", "uploaded meanwhile")
	s.Exec("never paused", "x = 7")
	s.Stop(syscall.SIGTERM)

	s = servertest.StartIn(t, s.DataDir, allowed)
	holds(t, s.Workspace(http.StatusOK, post, "w/resume", ""), `"state":"running"`, `"state_reset":false`)
	equal(t, "the server's reply", s.Get("/v1/workspaces/w/ports/8000/page"), "uploaded meanwhile")
	prints(t, s.User, "w", "import greet; print(df.a.sum()); print(greet.WORD); print(random.random())", sum+"hello\n"+next)
	prints(t, s.User, "never paused", "x", "7\n")
	s.Workspace(http.StatusOK, remove, "w/processes/"+server.ID, "")
	holds(t, s.Ended("w", server).Stderr, `"GET / HTTP`, `"GET /page HTTP`)
	equal(t, "the record", kinds(t, s.User, "w"), "cell process open_port pause resume open_port cell")
	servertest.Eventually(t, "the snapshots are used up", func() bool { return len(snapshots(t, s)) == 0 })
}

func TestAnIdleWorkspacePausesAndABusyOneDoesNot(t *testing.T) {
	s := serve(t, "SANDCHAIN_IDLE_TIMEOUT=300ms")
	s.Spawn("busy", "while sleep .2; do echo; done")
	s.Exec("w", "x = 7")
	quiet := s.Spawn("w", "read; echo $REPLY")
	awaitState(t, s.User, "w", "paused")
	s.Workspace(http.StatusNoContent, post, "w/processes/"+quiet.ID+"/input", "woken\n")
	equal(t, "the process", s.Ended("w", quiet).Stdout, "woken\n")
	prints(t, s.User, "w", "x", "7\n")
	equal(t, "the busy one", kinds(t, s.User, "busy"), "resume process")
	holds(t, s.Get("/v1/executions?workspace=w"), quiet.ID)
	if strings.Contains(s.Get("/v1/executions?workspace=w"), "pause") {
		t.Error("a list of executions shows pauses unasked")
	}
}

// With -workspaces 200, this writes 17 GB of snapshots.
func TestWorkspacesTakeTurnsOnFewSandboxes(t *testing.T) {
	s := serve(t, "SANDCHAIN_MAX_SANDBOXES=8")
	var peaks []int64
	for round := range 3 {
		s.ResetPeakMemory()
		var users errgroup.Group
		users.SetLimit(6)
		for i := range *manyWorkspaces {
			users.Go(func() error {
				prints(t, s.User, fmt.Sprint("w", i), fmt.Sprintf("n = globals().get('n', %d) + 1; print(n)", 10*i), fmt.Sprintln(10*i+round+1))
				return nil
			})
		}
		_ = users.Wait()
		peaks = append(peaks, s.PeakMemory()>>20)
	}
	if t.Log("the server's peak in each round, in MiB:", peaks); peaks[2] > peaks[0]+peaks[0]/4 {
		t.Error("the server's memory grew")
	}
}

func TestASnapshotThatCannotBeTrustedGivesBackTheFilesAndTheReason(t *testing.T) {
	for reason, test := range map[string]struct {
		env    string
		damage func(folder string) error
	}{
		"damaged": {damage: func(folder string) error {
			pages, err := os.OpenFile(filepath.Join(folder, "pages.img"), os.O_WRONLY, 0)
			if err == nil {
				_, err = pages.WriteAt([]byte("a few wrong bytes"), 1<<20)
			}
			return errors.Join(err, pages.Close())
		}},
		"missing":                     {damage: os.RemoveAll},
		"change of the limits":        {env: "SANDCHAIN_MAX_OUTPUT=2MiB"},
		"SANDCHAIN_SNAPSHOT_LIFETIME": {env: "SANDCHAIN_SNAPSHOT_LIFETIME=1ms"},
	} {
		t.Run(reason, func(t *testing.T) {
			s := serve(t)
			s.Exec("w", "x = 7")
			process := s.Spawn("w", "echo kept > f; echo printed; sleep 900")
			servertest.Eventually(t, "the file is written", func() bool { return s.Do(get, "/v1/workspaces/w/fs?path=f", "").Body == "kept\n" })
			s.Pause("w")
			s.Stop(os.Interrupt)
			if test.damage != nil {
				equal(t, "damaging it", test.damage(snapshots(t, s)[0]), nil)
			}
			s = servertest.StartIn(t, s.DataDir, cmp.Or(test.env, "SANDBOX_POOL_SIZE=0"))
			if strings.Contains(test.env, "LIFETIME") {
				awaitState(t, s.User, "w", "stopped")
			}
			r := s.Exec("w", "'x' in dir(), open('f').read()")
			if holds(t, r.Reason, reason); !r.StateReset || r.Stdout != "(False, 'kept\\n')\n" {
				t.Errorf("%+v", r)
			}
			if ended := s.Ended("w", process); ended.Status != event.StatusCancelled || ended.Stdout != "printed\n" {
				t.Errorf("its process: %+v", ended)
			}
			equal(t, "afterwards", s.State("w").StateReset, false)
		})
	}
}

func TestOnlyAutomaticSnapshotsAreDroppedForTheBudgetAndOnlyOthersAreStorage(t *testing.T) {
	s := serve(t, "SANDCHAIN_MAX_SANDBOXES=1", "SANDCHAIN_TENANT_STORAGE=5MiB")
	other, own := s.Tenant("other"), s.Tenant("own")
	other.Exec("asked", "x = 1")
	other.Pause("asked")
	holds(t, other.Do(put, "/v1/workspaces/w/files/f", "x").Body, "SANDCHAIN_TENANT_STORAGE")
	for _, name := range []string{"oldest", "newer", "last"} {
		own.Exec(name, "x = 1")
	}
	s.Stop(os.Interrupt)
	var size int64
	for _, folder := range snapshots(t, s) {
		info, _ := os.Stat(filepath.Join(folder, "pages.img"))
		size = max(size, info.Size())
	}

	s = servertest.StartIn(t, s.DataDir, fmt.Sprint("SANDCHAIN_SNAPSHOT_BUDGET=", size*5/2))
	other, own = servertest.NewUser(t, s.URL, other.Key), servertest.NewUser(t, s.URL, own.Key)
	awaitState(t, own, "oldest", "stopped")
	prints(t, own, "newer", "x", "1\n")
	equal(t, "the one that was asked for", other.State("asked").State, "paused")
	other.Workspace(http.StatusNoContent, remove, "asked", "")
	servertest.Eventually(t, "only one snapshot is left", func() bool { return len(snapshots(t, s)) == 1 })
}

func TestAWorkspaceKeepsItsSettings(t *testing.T) {
	s := serve(t)
	s.Workspace(http.StatusCreated, put, "w", `{"env": {"A": "1", "B": "2"}, "labels": {"team": "a"}, "memory_mb": 512}`)
	holds(t, s.Workspace(http.StatusOK, put, "w", `{"labels": {"team": "b"}}`), `"state":"stopped"`, `"memory_mb":512`, `"A":"1"`, `"team":"b"`)
	cell := servertest.As[event.Result](t, s.Post(event.CodeRequested, `{"workspace": "w", "code": "!echo $A$B", "env": {"B": "3"}}`, servertest.Wait).Body)
	equal(t, "a cell and a process", cell.Stdout+s.Spawn("w", "echo $A$B", servertest.Wait).Result.Stdout, "13\n12\n")
	holds(t, s.Do(post, "/v1/executions/"+cell.ExecutionID+"/replay", "").Body, `"matches":true`)
	for body, words := range map[string]string{
		`{"image": "absent"}`: "standard", `{"memory_mb": 1}`: "memory_mb", `{"memory_mb": "1"}`: "whole number", `{"env": {"a b": ""}}`: "a b",
		`{"labels": {"a": "\n"}}`: "labels", `{"state": "paused"}`: "not known", `[]`: "object",
	} {
		holds(t, s.Workspace(http.StatusBadRequest, put, "w", body), words)
	}
	holds(t, s.Workspace(http.StatusOK, post, "w/pause", `{"memory": false}`), `"state":"stopped"`, `"state_reset":true`, "on request")
	for _, route := range []string{"pause", "resume", "fork"} {
		holds(t, s.Workspace(http.StatusNotFound, post, "absent/"+route, map[string]string{"fork": `{"name": "x"}`}[route]), "no workspace")
	}
}

func TestContextsAreStartedListedAndEnded(t *testing.T) {
	s := serve(t)
	holds(t, s.Workspace(http.StatusCreated, post, "w/contexts", `{"language": "sh", "name": "b"}`), `"language":"bash"`)
	holds(t, s.Workspace(http.StatusBadRequest, post, "w/contexts", `{"language": "cobol"}`), "python")
	s.Exec("w", "x = 1")
	holds(t, s.Get("/v1/workspaces/w/contexts"), `"language":"bash","name":"b"`, `"language":"python","name":""`)
	s.Workspace(http.StatusNoContent, remove, "w/contexts/python", "")
	s.Workspace(http.StatusNotFound, get, "w/contexts/python", "")
	s.Workspace(http.StatusOK, get, "w/contexts/bash/b", "")
	prints(t, s.User, "w", "'x' in dir()", "False\n")
}
