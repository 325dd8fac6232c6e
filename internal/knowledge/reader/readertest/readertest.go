// Package readertest stands in for the sandboxed reader, in tests of what is done with its replies. The real one is
// tested in test/documents.
package readertest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"sandchain/internal/knowledge/reader"
	"sandchain/internal/store"
)

// Reply returns a reader that gives the same lines, as JSON, for every file.
func Reply(lines ...any) reader.Func {
	var out bytes.Buffer
	for _, line := range lines {
		_ = json.NewEncoder(&out).Encode(line)
	}
	return func(context.Context, string, reader.Request) (*io.SectionReader, error) {
		return io.NewSectionReader(bytes.NewReader(out.Bytes()), 0, int64(out.Len())), nil
	}
}

// Fake returns a reader that takes every file for text, in which a line that starts with # is a heading.
func Fake(st *store.Store) reader.Func {
	return func(ctx context.Context, tenant string, r reader.Request) (*io.SectionReader, error) {
		blob, err := st.Blobs.Open(ctx, tenant, r.SHA256)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(blob)
		if err != nil {
			return nil, err
		}
		parts := regexp.MustCompile(`(?m)^#+ `).Split(string(data), -1)
		header, lines := &reader.Header{Preview: string(data[:min(len(data), 100)])}, []any{nil, reader.Section{Text: parts[0]}}
		for i, part := range parts[1:] {
			heading, text, _ := strings.Cut(part, "\n")
			if i == 0 && bytes.HasPrefix(data, []byte("# ")) {
				header.Title = heading
			}
			lines = append(lines, reader.Section{Place: heading, Text: text})
		}
		lines[0] = header
		return Reply(lines...)(ctx, tenant, r)
	}
}
