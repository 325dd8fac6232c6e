package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

// ErrBinary means that the bytes are not text in any encoding that this package knows.
var ErrBinary = errors.New("the file is not text (it holds NUL bytes); save it as UTF-8")

const chunkBytes = 64 << 10

// marks lists the byte order marks. UTF-32's little-endian mark starts with UTF-16's, so it comes first.
var marks = []struct {
	prefix   string
	encoding Encoding
}{
	{"\xff\xfe\x00\x00", UTF32BOM},
	{"\x00\x00\xfe\xff", UTF32BOM},
	{"\xef\xbb\xbf", UTF8BOM},
	{"\xff\xfe", UTF16BOM},
	{"\xfe\xff", UTF16BOM},
}

// Detect names the encoding of what r gives, in constant memory. It may read to the end, as the one byte that
// rules out UTF-8 can be anywhere. Text in any other legacy encoding is taken for Windows-1252.
func Detect(r io.Reader) (Encoding, error) {
	in := bufio.NewReaderSize(r, chunkBytes)
	head, err := in.Peek(chunkBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	for _, m := range marks {
		if bytes.HasPrefix(head, []byte(m.prefix)) {
			return m.encoding, nil
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return detectUTF16(head)
	}
	return detect8Bit(in)
}

// detectUTF16 finds the byte order in which the text has ASCII characters and no stray control characters.
func detectUTF16(head []byte) (Encoding, error) {
	if len(head)%2 != 0 {
		return "", ErrBinary
	}
	little, big := countASCII(head, 0), countASCII(head, 1)
	switch {
	case max(little, big)*10 < len(head)/2:
		return "", ErrBinary
	case little >= big:
		return UTF16LE, nil
	default:
		return UTF16BE, nil
	}
}

// countASCII counts the 16-bit units that are ASCII, given where their low byte is. It is -1 if they are not text.
func countASCII(units []byte, low int) (n int) {
	for i := 0; i+1 < len(units); i += 2 {
		switch b := units[i+low]; {
		case units[i+1-low] != 0 || b >= utf8.RuneSelf:
		case b < ' ' && b != '\t' && b != '\n' && b != '\r':
			return -1
		default:
			n++
		}
	}
	return n
}

// detect8Bit chooses among UTF-8, Windows-1252 and Latin-1, reading all of in.
func detect8Bit(in *bufio.Reader) (Encoding, error) {
	valid, undefined := true, false
	for last := false; !last; {
		chunk, err := in.Peek(chunkBytes)
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return "", err
		}
		if !last {
			chunk = withoutLastRune(chunk)
		}
		if bytes.IndexByte(chunk, 0) >= 0 {
			return "", ErrBinary
		}
		valid = valid && utf8.Valid(chunk)
		for _, b := range []byte{0x81, 0x8d, 0x8f, 0x90, 0x9d} {
			undefined = undefined || bytes.IndexByte(chunk, b) >= 0
		}
		_, _ = in.Discard(len(chunk)) // cannot fail: the bytes are buffered
	}
	switch {
	case valid:
		return UTF8, nil
	case undefined:
		return Latin1, nil
	default:
		return Windows1252, nil
	}
}

// withoutLastRune leaves a character that may be cut short to the next chunk.
func withoutLastRune(chunk []byte) []byte {
	for i := len(chunk) - 1; i >= len(chunk)-utf8.UTFMax; i-- {
		if utf8.RuneStart(chunk[i]) {
			return chunk[:i]
		}
	}
	return chunk
}
