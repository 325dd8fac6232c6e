package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox/runtimedir"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPartIsBuiltOnlyWhenItMustBe(t *testing.T) {
	b := Builder{Dir: t.TempDir(), Progress: io.Discard}
	out := filepath.Join(b.Dir, "out")
	builds := 0
	step := func(why, key string, failure error, want string) {
		t.Helper()
		err := b.ensure(t.Context(), part{name: "p", key: key, outputs: []string{"out"}, build: func(_ context.Context, dir string) error {
			builds++
			return errors.Join(os.WriteFile(filepath.Join(dir, "out"), fmt.Append(nil, builds), 0o600), failure)
		}})
		if got, _ := os.ReadFile(out); !errors.Is(err, failure) || string(got) != want {
			t.Fatalf("%s: the output is from build %q, want %q; error: %v", why, got, want, err)
		}
	}
	step("interrupted", "a", context.Canceled, "")
	step("after an interruption", "a", nil, "2")
	step("unchanged", "a", nil, "2")
	step("a failure keeps the old one", "b", context.Canceled, "2")
	step("changed", "b", nil, "4")
	must(t, os.Remove(out))
	step("removed", "b", nil, "5")
}

func TestAllMissingToolsAreNamedBeforeAnyWork(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var progress strings.Builder
	err := Builder{Source: "../../runtime", Dir: t.TempDir(), Progress: &progress}.Build(t.Context())
	for _, tool := range runtimedir.Tools() {
		if !strings.Contains(fmt.Sprint(err), tool.Remedy) {
			t.Errorf("no remedy for %s in: %v", tool.Name, err)
		}
	}
	if progress.Len() > 0 {
		t.Errorf("work began: %s", &progress)
	}
}

func TestTheLocksCoverTheLists(t *testing.T) {
	b, r := Builder{Source: "../../runtime"}, Builder{Source: "../../runtime/images/r"}
	_, err := readCondaLock(b.lockPath("conda.lock"))
	must(t, err)
	const conda, wheel = `/%s-\d`, `(?m)^%s==\S+ --hash=sha256:\w{64}$`
	for _, files := range [][3]string{
		{b.Source + "/conda.in", b.lockPath("conda.lock"), conda},
		{b.Source + "/python.in", b.lockPath("python.lock"), wheel},
		{r.Source + "/conda.in", r.lockPath("conda.lock"), conda},
		{b.ipythonPath("python.in"), b.ipythonPath("python.lock"), wheel},
	} {
		list, pattern := files[1], files[2]
		wanted, err := readList(files[0])
		must(t, err)
		lock, err := os.ReadFile(list)
		must(t, err)
		for _, line := range wanted {
			name := regexp.MustCompile(`^[\w.-]+`).FindString(strings.ToLower(line))
			name = regexp.MustCompile(`[_.-]`).ReplaceAllString(name, `[_.-]`)
			if !regexp.MustCompile(fmt.Sprintf(pattern, name)).Match(lock) {
				t.Errorf("%s is not in %s: run make lock", line, list)
			}
		}
	}
}

func TestWhatHasNoHashIsRefused(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "conda.lock")
	must(t, os.WriteFile(lock, []byte("noarch/a-1-0.conda\n"), 0o600))
	if _, err := readCondaLock(lock); !strings.Contains(fmt.Sprint(err), "make lock") {
		t.Errorf("a conda pin: %v", err)
	}
	if _, err := wheelPins([]byte(`{"install": [{"metadata": {"name": "mine"}}]}`)); !strings.Contains(fmt.Sprint(err), "mine cannot be locked") {
		t.Errorf("a wheel: %v", err)
	}
}

func TestDigestFollowsContentsAndNotTimes(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	seen := map[string]bool{}
	change := func(what string, err error, matters bool) {
		t.Helper()
		must(t, err)
		digest, err := Digest(dir)
		must(t, err)
		if seen[digest] == matters {
			t.Errorf("%s: changed the digest = %v", what, !matters)
		}
		seen[digest] = true
	}
	change("a file", os.WriteFile(file, []byte("a"), 0o644), true)
	change("its bytes", os.WriteFile(file, []byte("b"), 0o644), true)
	change("its time", os.Chtimes(file, time.Time{}, time.Unix(1, 0)), false)
	change("its mode", os.Chmod(file, 0o755), true)
	change("its name", os.Rename(file, file+"2"), true)
	change("a link", os.Symlink("x", link), true)
	change("its target", errors.Join(os.Remove(link), os.Symlink("y", link)), true)
}
