package chain

import (
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestProseRemovesOnlyRealPicturesAndFileLinks(t *testing.T) {
	for text, want := range map[string]string{
		"Write `![a](b.png)` for a picture.":         "Write `![a](b.png)` for a picture.",
		"![a [b] c](plot_(1).png \"title\") is it.":  "a [b] c is it.",
		"[![a](b.png)](sandbox:/c) ![![d](e)](f)":    "a d",
		"- x\n\n      ![a](<my plot.png>)\n\nThen.":  "- x\n\n      a\n\nThen.",
		strings.Repeat("[", 600) + "![a](http://b/)": strings.Repeat("[", 600) + `![a]\(http://b/)`,
	} {
		if got := Prose(text, false); got != want {
			t.Errorf("Prose(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCodeBlocksAreFoundAtAnyIndent(t *testing.T) {
	for text, want := range map[string]string{
		"    Indented.\n\n        ```py\n        if x:\n            y\n        ```": "if x:\n    y",
		"1. Run:\n   ```py\nx = 1\n```":                                             "x = 1",
		"\t```py\n\tx\n\t```":                                                       "x",
		"\f\n\v\n\n\f\n```py\r\nx\r\n```":                                           "x",
		"```py\n'''\n    ```\n'''\n```":                                             "'''\n    ```\n'''",
	} {
		blocks := Blocks(text)
		if last := blocks[len(blocks)-1]; !last.IsPython() || !last.Closed || last.Text != want {
			t.Errorf("Blocks(%q) = %+v", text, blocks)
		}
	}
}

func TestCiteReadsLinksAndCodeSpansAsMarkdownDoes(t *testing.T) {
	log := Log{Searched: true, Passages: []event.Source{{URL: "https://example.org/a"}}}
	for draft, want := range map[string]string{
		"Use ``a`[9]`` here [9].":                    "Use ``a`[9]`` here.",
		`See [this](https://example.org/x "title").`: "See this.",
		"It is so [4](https://example.org/a).":       "It is so [1].",
	} {
		if got, _ := log.Cite(draft); got != want {
			t.Errorf("Cite(%q) = %q, want %q", draft, got, want)
		}
	}
}

// BenchmarkHostileMarkdown reads 256 KiB of each pattern on which a full Markdown parser takes quadratic time.
func BenchmarkHostileMarkdown(b *testing.B) {
	for name, unit := range map[string]string{
		"quotes": "> ", "lists": "- ", "stars": "*a ", "brackets": "[a](", "definitions": "[a]: b\n",
		"lines at the limit": strings.Repeat("[a](", maxInlineOpeners) + strings.Repeat("a", 8<<10) + "\n",
	} {
		text := strings.Repeat(unit, 256<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Prose(text, true)
			}
		})
	}
}
