package record

import (
	"regexp"
	"strings"

	"sandchain/internal/sandbox/language"
)

// source returns the code that is recorded and run for what a user sent. A script for bash whose lines end as on Windows
// gets Unix's endings, since bash would take each carriage return for a part of its command.
func source(code, name string) string {
	code = stripFence(code)
	if first, _, _ := strings.Cut(code, "\n"); name == language.Bash && strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(code, "\r\n", "\n")
	}
	return code
}

// No program starts with these marks, so dropping them changes the meaning of none.
var openingFence = regexp.MustCompile("^\\s*(`{3,}|~{3,})[ \\t]*[\\w+#.-]*[ \\t]*\\r?\\n")

// stripFence drops a Markdown fence from around code. Fences within it are kept.
func stripFence(code string) string {
	code = strings.TrimPrefix(code, "\ufeff")
	opening := openingFence.FindStringSubmatch(code)
	if opening == nil {
		return code
	}
	inner, mark := code[len(opening[0]):], opening[1]
	trimmed := strings.TrimRight(inner, " \t\r\n")
	if !strings.HasSuffix(trimmed, mark) {
		return inner
	}
	return strings.TrimRight(strings.TrimRight(trimmed, mark[:1]), " \t")
}
