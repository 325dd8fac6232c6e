package record

import (
	"regexp"
	"strings"
)

// No Python starts with these marks, so dropping them changes the meaning of no program.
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
