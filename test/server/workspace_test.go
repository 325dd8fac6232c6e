package server

import (
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/record"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAWorkspaceRunsInOrderAndKeepsEachVersionOfAFile(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "import time; time.sleep(.3); seen = []"})
	for i := range 10 {
		s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: fmt.Sprintf("seen.append(%d)", i)})
	}
	first := s.Exec("w", "open('out.txt', 'w').write('one'); seen")
	if first.Stdout != "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n" {
		t.Fatalf("%+v", first)
	}
	s.Exec("w", "open('out.txt', 'w').write('two')")
	if then, now := s.Get(first.Files[0].URL), s.Get("/v1/workspaces/w/files/out.txt"); then != "one" || now != "two" {
		t.Errorf("the result's URL gives %q, and the workspace's %q", then, now)
	}
	if copied := s.Exec("w", fmt.Sprintf("print(open(%q).read(), end='')", first.ResultPath)); copied.Stdout != s.Get("/v1/executions/"+first.ExecutionID+".result.json") {
		t.Errorf("the sandbox's copy of the result is %q", copied.Stdout)
	}
	if err := s.Client.DeleteWorkspace(t.Context(), "w"); err != nil {
		t.Fatal(err)
	}
	if after := s.Exec("w", "import os; 'seen' in dir(), os.path.exists('out.txt')"); after.Stdout != "(False, False)\n" || s.Get(first.Files[0].URL) != "one" {
		t.Errorf("after the deletion: %+v", after)
	}
}

func TestFilesOutliveTheirSandbox(t *testing.T) {
	for name, setting := range map[string]string{"idle": "SANDCHAIN_IDLE_TIMEOUT=1ms", "at capacity": "SANDCHAIN_MAX_SANDBOXES=1"} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, setting, "SANDCHAIN_SNAPSHOT_BUDGET=1")
			first := s.Exec("w", "x = 1\nopen('f', 'w').write('kept')")
			s.Exec("", "1")
			servertest.Eventually(t, "the sandbox is released", func() bool { return len(servertest.Mentioning(first.SandboxID)) == 0 })
			servertest.Eventually(t, "its snapshot is dropped", func() bool { return s.State("w").State == "stopped" })
			next := s.Exec("w", "'x' in dir(), open('f').read()")
			if next.Stdout != "(False, 'kept')\n" || !next.StateReset || first.StateReset || len(next.Files) != 0 || !strings.Contains(next.Reason, "SANDCHAIN_SNAPSHOT_BUDGET") {
				t.Errorf("%+v", next)
			}
		})
	}
}

func TestASummaryAndThenAChart(t *testing.T) {
	s, provider := startWith(t, llmtest.Chain{CodeFor: func(prompt string) string {
		if strings.Contains(prompt, "Now chart it") {
			return "sales.merge(targets).plot.bar(x='region');"
		}
		return "import pandas as pd\nsales = pd.read_csv('sales.csv')\ntargets = pd.read_excel('plan.xlsx', sheet_name='Targets', header=2)\nprint(sales.amount.sum(), targets.goal.sum())"
	}}.Model())
	book := s.Exec("", `import openpyxl
book = openpyxl.Workbook()
book.active.title = 'Targets'
for row in ['Plan for the year'], [], ['region', 'goal'], ['North', 50], ['South', 70]: book.active.append(row)
staff = book.create_sheet('Staff')
for row in ['team', 'heads'], ['Field', 4]: staff.append(row)
book.save('plan.xlsx')`)
	s.Put("c", "plan.xlsx", s.Get(book.Files[0].URL))
	s.Put("c", "sales.csv", "region,amount\nNorth,40\nSouth,85\n")

	if summary := s.Ask("c", "Summarise these files."); !strings.Contains(summary.Answer, "125 120") {
		t.Fatal(summary.Answer)
	}
	for role, words := range map[string][]string{"planner": {"plan.xlsx", "sales.csv"}, "specialist": {"Targets", "Staff", "goal", "heads", "amount", "South", "skiprows=2"}} {
		for _, word := range words {
			if prompt := provider.Requests(role)[0].Prompt(); !strings.Contains(prompt, word) {
				t.Errorf("the %s was not told %q:\n%s", role, word, prompt)
			}
		}
	}
	chart := s.Ask("c", "Now chart it.")
	if len(chart.Executions) != 1 || len(chart.Executions[0].Files) != 1 {
		t.Fatalf("%+v", chart)
	}
	url := chart.Executions[0].Files[0].URL
	if _, err := png.Decode(strings.NewReader(s.Get(url))); err != nil || !strings.Contains(chart.Answer, url) {
		t.Errorf("%v in %s", err, chart.Answer)
	}
}

func TestAbuseEndsClearlyAndSparesANeighbour(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_MAX_WORKSPACE=64MiB", "SANDCHAIN_MAX_PROCESSES=16")
	var (
		over      atomic.Bool
		neighbour sync.WaitGroup
	)
	s.Exec("neighbour", "n = 0")
	neighbour.Go(func() {
		for n := 1; !over.Load(); n++ {
			if result := s.Exec("neighbour", "import time; time.sleep(.05); n += 1"); result.Stdout != fmt.Sprintln(n) {
				t.Errorf("the neighbour got %+v", result)
				return
			}
		}
	})
	for _, test := range []struct {
		code, limit string
		status      event.Status
	}{
		{"import os\nwhile True:\n    try: os.fork()\n    except OSError: pass", "processes", event.StatusError},
		{"heap = []\nwhile True: heap.append(b'x' * 10_000_000)", "memory", event.StatusOutOfMemory},
		{"with open('fill', 'wb') as f:\n    while True: f.write(bytes(1 << 20))", "disk", event.StatusError},
		{"for _ in range(50_000): print('x' * 1000)", "output", event.StatusOK},
	} {
		if result := s.Exec("", test.code); result.Status != test.status || result.Limit != test.limit || result.Reason == "" {
			t.Errorf("the %s limit gave %s, limit %q: %s", test.limit, result.Status, result.Limit, result.Reason)
		}
	}
	over.Store(true)
	neighbour.Wait()
}

func TestAWheelInstallsFromAnAllowedIndexAlone(t *testing.T) {
	allowed, install := servertest.PackageIndex(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server that is not on the list was reached") }))
	defer other.Close()

	s := servertest.Start(t, allowed)
	defer s.Verify()
	result := s.Exec("", fmt.Sprintf("%%pip %s\nimport greet, requests\ngreet.WORD, requests.get(%q).status_code", install, other.URL))
	if result.Stdout != "('hello', 403)\n" {
		t.Fatalf("%+v", result)
	}
	reached := map[string]bool{}
	for _, c := range servertest.As[record.Meta](t, s.Get("/v1/executions/"+result.ExecutionID+".meta.json")).Connections {
		reached[fmt.Sprintf("http://%s:%d", c.Host, c.Port)] = c.Allowed
	}
	if refusal, recorded := reached[other.URL]; !reached["http://"+strings.Split(allowed, "=")[1]] || refusal || !recorded {
		t.Errorf("on record: %v", reached)
	}
}
