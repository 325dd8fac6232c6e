// Package ingest turns a user's file into passages: pieces of text that are short enough to embed and to quote in a
// prompt. The file is parsed in a sandbox (see package reader); its text is cleaned and split here, a little at a time.
package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sandchain/internal/knowledge/reader"
)

const (
	// maxGrowth is how many times the size limit a reply may reach: each row of a table repeats the columns' names, and
	// each section its headings.
	maxGrowth = 8
	// maxLineBytes is more than the reader's longest section, with every character escaped.
	maxLineBytes = 512 << 10

	errBadReply = Error("reading it gave too much text, or a reply that makes no sense: split it, or save it again")
)

// Error says why a file cannot be read, and what to do about it.
type Error = reader.Unreadable

// Passage is a piece of a document, small enough to embed.
type Passage = reader.Section

// Document is a file that has been read.
type Document struct {
	Title string
	// Warning names the parts that could not be read.
	Warning string
	// Count is how many passages it has.
	Count int

	reply *io.SectionReader
}

// CheckName returns an Error unless a file of that name can be read.
func CheckName(name string) error {
	switch extension := reader.Extension(name); {
	case slices.Contains(strings.Fields(".md .markdown .txt .text .csv .tsv .html .htm .pdf .docx .xlsx .pptx"), extension):
		return nil
	case slices.Contains(strings.Fields(".zip .gz .tgz .tar .7z .rar .bz2 .xz"), extension):
		return Error("it is an archive, which is not opened: unpack it, and ingest the folder")
	}
	return Error("its format is not read: save it as .md, .txt, .html, .pdf, .docx, .xlsx, .pptx or .csv")
}

// File is a stored file whose name has passed CheckName.
type File struct {
	Tenant, Name, SHA256 string
	Size                 int64
}

// Open has a file read, which may unpack to limit bytes. A file that cannot be parsed gives an Error.
func Open(ctx context.Context, read reader.Func, f File, limit int64) (*Document, error) {
	reply, err := read(ctx, f.Tenant, reader.Request{Kind: reader.Document, SHA256: f.SHA256, Size: f.Size, Extension: reader.Extension(f.Name), Limit: limit})
	if err != nil {
		return nil, err
	}
	var h reader.Header
	if reply.Size() > maxGrowth*limit+maxLineBytes || json.NewDecoder(io.NewSectionReader(reply, 0, maxLineBytes)).Decode(&h) != nil {
		return nil, cmp.Or[error](ctx.Err(), errBadReply)
	}
	if h.Error != "" {
		return nil, Error(shorten(h.Error, messageRunes))
	}
	d := &Document{
		Title:   cmp.Or(label(h.Title), label(strings.TrimSuffix(path.Base(f.Name), path.Ext(f.Name))), label(f.Name)),
		Warning: shorten(h.Warning, messageRunes), reply: reply,
	}
	// Without this bound, a file of nothing but headings would take hundreds of times its size to store.
	maxPassages := int(max(limit/32, 1<<15))
	if err = d.EachBatch(1, func([]Passage) error {
		if d.Count++; d.Count > maxPassages {
			return Error(fmt.Sprintf("it has more than %d passages, the most that SANDCHAIN_MAX_DOCUMENT allows: split it", maxPassages))
		}
		return nil
	}); err == nil && d.Count == 0 {
		err = Error("it holds no text")
	}
	return d, err
}

// EachBatch gives visit all the passages in order, up to size at a time, until it returns an error.
func (d *Document) EachBatch(size int, visit func([]Passage) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(d.reply, 0, d.reply.Size()))
	lines.Buffer(nil, maxLineBytes)
	var waiting []Passage
	for lines.Scan(); lines.Scan(); { // The first line is the header.
		var section reader.Section
		if json.Unmarshal(lines.Bytes(), &section) != nil && lines.Err() == nil {
			return errBadReply
		}
		for waiting = append(waiting, split(section)...); len(waiting) >= size; waiting = waiting[size:] {
			if err := visit(waiting[:size]); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errBadReply
	}
	if lines.Err() != nil || len(waiting) == 0 {
		return lines.Err()
	}
	return visit(waiting)
}
