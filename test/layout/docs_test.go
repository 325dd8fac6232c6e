package layout

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```.*?^```")
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	link      = regexp.MustCompile(`\]\(([^):]+)\)`) // a URL has a colon
	// sourcePath matches a path that begins with one of the repository's top folders.
	sourcePath = regexp.MustCompile("(?m)(?:^|[\\s`(\\[])(?:\\./)?((?:\\.ci|cmd|config|docs|functions|internal|kind|kustomize|pkg|runtime|test|tools)/[\\w./*-]*)")
	// placeholder matches a part of a path that stands for any name, as in functions/ROLE.
	placeholder = regexp.MustCompile(`\b[A-Z]{4,}\b`)
	manualPage  = regexp.MustCompile(`\bdocs/[\w-]+\.md(#[\w-]+)?`)
)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page []byte) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, match := range heading.FindAllSubmatch(codeBlock.ReplaceAll(page, nil), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(match[1])), ""), " ", "-"))
	}
	return names
}

// resolves reports whether a target, such as ../README.md#limits, exists as seen from the named file.
func resolves(tree fs.FS, from, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		from = path.Join(path.Dir(from), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(tree, from)
		return err == nil
	}
	page, err := fs.ReadFile(tree, from)
	return err == nil && slices.Contains(anchors(page), anchor)
}

// brokenReferences returns a page's relative links and source paths that lead nowhere.
func brokenReferences(tree fs.FS, name string, page []byte) (broken []string) {
	for _, match := range link.FindAllSubmatch(codeBlock.ReplaceAll(page, nil), -1) {
		if target := string(match[1]); !resolves(tree, name, target) {
			broken = append(broken, target)
		}
	}
	for _, match := range sourcePath.FindAllSubmatch(page, -1) {
		named := strings.TrimRight(string(match[1]), "./")
		if found, _ := fs.Glob(tree, placeholder.ReplaceAllString(named, "*")); len(found) == 0 {
			broken = append(broken, named)
		}
	}
	return broken
}

func TestBrokenReferencesAreFound(t *testing.T) {
	page := []byte("# A page's `title`\n```sh\n# comment\ngo test ./pkg/gone\n```\n" +
		"[a](#a-pages-title) [b](../pkg/x/x.go) [c](https://example.com) `pkg/NAME/x.go`, pkg/x.\n" +
		"[d](#comment) [e](gone.md) [f](a.md#gone) `pkg/x/y.go`")
	tree := fstest.MapFS{"docs/a.md": {Data: page}, "pkg/x/x.go": {}}
	want := []string{"#comment", "gone.md", "a.md#gone", "pkg/gone", "pkg/x/y.go"}
	if got := brokenReferences(tree, "docs/a.md", page); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheManualsLinksAndPathsExist(t *testing.T) {
	tree := os.DirFS("../..")
	pages, _ := fs.Glob(tree, "docs/*.md")
	readme, err := fs.ReadFile(tree, "README.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	for _, name := range pages {
		if !strings.Contains(string(readme), "]("+name+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
	for _, name := range append(pages, "README.md", "CONTRIBUTING.md") {
		page, err := fs.ReadFile(tree, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, reference := range brokenReferences(tree, name, page) {
			t.Errorf("%s names %s, which does not exist", name, reference)
		}
	}
}

func TestPagesNamedInMessagesAndCommentsExist(t *testing.T) {
	tree := os.DirFS("../..")
	for _, folder := range []string{"cmd", "functions", "internal", "kind", "pkg", "tools"} {
		err := fs.WalkDir(tree, folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(tree, name)
			for _, target := range manualPage.FindAllString(string(text), -1) {
				if !resolves(tree, ".", target) {
					t.Errorf("%s names %s, which does not exist", name, target)
				}
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}
