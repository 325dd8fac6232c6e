package page

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"sandchain/test/servertest"
)

func TestAnAttachmentNeverReplacesAFile(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	b := open(t, s.URL+"/#c=c")
	b.see("#title", "c")
	s.Put("c", "sales.csv", "first") // The page has not listed it.
	b.drag("sales.csv", "second")()
	b.see("#attachments", "6 B")
	b.drag("sales.csv", "and third")()
	b.see("#attachments", "9 B")
	if first := s.Get("/v1/workspaces/c/files/sales.csv"); first != "first" {
		t.Fatalf("the first file holds %q", first)
	}
	b.look("renamed")
	b.press("Remove sales (2).csv")
	b.focusIsOn("#message")
	b.until(`document.querySelector("#file-count").innerText === "2"`)

	// A file that has been changed since it was attached is no longer the chip's to delete.
	s.Put("c", "sales%20(3).csv", "changed")
	b.press("Remove sales (3).csv")
	b.until(`document.querySelector("#attachments li") === null`)
	if got := s.Get("/v1/workspaces/c/files/sales.csv") + " " + s.Get("/v1/workspaces/c/files/sales%20(3).csv"); got != "first changed" {
		t.Errorf("the files hold %q", got)
	}
}

func TestAnUploadShowsProgressAndNeverLeavesAStuckChip(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasSuffix(r.URL.Path, "/slow.bin"):
			_, _ = io.CopyN(io.Discard, r.Body, 4<<20)
			<-t.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/refused.csv"):
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		default:
			return false
		}
		return true
	}))
	const partly = `((p) => p.value > 0 && p.value < 1)(document.querySelector("#attachments progress"))`
	slow := strings.Repeat("x", 48<<20)
	b.drag("slow.bin", slow)()
	b.until(partly)
	b.look("uploading")
	b.press("Remove slow.bin")
	b.until(`document.querySelector("#attachments li") === null`)

	b.drag("slow.bin", slow)()
	b.until(partly)
	b.reload()
	b.see("#problem", "was interrupted")
	b.count("#attachments li", 0)

	b.drag("refused.csv", sales)()
	b.see("#problem", "was not attached")
	b.count("#attachments li", 0)

	b.drag("sales.csv", sales)()
	b.press("Files")
	b.press("Delete sales.csv")
	b.press("Delete")
	b.count("#attachments li", 0)
	b.run("6 * 7")
	b.see(".output", "42")
	b.see("#title", "6 * 7")
}

func TestTheFilesPanelFollowsChanges(t *testing.T) {
	s := servertest.Start(t)
	createConversation(t, s, "c")
	s.Put("c", "a.txt", "a")
	b := open(t, s.URL+"/#c=c")
	b.count("#open-files", 1)
	s.Put("c", "b.txt", "b")
	b.press("Files")
	b.count("#file-list li", 2)
	s.Exec("c", "open('c.txt', 'w').write('c')")
	b.count("#file-list li", 3)
	b.press("Delete b.txt")
	b.press("Delete")
	b.count("#file-list li", 2)
	b.focusIsOn(`[title="c.txt"]`)
}
