package audit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, u *servertest.User, request event.CodeRequest) event.Result {
	t.Helper()
	return servertest.As[event.Result](t, u.Post(event.CodeRequested, request, servertest.Wait).Body)
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in %.2000s", word, text)
		}
	}
}

func exits(t *testing.T, out servertest.Output, code int, words ...string) {
	t.Helper()
	if out.Code != code {
		t.Errorf("want exit %d, got %+v", code, out)
	}
	has(t, out.Stdout+out.Stderr, words...)
}

func refused(t *testing.T, reply servertest.Reply, status int, words ...string) {
	t.Helper()
	if reply.Status != status {
		t.Errorf("want HTTP %d, got %d: %.500s", status, reply.Status, reply.Body)
	}
	has(t, reply.Body, words...)
}

// folderText returns the bytes of all the files below dir.
func folderText(t *testing.T, dir string) string {
	var all strings.Builder
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // A sandbox's files come and go.
			all.Write(content)
		}
		return nil
	}))
	return all.String()
}
