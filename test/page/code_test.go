package page

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	_ "modernc.org/sqlite"

	"sandchain/test/servertest"
)

func TestCodeRunsWithNoModel(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.run("x = 6\nx * 7")
	b.settled(1)
	b.see(".output", "42")
	b.press("Edit and run")
	b.write("textarea.code", "x / 0")
	b.look("editing")
	b.press("Run")
	b.settled(2)
	b.see(".output .stderr", "ZeroDivisionError")
	b.do(chromedp.Reload())
	b.settled(2)
	if states := b.text(".turn .badge"); states != "Succeeded|Error" {
		t.Errorf("after a reload the code shows as %s", states)
	}
	b.ask("Is there a model?")
	b.see(".ending", "OPENAI_API_BASE")
	b.look("failed")

	s.Stop(os.Interrupt)
	b.enter("#message", "Is there a server?")
	b.see("#problem", "cannot be reached")
	b.until(`message.value === "Is there a server?"`)
}

func TestTheHistoryPagesFiltersAndShowsTampering(t *testing.T) {
	s := servertest.Start(t)
	failed := s.Exec("w", "1 / 0").ExecutionID
	for i := range 11 {
		s.Exec("w", fmt.Sprintf("print(%d ** 2)", i))
	}
	b := open(t, s.URL)
	b.press("Code execution history")
	b.count("#executions > li", 10)
	b.see("#verdict", "The record verifies.")
	b.look("history")
	b.press("Older")
	b.count("#executions > li", 2)
	b.press("Newer")
	b.count("#executions > li", 10)
	b.choose("#filter-status", "error")
	b.count("#executions > li", 1)
	b.until(`(document.querySelector(".opener").click(), true)`)
	b.see(".detail", "ZeroDivisionError")
	for filter, value := range map[string]string{"#filter-until": "2001-01-01", "#filter-since": "2999-01-01", "#filter-scope": "here"} {
		b.choose(filter, value)
		b.see("#history-note", "Nothing matches")
		b.choose(filter, "")
		b.count("#executions > li", 1)
	}

	db, err := sql.Open("sqlite", filepath.Join(s.DataDir, "sandchain.db")+"?_pragma=busy_timeout(60000)")
	b.check(err)
	defer db.Close()
	_, err = db.Exec(`UPDATE chunks SET data = CAST('1 / 1' AS BLOB) WHERE data = CAST('1 / 0' AS BLOB)`)
	b.check(err)
	servertest.Eventually(t, "the last verdict is stale", func() bool {
		return servertest.As[struct{ Status string }](t, s.Get("/v1/record")).Status == "broken"
	})
	b.press("Close")
	b.press("Code execution history")
	b.see("#verdict", "The record does not verify. At execution "+failed)
	b.count("#executions > li", 1)
	b.until(`(document.querySelector(".opener").click(), true)`)
	b.see(".detail", "ZeroDivisionError")
	b.look("tampered")

	stranger := servertest.As[struct{ Status, Detail string }](t, s.Tenant("other").Get("/v1/record"))
	if stranger.Status == "verified" || strings.Contains(stranger.Detail, failed) {
		t.Errorf("another tenant is told %+v", stranger)
	}
}
