package workspaces

import (
	"bufio"
	"encoding/base64"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAProcessOutlivesItsRequestsAndEndsOnRecord(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database string) {
		allowed, install := servertest.PackageIndex(t)
		s := serve(t, database, allowed)
		s.Put("w", "given", "one\n")
		p := s.Spawn("w", "cat given; cat > made; pip "+install+" 2>/dev/null; echo two >&2; exit 3")
		route := "w/processes/" + p.ID
		reply, err := s.Open(get, "/v1/workspaces/"+route+"/output", nil)
		if err != nil {
			t.Fatal(err)
		}
		first, _ := bufio.NewReader(reply.Body).ReadString('}')
		_ = reply.Body.Close()
		holds(t, first, "id: 4\nevent: output", base64.StdEncoding.EncodeToString([]byte("one\n")))
		holds(t, s.Get("/v1/workspaces/w/processes"), p.ID, `"status":"pending"`)
		holds(t, s.Get("/v1/executions/"+p.ExecutionID+".sh"), "bash -c 'cat given;")
		equal(t, "its input on record", s.Get("/v1/executions/"+p.ExecutionID+"/inputs/given"), "one\n")

		s.Workspace(http.StatusNoContent, post, route+"/input?close=true", "typed")
		rest := s.Workspace(http.StatusOK, get, route+"/output", "", "Last-Event-ID: 4")
		if holds(t, rest, `"stream":"stderr","offset":4`, "event: end", `"exit_code":3`); strings.Contains(rest, `"offset":0`) {
			t.Errorf("output came twice: %s", rest)
		}
		r := s.Ended("w", p)
		if r.Stdin != "typed" || s.Get("/v1/workspaces/w/files/made") != "typed" || len(r.Files) != 1 || len(r.Connections) == 0 || !r.Connections[0].Allowed {
			t.Errorf("%+v", r)
		}
		prints(t, s.User, "w", "import greet; print(greet.WORD)", "hello\n")
		equal(t, "the list", s.Get("/v1/workspaces/w/processes"), `{"processes":[]}`+"\n")
		holds(t, s.Workspace(http.StatusConflict, post, route+"/signal", ""), "has ended")
		holds(t, s.Do(post, "/v1/executions/"+p.ExecutionID+"/replay", "").Body, "not a cell")

		s.Pause("w")
		holds(t, s.Get("/v1/workspaces/"+route+"/output"), `"stream":"stdout"`, "event: end")
		equal(t, "after reading an ended process", s.State("w").State, "paused")
	})
}

func TestBadRequestsForProcessesNameTheirCause(t *testing.T) {
	s := serve(t)
	for body, words := range map[string]string{
		`{}`: "argv", `{"argv": "ls"}`: "list of strings", `{"argv": ["ls -l"]}`: "separate strings", `{"argv": ["ls", "\u0000"]}`: "NUL",
		`{"argv": ["ls"], "cwd": "absent"}`: "no folder", `{"argv": ["ls"], "terminal": true}`: "columns", `{"argv": ["ls"], "terminal": {}}`: "columns",
		`{"argv": ["ls"], "timeout_seconds": -1}`: "timeout_seconds", `{"argv": ["ls"], "env": {"1": ""}}`: "env", `{"cmd": "ls"}`: "not known",
	} {
		holds(t, s.Workspace(http.StatusBadRequest, post, "w/processes", body), words)
	}
	route := "w/processes/" + s.Spawn("w", "sleep 900").ID
	holds(t, s.Workspace(http.StatusBadRequest, post, route+"/signal", `{"signal": "nope"}`), "SIGTERM")
	holds(t, s.Workspace(http.StatusBadRequest, post, route+"/resize", `{"columns": 9, "rows": 9}`), "no terminal")
	holds(t, s.Workspace(http.StatusBadRequest, get, route+"/output?offset=x", ""), "offset")
	holds(t, s.Workspace(http.StatusNotFound, get, "w/processes/absent/output", ""), "no process")
	s.Workspace(http.StatusNoContent, post, route+"/signal", `{"signal": "int"}`)
	holds(t, s.Workspace(http.StatusOK, get, route, "", servertest.Wait), "SIGINT")
}

