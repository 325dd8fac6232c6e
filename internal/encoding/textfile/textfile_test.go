package textfile

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestEveryEncodingAndLineEndingGivesTheSameText(t *testing.T) {
	const want = "NAME=Zoë “€5”\n\nCITY=Köln\n"
	for enc, codec := range codecs {
		if enc == Latin1 {
			continue
		}
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			saved, err := codec.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Detect(bytes.NewReader(saved)); got != enc {
				t.Errorf("Detect(%s) = %s, %v", enc, got, err)
			}
			if got, err := Decode(saved); got != want {
				t.Errorf("Decode(%s, %q) = %q, %v", enc, ending, got, err)
			}
		}
	}
}

func TestUTF16ThatIsMostlyNotASCII(t *testing.T) {
	const want = "名前,都市\n一郎,東京\n"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.IgnoreBOM, unicode.UseBOM} {
			saved, _ := unicode.UTF16(order, mark).NewEncoder().Bytes([]byte(want))
			if got, err := Decode(saved); got != want {
				t.Errorf("Decode(% x) = %q, %v", saved, got, err)
			}
		}
	}
}

func TestDetectReadsPastTheFirstChunk(t *testing.T) {
	for pad := chunkBytes - 4; pad <= chunkBytes+1; pad++ {
		for tail, want := range map[string]Encoding{"😀 z": UTF8, "\xe9 z": Windows1252, "\xe9\x81": Latin1} {
			if got, err := Detect(strings.NewReader(strings.Repeat("a", pad) + tail)); got != want {
				t.Errorf("%d bytes, then %q: got %s, %v; want %s", pad, tail, got, err, want)
			}
		}
	}
}

func TestBinaryIsRefused(t *testing.T) {
	for _, data := range []string{
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "PK\x03\x04\x14\x00\x00\x00", "\x00\x00", "a\x00b", "\xef\xbb\xbfa\x00",
		strings.Repeat("a", 2*chunkBytes) + "\x00",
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
