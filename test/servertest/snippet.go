package servertest

import (
	"os"
	"path/filepath"
	"testing"

	"sandchain/internal/chain"
)

// Snippets returns the code blocks of one language in a page of the manual.
func Snippets(t testing.TB, page, language string) (snippets []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(filepath.Dir(Binary(t)), "..", "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range chain.Blocks(string(text)) {
		if block.Fenced && block.Language == language {
			snippets = append(snippets, block.Text)
		}
	}
	return snippets
}
