package main

// This file reads source code in any encoding, for `sandchain exec`.

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"sandchain/internal/encoding/textfile"
)

// codingLine is a Python file's declaration of its encoding, which is on one of its first two lines.
var codingLine = regexp.MustCompile(`\A((?:[ \t]*(?:#[^\r\n]*)?\r?\n)??[ \t]*#[^\r\n]*?coding[:=][ \t]*)([-\w.]+)`)

// readSource returns a source file as UTF-8. One that is UTF-8 already is kept byte for byte, for the record.
func readSource(ctx context.Context, path string, stdin io.Reader) (string, error) {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("%w (give a source file, or - to read the code from stdin)", err)
		}
		defer f.Close()
		stdin = f
	}
	data, err := readAllUntil(ctx, stdin)
	if err != nil || utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return string(data), err
	}
	if declared := codingLine.FindSubmatch(data); declared != nil && !bytes.HasPrefix(bytes.ToLower(declared[2]), []byte("utf")) {
		if data, err = recode(data, string(declared[2])); err != nil {
			return "", fmt.Errorf("%s: cannot read the encoding %q; save the file as UTF-8", path, declared[2])
		}
	}
	code, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return codingLine.ReplaceAllString(code, "${1}utf-8"), nil
}

// recode converts from an encoding as Python spells it, such as latin-1, euc_jp or shift_jis.
func recode(data []byte, name string) (_ []byte, err error) {
	for _, spelling := range []string{name, strings.ReplaceAll(name, "_", "-"), strings.NewReplacer("_", "", "-", "").Replace(name)} {
		encoding, lookupErr := htmlindex.Get(spelling)
		if err = lookupErr; err == nil {
			return encoding.NewDecoder().Bytes(data)
		}
	}
	return nil, err
}
