package client

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// outputBuffer turns the bytes of one output stream into valid UTF-8, the same however they were chunked. It
// passes on the first limit bytes as they come, and keeps no more than limit in the end.
type outputBuffer struct {
	stream   string
	limit    int
	received int
	partial  []byte // the start of a character whose end has not come
	text     []byte

	mu   sync.Mutex
	live func(stream, text string)
}

func newOutputBuffer(stream string, limit int, live func(stream, text string)) *outputBuffer {
	return &outputBuffer{stream: stream, limit: limit, live: live}
}

func (t *outputBuffer) add(data []byte) error {
	t.received += len(data)
	if len(data) == 0 || t.received > t.limit+wire.TailBytes(t.limit) {
		return fmt.Errorf("the runner sent more %s than the limit allows, or an empty piece", t.stream)
	}
	if len(t.partial) > 0 {
		data = append(t.partial, data...)
	}
	whole := len(data)
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	t.append(data[:whole])
	t.partial = append([]byte(nil), data[whole:]...)
	return nil
}

func (t *outputBuffer) append(data []byte) {
	start := len(t.text)
	if utf8.Valid(data) {
		t.text = append(t.text, data...)
	} else {
		for _, r := range string(data) {
			t.text = utf8.AppendRune(t.text, r)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if end := runeBoundary(t.text, t.limit); t.live != nil && end > start {
		t.live(t.stream, string(t.text[start:end]))
	}
}

// mute stops the calls of live.
func (t *outputBuffer) mute() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = nil
}

// finish returns the text, with its middle cut out if it is longer than the limit.
func (t *outputBuffer) finish() (text string, cut bool) {
	t.append(t.partial)
	if len(t.text) <= t.limit {
		return string(t.text), false
	}
	half := t.keptAtEachEnd()
	tail := t.text[len(t.text)-half:]
	for len(tail) > 0 && !utf8.RuneStart(tail[0]) {
		tail = tail[1:]
	}
	return string(t.text[:runeBoundary(t.text, half)]) + t.mark() + string(tail), true
}

// mark is what stands for the middle of a text that was cut.
func (t *outputBuffer) mark() string {
	if t.limit < 4*len(event.CutMark) {
		return ""
	}
	return event.CutMark
}

func (t *outputBuffer) keptAtEachEnd() int { return (t.limit - len(t.mark())) / 2 }

// runeBoundary returns the length of the longest start of text that has at most n bytes and splits no character.
func runeBoundary(text []byte, n int) int {
	if n >= len(text) {
		return len(text)
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return n
}

// sanitize makes text from the sandbox safe for a log line or a result: bounded, with no control characters.
func sanitize(text string) string {
	clean := []byte(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
	return string(clean[:runeBoundary(clean, wire.MaxReasonBytes)])
}
