package page

import (
	"os"
	"testing"
)

// browserDir makes a folder for files that the browser reads or writes. It is in the home folder, and not hidden,
// because Ubuntu's Chromium is a snap: that has a /tmp of its own, and may use little else.
func browserDir(t *testing.T) string {
	t.Helper()
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp(home, "sandchain-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
