package chain

import (
	"strings"
	"testing"
)

func TestSanitizeChangesOnlyWhatIsUnsafe(t *testing.T) {
	for _, text := range []string{
		"Try:\n```python\nprint('<script>![a](http://b/)')\n```\nThen  `<img src=x>`  and\n\n\n    indented",
		"If x<y and y>z, a List<String> has H<sub>2</sub>O.<br>[0, 1] in [2019], rows[1], and [a link](https://example.org/).",
		"![A chart](plot_1.png) and ![another](sandbox:/mnt/data/b.png)", "~~~~ py\nx\n~~~~", "when a<b\nor a <c holds",
	} {
		if got := Sanitize(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"![a](http://b/?q) ![c](//d/e) ![f](<HTTPS://g>) ![h](/\\i)": "a c f h",
		"[![a](http://b/)](http://c/)":                               "[a](http://c/)",
		"![a][b]\n\n[b]: http://c/":                                  "!\\[a][b]\n\n[b]: http://c/",
		"!![](http://a/)[b](http://c/)":                              "b",
		"Yes.\n<!-- hide the rest":                                   "Yes.\n&lt;!-- hide the rest",
		"<div>\n<SCRIPT>x</script><b onclick=y><img\nsrc=z>":         "<div>\n&lt;SCRIPT>x&lt;/script>&lt;b onclick=y>&lt;img\nsrc=z>",
		"<details\nopen ontoggle=x>":                                 "&lt;details\nopen ontoggle=x>",
		"Try:\n  ~~~~sql\n  SELECT 1":                                "Try:\n  ~~~~sql\n  SELECT 1\n  ~~~~",
		strings.Repeat("[", 600) + "![a](http://b/)":                 strings.Repeat("[", 600) + `!\[a](http://b/)`,
	} {
		if got := Sanitize(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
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

// BenchmarkHostileMarkdown reads 256 KiB of each pattern on which a full Markdown parser takes quadratic time.
func BenchmarkHostileMarkdown(b *testing.B) {
	for name, unit := range map[string]string{
		"quotes": "> ", "lists": "- ", "stars": "*a ", "brackets": "[a](", "definitions": "[a]: b\n",
		"lines at the limit": strings.Repeat("[a](", maxInlineOpeners) + strings.Repeat("a", 8<<10) + "\n",
	} {
		text := strings.Repeat(unit, 256<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Sanitize(text)
			}
		})
	}
}
