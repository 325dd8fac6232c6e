package egress

// This file hides secrets' values in what a host sends back. Each byte of one becomes an asterisk, so lengths stay true.

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// mask lists the texts to hide.
type mask [][]byte

// newMask hides each value as it is, in the usual escapes for JSON and URLs, and inside base64, as in Basic credentials.
func newMask(secrets []Secret) (m mask) {
	var forms []string
	for _, s := range secrets {
		quoted, _ := json.Marshal(s.Value)
		forms = append(forms, s.Value, string(quoted[1:len(quoted)-1]), strings.ReplaceAll(s.Value, "/", `\/`), url.QueryEscape(s.Value), url.PathEscape(s.Value))
		// Base64 has three spellings of a text, by its place. The characters at its ends also depend on its neighbours.
		for before := range 3 {
			encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), s.Value...))
			if from, to := (8*before+5)/6, 8*(before+len(s.Value))/6; to-from >= 4 {
				forms = append(forms, encoded[from:to], strings.NewReplacer("+", "-", "/", "_").Replace(encoded[from:to]))
			}
		}
	}
	for _, form := range slices.Compact(slices.Sorted(slices.Values(forms))) {
		m = append(m, []byte(form))
	}
	return m
}

// cover writes asterisks into shown wherever text, which is as long, has something to hide.
func (m mask) cover(shown, text []byte) {
	for _, form := range m {
		for at := 0; ; at++ {
			found := bytes.Index(text[at:], form)
			if found < 0 {
				break
			}
			at += found
			copy(shown[at:], bytes.Repeat([]byte{'*'}, len(form)))
		}
	}
}

func (m mask) text(text string) string {
	shown := []byte(text)
	m.cover(shown, []byte(text))
	return string(shown)
}

func (m mask) headers(headers http.Header) {
	for name, values := range headers {
		for i := range values {
			values[i] = m.text(values[i])
		}
		// A name has had its letter case changed.
		if slices.ContainsFunc(m, func(form []byte) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(string(form))) }) {
			delete(headers, name)
		}
	}
}

// unfinished returns the length of the end of text that may be the start of something to hide. It must not depend on whether
// that is so, or code could guess a value byte by byte from what arrives late. But no value has a control character, so a
// stream of lines is not delayed.
func (m mask) unfinished(text []byte) int {
	longest := 0
	for _, form := range m {
		longest = max(longest, len(form)-1)
	}
	tail := text[max(0, len(text)-longest):]
	return len(tail) - 1 - bytes.LastIndexFunc(tail, func(r rune) bool { return r < ' ' })
}

// maskedReader masks a stream.
type maskedReader struct {
	source io.Reader
	mask   mask
	// text is what was read and not yet returned, and shown is the same with its asterisks. ready bytes of it may go.
	text, shown []byte
	ready       int
	err         error
}

func (r *maskedReader) Read(p []byte) (n int, err error) {
	for r.ready == 0 && r.err == nil && len(p) > 0 {
		n, r.err = r.source.Read(p)
		r.text, r.shown = append(r.text, p[:n]...), append(r.shown, p[:n]...)
		r.mask.cover(r.shown, r.text)
		if r.ready = len(r.text); r.err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
			r.ready -= r.mask.unfinished(r.text)
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n = copy(p, r.shown[:r.ready])
	r.text, r.shown, r.ready = r.text[n:], r.shown[n:], r.ready-n
	return n, nil
}

// maskedFrames masks each of a WebSocket's frames by itself, so that none waits for the next.
type maskedFrames struct {
	source io.Reader
	mask   mask
	frame  io.Reader // what is left of the current one
}

func (f *maskedFrames) Read(p []byte) (int, error) {
	if f.frame != nil {
		if n, err := f.frame.Read(p); err != io.EOF { //nolint:errorlint // As above.
			return n, err
		}
	}
	header := make([]byte, 2, 10)
	if _, err := io.ReadFull(f.source, header); err != nil {
		return 0, err
	}
	// The length is in 7 bits, or else in the next 2 bytes or 8.
	length := int64(header[1] & 0x7f)
	if header = header[:2+map[int64]int{126: 2, 127: 8}[length]]; len(header) > 2 {
		if _, err := io.ReadFull(f.source, header[2:]); err != nil {
			return 0, err
		}
		length = new(big.Int).SetBytes(header[2:]).Int64()
	}
	f.frame = io.MultiReader(bytes.NewReader(header), &maskedReader{source: io.LimitReader(f.source, length), mask: f.mask})
	return f.frame.Read(p)
}

// maskedWriter hides values in the headers of every reply, the informational ones too.
type maskedWriter struct {
	http.ResponseWriter
	mask mask
}

func (w maskedWriter) WriteHeader(status int) {
	w.mask.headers(w.Header())
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController flush it.
func (w maskedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
