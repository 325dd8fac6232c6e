package markup

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"**a** `b`":                   "<p><strong>a</strong> <code>b</code></p>",
		"| a |\n|--:|\n| 1<br>2 |":    `<td align="right">1<br>2</td>`,
		"<script>alert(1)</script>":   "&lt;script&gt;alert(1)&lt;/script&gt;",
		`a \[b\] \( c`:                "<p>a [b] ( c</p>",
		"a List<String> b":            "a List&lt;String&gt; b",
		"![x](https://example.com/a)": `<a href="https://example.com/a" rel="noreferrer noopener" target="_blank">x</a>`,
		"[f](/v1/executions/1.py)":    `<a href="/v1/executions/1.py">f</a>`,
		"[x](javascript:alert(1))":    "<p>x</p>",
		"```python\ndef f(): 1\n```":  `<span class="hl-keyword">def</span>`,
		"```nothing\n<b>\n```":        "<pre><code>&lt;b&gt;\n</code></pre>",
		strings.Repeat("<", 1<<16+1):  "<pre>&lt;&lt;",
	} {
		if got := Markdown(text); !strings.Contains(got, want) {
			t.Errorf("%.50q gave %.200q, which lacks %q", text, got, want)
		}
	}
}

func TestAShortTextCannotBecomeAHugeOne(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + strings.Repeat("\na", 1000),
		"[a]: https://example.com/" + strings.Repeat("a", 5000) + "\n\n" + strings.Repeat("[a] ", 1000),
	} {
		if got := Markdown(text); got != "<pre>"+text+"</pre>" {
			t.Errorf("%.30q became %d bytes", text, len(got))
		}
	}
}

// read returns an HTML fragment's text, and fails the test on anything that could run a script or load a resource.
func read(t *testing.T, fragment string) (text string) {
	active := []string{"script", "style", "img", "svg", "iframe", "object", "embed", "form", "input", "link", "meta", "base", "video"}
	for tokens := html.NewTokenizer(strings.NewReader(fragment)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken {
			text += token.Data
		} else if slices.Contains(active, token.Data) {
			t.Errorf("%q holds %s", fragment, token)
		}
		for _, a := range token.Attr {
			value := strings.ToLower(a.Val)
			if strings.HasPrefix(a.Key, "on") || a.Key == "style" || a.Key == "id" || a.Key == "src" ||
				a.Key == "class" && !strings.HasPrefix(value, "hl-") && !strings.HasPrefix(value, "math-") ||
				a.Key == "href" && !strings.HasPrefix(value, "http") && !strings.HasPrefix(value, "mailto:") && !strings.HasPrefix(value, "/v1/") {
				t.Errorf("%q holds %s", fragment, token)
			}
		}
	}
	return text
}

func FuzzOutputHasNoActiveContent(f *testing.F) {
	for _, seed := range []string{
		`<img src=x onerror=alert(1)>`, `<svg><script>1</script></svg>`, `<a href="jAvascript:1" onclick="1">x</a>`, `![a](//example.com/b)`,
		`<table id="thread" class="dialog" style="position:fixed"><style>*{}</style><tr><td>1</table>`, "[a](data:text/html,1)",
		"> - \\[\n>\t<b> $$\n> \\] $$", "| \\( | \\) |\n|-|-|",
		`<form action=/v1/events><input name=a>`, "print('</code><script>')\n\tx = f'{1}' # <b>", "x = '''never closed",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read(t, Markdown(text))
		read(t, HTML(text))
		if shown := read(t, Code("python", text)); shown != text && !strings.Contains(text, "\r") {
			t.Errorf("%q is shown as %q", text, shown)
		}
	})
}
