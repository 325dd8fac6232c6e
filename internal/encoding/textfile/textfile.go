// Package textfile reads text as editors and spreadsheets save it: UTF-8 or UTF-16, with or without a byte order mark,
// or Windows-1252, with any of the three line endings. Decode converts a whole file, and Detect only names its
// encoding.
package textfile

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Encoding is a way to store text. Its value is the name of the Python codec that reads it.
type Encoding string

// The encodings that Detect tells apart.
const (
	UTF8        Encoding = "utf-8"
	UTF8BOM     Encoding = "utf-8-sig"
	UTF16BOM    Encoding = "utf-16"
	UTF16LE     Encoding = "utf-16-le"
	UTF16BE     Encoding = "utf-16-be"
	UTF32BOM    Encoding = "utf-32"
	Windows1252 Encoding = "cp1252"
	// Latin1 stands in for Windows1252 when a file has one of the five bytes that the latter leaves undefined.
	Latin1 Encoding = "latin-1"
)

var codecs = map[Encoding]encoding.Encoding{
	UTF8:        unicode.UTF8,
	UTF8BOM:     unicode.UTF8BOM,
	UTF16BOM:    unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	UTF16LE:     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	UTF16BE:     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	UTF32BOM:    utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	Windows1252: charmap.Windows1252,
	Latin1:      charmap.ISO8859_1,
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns a whole file as UTF-8, with no byte order mark and with LF ending each line.
func Decode(data []byte) (string, error) {
	enc, err := Detect(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	return enc.Decode(data)
}

// Decode converts data from this encoding to UTF-8 with LF line endings. data may be only the start of a file: a
// character that is cut short becomes U+FFFD.
func (e Encoding) Decode(data []byte) (string, error) {
	codec, ok := codecs[e]
	if !ok {
		return "", fmt.Errorf("unknown encoding %q", string(e))
	}
	text, err := codec.NewDecoder().Bytes(data)
	if err != nil {
		return "", fmt.Errorf("read as %s: %w", e, err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return "", ErrBinary
	}
	return lineEndings.Replace(string(text)), nil
}
