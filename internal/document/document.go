// Package document turns a user's file into passages of text.
//
// The files are untrusted. Text and CSV are read here; the formats whose parsers can be made to take unbounded
// time or memory are read in a child process.
package document

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"sandchain/internal/textfile"
)

// Document is what a file says.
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

// reader returns a document whose passages may still be of any size. limit bounds what the file unpacks to.
type reader func(ctx context.Context, data []byte, limit int64) (Document, error)

type format struct {
	read     reader
	isolated bool
}

var formats = map[string]format{
	".md": {read: readMarkdown}, ".markdown": {read: readMarkdown},
	".txt": {read: readText}, ".text": {read: readText},
	".csv": {read: readCSV}, ".tsv": {read: readCSV},
	".html": {readHTML, true}, ".htm": {readHTML, true},
	".pdf": {readPDF, true}, ".docx": {readDOCX, true},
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

// Read returns a file's passages, or an Error. The name's ending gives the format.
func Read(ctx context.Context, name string, data []byte, limit int64) (d Document, err error) {
	if err := CheckName(name); err != nil {
		return d, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return d, Error("it is empty")
	}
	kind := extension(name)
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		kind = ".pdf" // Some of these are plain ASCII, and would pass for text.
	}
	if formats[kind].isolated {
		d, err = readIsolated(ctx, kind, data, limit)
	} else {
		d, err = formats[kind].read(ctx, data, limit)
	}
	if err != nil {
		return d, err
	}
	d.Title = cmp.Or(label(d.Title), label(strings.TrimSuffix(path.Base(name), path.Ext(name))), label(name))
	if d.Passages, err = split(d.Passages); err == nil && len(d.Passages) == 0 {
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
