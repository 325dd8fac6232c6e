package main

import (
	"io"
	"strings"
	"testing"
)

// writeCut gives a writer text in two parts, for every place at which it can be cut.
func writeCut(t *testing.T, wrap func(io.Writer) io.Writer, text, want string) {
	t.Helper()
	for cut := range len(text) {
		var shown strings.Builder
		w := wrap(&shown)
		_, _ = io.WriteString(w, text[:cut])
		if _, _ = io.WriteString(w, text[cut:]); shown.String() != want {
			t.Errorf("%q cut at %d shows %q, want %q", text, cut, &shown, want)
		}
	}
}

func TestAShellCanOnlyDrawOnTheScreen(t *testing.T) {
	const drawing = "\x1b[2J\x1b[1;31m£é売\x1b(B\x1b7\a\b\r\n"
	for text, want := range map[string]string{
		drawing:                            drawing,
		"a\x1b]52;c;eA==\ab":               "ab",
		"a\x1bPtmux;\x1b\x1b]0;t\a\x1b\\b": "ab",
		"a\x1b_file\x1b\\b":                "ab",
		"a\x1b]never ends\nb":              "ab",
		"a\x1b\r]52;b":                     "a\r]52;b",
		"a\u009d52;b":                      "a52;b",
		"a\xc2\xc2\x9d\x9db":               "a\x9db",
	} {
		writeCut(t, func(w io.Writer) io.Writer { return &screenFilter{w: w} }, text, want)
	}
}

func TestOutputIsEscapedByWholeCharacters(t *testing.T) {
	writeCut(t, func(w io.Writer) io.Writer { return &escapingWriter{w: w} }, "売\u009b😀\xffa", `売\u009b😀`+"\uFFFDa")
}
