package audit

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"sandchain/internal/record"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAnAnalysisReplaysAfterItsWorkspaceAndServerAreGone(t *testing.T) {
	s := servertest.Start(t)
	s.Put("w", "in.csv", "x\n1\n2\n3\n")
	s.Exec("w", "import random, sqlite3, numpy as np, pandas as pd\nframe = pd.read_csv('in.csv')\nfirst = random.random()\ndb = sqlite3.connect('a.db')\ndb.execute('create table t (x)')")
	analysis := run(t, s.User, event.CodeRequest{Workspace: "w", Env: &map[string]string{"UNIT": "furlongs"}, Code: `import os, matplotlib.pyplot as plt
db.execute('insert into t values (?)', (first,)); db.commit()
print(first, random.random(), np.random.rand(), np.random.default_rng().random(), set('abcdefgh'), os.environ['UNIT'], open('in.csv').read())
plt.plot(frame.x * np.random.rand(3)); plt.show()`})
	clock, again := s.Exec("", "import random, time; print(random.random()); print(time.time())"), s.Exec("", "import random; print(random.random())")
	if len(analysis.Files) != 2 || analysis.Status != event.StatusOK || strings.HasPrefix(clock.Stdout, again.Stdout) {
		t.Fatalf("%+v; two sandboxes drew %q and %q", analysis, clock.Stdout, again.Stdout)
	}
	s.Put("w", "in.csv", "overwritten")
	s.Do(http.MethodDelete, "/v1/workspaces/w", "")
	s.Stop(os.Interrupt)

	s = servertest.StartIn(t, s.DataDir, "SANDCHAIN_CHECKPOINTS=off")
	defer s.Verify()
	exits(t, s.Run("replay", analysis.ExecutionID), 0, "matches", "Earlier cells run first: 1")
	if got := s.Get("/v1/executions/" + analysis.ExecutionID + "/inputs/in.csv"); got != "x\n1\n2\n3\n" {
		t.Errorf("the input is %q", got)
	}
	out := s.Run("replay", "--json", clock.ExecutionID)
	replay := servertest.As[event.Replay](t, out.Stdout)
	if out.Code != 1 || replay.Matches || len(replay.Differences) != 1 || replay.Differences[0].Recorded != strings.SplitN(clock.Stdout, "\n", 2)[1] {
		t.Errorf("%+v", out)
	}
	if meta := servertest.As[record.Meta](t, s.Get("/v1/executions/"+replay.ExecutionID+".meta.json")); meta.ReplayOf != clock.ExecutionID {
		t.Errorf("the replay is on record as %+v", meta)
	}
}

func TestASeedThatCodeSetsHolds(t *testing.T) {
	s := servertest.Start(t)
	s.Exec("w", "import random; random.seed(1)")
	has(t, s.Exec("w", "random.random()").Stdout, "0.13436424411240122")

	// This context's Python has yet to import NumPy.
	late := run(t, s.User, event.CodeRequest{Workspace: "w", Context: "b", Code: "import numpy; numpy.random.rand(), numpy.random.default_rng().random()"})
	exits(t, s.Run("replay", late.ExecutionID), 0)
	workers := s.Exec("", "import multiprocessing, numpy\ndef draw(_): return numpy.random.default_rng().random()\nlen(set(multiprocessing.get_context('fork').Pool(2, maxtasksperchild=1).map(draw, range(4), 1)))")
	has(t, workers.Stdout, "4\n")
}

func TestAReplaySaysWhyItCannotBeDone(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	cancelled := s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "import time; print(1); time.sleep(900)"})
	servertest.Eventually(t, "it runs", func() bool { return strings.Contains(s.Get("/v1/executions"), "pending") })
	s.Do(http.MethodPost, "/v1/runs/"+cancelled+"/cancel", "")
	stopped := servertest.As[event.Result](t, s.Follow(cancelled, nil).Result)
	refused(t, s.Do(http.MethodPost, "/v1/executions/"+stopped.ExecutionID+"/replay", ""), http.StatusConflict, "cannot be replayed", "cancelled")

	other := run(t, s.User, event.CodeRequest{Workspace: "v", Language: "bash", Code: "echo shared > /tmp/note"})
	exits(t, s.Run("replay", other.ExecutionID), 0)
	exits(t, s.Run("replay", s.Exec("v", "open('/tmp/note').read()").ExecutionID), 1, "another context or a process took part", other.ExecutionID)
	exits(t, s.Run("replay", "nothing"), 1, "there is no execution")
}

func TestAnExecutionAddsWhatChangedToTheRecord(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_MAX_FILES=5000")
	defer s.Verify()
	s.Exec("w", "for n in range(2000): open(f'file-{n}', 'w').write(str(n % 5))")
	s.Exec("w", "1")
	size := func() (total int) {
		for _, content := range unzip(t, s.Get("/v1/record/export")) {
			total += len(content)
		}
		return total
	}
	before := size()
	s.Exec("w", "open('file-7', 'w').write('new')")
	last := s.Exec("w", "1")
	if grown := size() - before; grown > 20_000 {
		t.Errorf("two executions added %d bytes, and the list of files takes 200,000", grown)
	}
	base := "/v1/executions/" + last.ExecutionID
	meta := servertest.As[record.Meta](t, s.Get(base+".meta.json"))
	if got := s.Get(base+"/inputs/file-7") + s.Get(base+"/inputs/file-8"); got != "new3" || len(meta.InputFiles) != 2000 {
		t.Errorf("%d inputs, two of which hold %q", len(meta.InputFiles), got)
	}
	refused(t, s.Do(http.MethodGet, base+"/inputs/absent", ""), http.StatusNotFound, "no input")
}
