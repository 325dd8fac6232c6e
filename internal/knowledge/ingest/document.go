// Package ingest turns a user's file into passages: pieces of text that are short enough to embed and to quote in a
// prompt. Call Open, and read the passages from the Reader that it returns.
//
// The files are untrusted, and a parser can need a hundred times a file's size. So each file is parsed and split in a
// child process with limits on memory and time. The caller's process keeps the file and its passages on disk.
package ingest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"sandchain/internal/encoding/textfile"
)

// Document is the text extracted from a file.
type Document struct {
	Title    string
	Passages []Passage
	// Warning names the parts that could not be read.
	Warning string
}

// Passage is a piece of a document, small enough to embed. Its Place is a heading, a page or some rows.
type Passage struct{ Place, Text string }

// Error says why a file cannot be read, and what to do about it.
type Error string

func (e Error) Error() string { return string(e) }

func errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// reader parses one format. The passages that it returns may be of any size, and are split afterwards. limit bounds the
// file's unpacked size.
type reader func(ctx context.Context, data []byte, limit int64) (Document, error)

var formats = map[string]reader{
	".md": readMarkdown, ".markdown": readMarkdown,
	".txt": readText, ".text": readText,
	".csv": readCSV, ".tsv": readCSV,
	".html": readHTML, ".htm": readHTML,
	".pdf": readPDF, ".docx": readDOCX,
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// CheckName returns an Error unless a file of that name can be read.
func CheckName(name string) error {
	switch _, known := formats[extension(name)]; {
	case known:
		return nil
	case strings.Contains(" .zip .gz .tgz .tar .7z .rar .bz2 .xz ", " "+extension(name)+" "):
		return Error("it is an archive, which is not opened: unpack it, and ingest the folder")
	}
	return Error("its format is not read: save it as .md, .txt, .html, .pdf, .docx or .csv")
}

// parse returns a file's passages, or an Error. Only a child process calls it.
func parse(ctx context.Context, name string, data []byte, limit int64) (d Document, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return d, Error("it is empty")
	}
	kind := extension(name)
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		kind = ".pdf" // Some of these are plain ASCII, and would pass for text.
	}
	if d, err = formats[kind](ctx, data, limit); err != nil {
		return d, err
	}
	d.Title = cmp.Or(label(d.Title), label(strings.TrimSuffix(path.Base(name), path.Ext(name))), label(name))
	if d.Passages, err = split(d.Passages, limit); err == nil && len(d.Passages) == 0 {
		err = Error("it holds no text")
	}
	return d, err
}

func decode(data []byte) (string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return "", Error(err.Error())
	}
	return text, nil
}

func tooLarge(limit int64) error {
	return errorf("it unpacks to more than the limit of %s (SANDCHAIN_MAX_DOCUMENT): split it", humanize.IBytes(uint64(limit)))
}