func TestWhatARunningProcessWritesIsStoredAndOutlivesAKill(t *testing.T) {
	s := serve(t)
	p := s.Spawn("w", "echo printed; echo kept > f; sleep 900")
	servertest.Eventually(t, "the file is stored", func() bool { return s.Do(get, "/v1/workspaces/w/files/f", "").Body == "kept\n" })
	doomed := s.Spawn("doomed", "echo last words; sleep 900")
	servertest.Eventually(t, "it has printed", func() bool {
		return strings.Contains(s.Spawn("doomed", "ps -ef", servertest.Wait).Result.Stdout, " sleep 900\n")
	})
	s.Workspace(http.StatusNoContent, remove, "doomed", "")
	servertest.Eventually(t, "a deleted workspace's process is on record", func() bool {
		return strings.Contains(s.Do(get, "/v1/executions/"+doomed.ExecutionID+".result.json", "").Body, `"stdout":"last words\n"`)
	})
	s.Stop(os.Kill)
	s = servertest.StartIn(t, s.DataDir)
	if r := s.Ended("w", p); r.Status != event.StatusUnknown || r.Stdout != "printed\n" || s.State("w").State != "stopped" {
		t.Errorf("%+v", r)
	}
}

func TestPathsAreReadAndChangedWhileACellRuns(t *testing.T) {
	s := serve(t)
	run := s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", TimeoutSeconds: 200, Code: `import os, time
open('/tmp/log', 'w').write('so far')
while not os.path.exists('in/go'): time.sleep(.01)
print(open('in/go').read())`})
	servertest.Eventually(t, "the log is read", func() bool { return s.Do(get, "/v1/workspaces/w/fs?path=/tmp/log", "").Body == "so far" })
	holds(t, s.Workspace(http.StatusCreated, put, "w/fs?path=/tmp/a+b", "signal"), `"path":"/tmp/a b"`, `"size":6`)
	s.Workspace(http.StatusOK, post, "w/fs/move?path=/tmp/a+b&to=in/go", "")
	holds(t, string(s.Follow(run, nil).Result), `"stdout":"signal\n"`)

	watch, err := s.Open(get, "/v1/workspaces/w/fs/watch?recursive=true", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Body.Close()
	s.Workspace(http.StatusCreated, put, "w/fs?path=in/new", "stored at once")
	change, _ := bufio.NewReader(watch.Body).ReadString('}')
	holds(t, change, `{"name":"in/new","type":"create"}`)
	equal(t, "a stored file", s.Get("/v1/workspaces/w/files/in/new"), "stored at once")
	s.Put("w", "uploaded", "x")
	s.Workspace(http.StatusCreated, post, "w/fs/folder?path=empty", "")
	s.Workspace(http.StatusNoContent, remove, "w/fs?path=in", "")
	holds(t, s.Get("/v1/workspaces/w/fs/list")+s.Get("/v1/workspaces/w/fs/stat?path=/usr"), "/workspace/empty", "/workspace/uploaded", `"path":"/usr"`)
	s.Workspace(http.StatusNotFound, get, "w/files/in/new", "")
	holds(t, s.Workspace(http.StatusForbidden, put, "w/fs?path=/etc/passwd", "x"), "/etc/passwd")
	holds(t, s.Workspace(http.StatusBadRequest, get, "w/fs", ""), "path")

	holds(t, kinds(t, s.User, "w"), "download write move write make_folder remove write")
	all := actions(t, s.User, "w")
	at := slices.IndexFunc(all, func(x client.Execution) bool { return x.Action == "write" })
	equal(t, "the bytes on record", s.Get("/v1/executions/"+all[at-1].ID+"/files/log")+s.Get("/v1/executions/"+all[at].ID+"/inputs/a%20b"), "so farsignal")
}

func TestAProcessIsHeldToItsTenantsLimits(t *testing.T) {
	s := serve(t)
	u := s.Tenant("a")
	equal(t, "setting them", s.Run("tenants", "set", "a", "--max-timeout", "1s", "--daily-seconds", "1").Code, 0)
	holds(t, u.Workspace(http.StatusBadRequest, post, "w/processes", `{"argv": ["ls"], "timeout_seconds": 2}`), "at most 1")
	equal(t, "with no timeout of its own", u.Spawn("w", "sleep 900", servertest.Wait).Result.Status, event.StatusTimeout)
	servertest.Eventually(t, "the day's time is used up", func() bool {
		return strings.Contains(u.Do(post, "/v1/workspaces/w/processes", `{"argv": ["sleep", ".1"]}`, servertest.Wait).Body, "--daily-seconds")
	})
	equal(t, "a pause is still allowed", u.Pause("w").State, "paused")
}
