package client

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/sandboxtest"
	"sandchain/internal/sandbox/wire"
)

// FuzzReply holds that whatever a runner sends, the outcome is within the limits or there is none.
func FuzzReply(f *testing.F) {
	f.Add(record(fake.ok))
	f.Add(record(func(r fake) error {
		return errors.Join(
			r.Send(wire.KindStdout, []byte("a\xe5\xa3")), r.Send(wire.KindStdout, []byte("\xb2\xff")),
			r.Send(wire.KindStderr, bytes.Repeat([]byte("é"), 120)),
			r.Send(wire.KindDisplay, []byte("text/html\x00<p>")),
			r.Send(wire.KindRemoved, []byte("given")), r.file("d/a", 40), r.file("given.2", 0),
			r.result(func(r *wire.Result) { r.Reason, r.Limit, r.Duration = "why\n", wire.LimitCPU, time.Second }))
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		blobs := &sandboxtest.Blobs{}
		streamed := map[string]int{}
		e := sandbox.Execution{
			ID: "e1", Blobs: blobs, Files: sandbox.NewFileSet(sandbox.File{Name: "given", Size: 1}),
			Output: func(stream, text string) {
				if streamed[stream] += len(text); streamed[stream] > smallLimits.OutputBytes || !utf8.ValidString(text) {
					t.Errorf("streamed %q, making %d bytes", text, streamed[stream])
				}
			},
		}
		conn := wire.NewConn(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(data), io.Discard}, wire.MaxReplyBytes)
		r := newReply(t.Context(), conn, smallLimits, e, &deadline{stopped: true})
		err := r.read()
		r.close()
		if _, saved := blobs.Traffic(); saved > smallLimits.Files {
			t.Errorf("%d files were stored", saved)
		}
		if err != nil {
			return
		}
		o := r.outcome
		if !slices.Contains(statuses, o.Status) || o.Duration < 0 || strings.ContainsAny(o.Reason, "\x00\n") ||
			max(len(o.Stdout), len(o.Stderr)) > smallLimits.OutputBytes || len(o.Removed) > 1 ||
			!utf8.ValidString(o.Stdout+" "+o.Stderr+" "+o.Reason) {
			t.Errorf("outcome %+v", o)
		}
		var total int64
		for _, file := range o.Changed {
			total += sandbox.Pages(file.Size) << 12
			if sandbox.CheckName(file.Name) != nil || file.Size > smallLimits.FileBytes || total > smallLimits.DiskBytes ||
				int64(len(blobs.Bytes(file))) != file.Size {
				t.Errorf("file %+v", file)
			}
		}
	})
}

// FuzzOutputBuffer holds that how output was cut into frames makes no difference.
func FuzzOutputBuffer(f *testing.F) {
	f.Add([]byte("a売\xe5\xa3b😀\xff\xf0\x9f"), uint8(0))
	f.Add([]byte("😀😀😀"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var live strings.Builder
		tr := newOutputBuffer("stdout", 3*len(data), func(_, text string) { live.WriteString(text) })
		for chunk := range slices.Chunk(data, int(size)+1) {
			if err := tr.add(chunk); err != nil {
				t.Fatal(err)
			}
		}
		want := string([]rune(string(data)))
		if got, cut := tr.finish(); got != want || live.String() != want || cut {
			t.Errorf("kept %q, streamed %q, cut %t; want %q", got, live.String(), cut, want)
		}
	})
}
