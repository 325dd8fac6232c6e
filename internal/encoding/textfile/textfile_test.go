package textfile

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryEncodingAndLineEndingGivesTheSameText(t *testing.T) {
	want := strings.Repeat("# a long comment\n", 1000) + "NAME=Zoë “€5”\n\nCITY=Köln\n"
	for _, codec := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM), charmap.Windows1252,
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			saved, err := codec.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(saved); got != want {
				t.Errorf("Decode(%s, %q) = %.40q, %v", codec, ending, got, err)
			}
		}
	}
}

func TestBinaryIsRefused(t *testing.T) {
	for _, data := range []string{
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "PK\x03\x04\x14\x00\x00\x00", "\x00\x00", "a\x00b", "\xef\xbb\xbfa\x00",
		strings.Repeat("a", 1<<17) + "\x00",
	} {
		if _, err := Decode([]byte(data)); !errors.Is(err, ErrBinary) {
			t.Errorf("Decode(%.20q): got %v", data, err)
		}
	}
}

func TestEmpty(t *testing.T) {
	for _, data := range []string{"", "\xef\xbb\xbf", "\xff\xfe"} {
		if got, err := Decode([]byte(data)); got != "" || err != nil {
			t.Errorf("Decode(%q) = %q, %v", data, got, err)
		}
	}
}
