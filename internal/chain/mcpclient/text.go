package mcpclient

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// redactor removes secrets from what servers say. Its zero value knows of none.
type redactor struct{ secrets *regexp.Regexp }

// newRedactor takes secrets in ASCII. It matches each of their characters as itself, escaped for JSON any number of
// times, or escaped for a URL. It ignores case, since some errors quote a header in lower case.
func newRedactor(secrets []string) (redactor, error) {
	if len(secrets) == 0 {
		return redactor{}, nil
	}
	patterns := make([]string, len(secrets))
	for i, secret := range secrets {
		var pattern strings.Builder
		for _, c := range secret {
			literal := regexp.QuoteMeta(string(c))
			if !unicode.IsLetter(c) && !unicode.IsDigit(c) {
				literal = `\\*` + literal
			}
			fmt.Fprintf(&pattern, `(?:%s|(?:\\+u00|%%)%02x)`, literal, c)
		}
		patterns[i] = pattern.String()
	}
	all, err := regexp.Compile("(?i)" + strings.Join(patterns, "|"))
	if err != nil { // The error is not passed on, because it quotes the pattern.
		return redactor{}, errors.New("mcp_servers: the values of the headers' variables are too long; check what they are set to")
	}
	all.Longest() // One secret may begin with another.
	return redactor{all}, nil
}

// clean returns text as valid UTF-8 with no NUL and no secret. Call it before clip, which could cut a secret in two.
func (r redactor) clean(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
	if r.secrets == nil {
		return text
	}
	return r.secrets.ReplaceAllLiteralString(text, "[redacted]")
}

// clip shortens text to at most limit bytes by leaving out its middle.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	note := fmt.Sprintf("\n[the middle of %d bytes is left out]\n", len(text))
	if limit < len(note) {
		return strings.ToValidUTF8(text[:max(limit, 0)], "")
	}
	tail := (limit - len(note)) / 3
	head := limit - len(note) - tail
	return strings.ToValidUTF8(text[:head]+note+text[len(text)-tail:], "")
}
