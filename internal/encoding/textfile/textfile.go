// Package textfile reads settings and other small files as editors save them: in UTF-8, in UTF-16 with its byte order
// mark, or in Windows-1252. Uploads and documents, which may be in any encoding, are decoded in a sandbox.
package textfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBinary means that the bytes are not text in any encoding that this package knows.
var ErrBinary = errors.New("the file is not text (it holds NUL bytes); save it as UTF-8")

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns a whole file as UTF-8, with no byte order mark and with LF ending each line.
func Decode(data []byte) (string, error) {
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = charmap.Windows1252
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	if bytes.IndexByte(text, 0) >= 0 {
		return "", ErrBinary
	}
	return lineEndings.Replace(string(text)), err
}
