package ingest

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
)

// Reader returns a parsed file's passages (short pieces of its text) a few at a time, from a temporary file.
type Reader struct {
	Title string
	// Warning names the parts that could not be read.
	Warning string
	// Count is how many passages there are in all.
	Count int

	file    *os.File
	decoder *gob.Decoder
}

// Open parses a file, whose name's ending gives the format. A file that cannot be parsed gives an Error.
// limit bounds what the file unpacks to; the caller bounds content. The caller must close the Reader.
func Open(ctx context.Context, name string, content io.Reader, limit int64) (*Reader, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	// All of the file is taken first, so that a slow upload does not hold a child process.
	in, err := spool(func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	out, err := spool(func(w io.Writer) error { return runChild(ctx, name, limit, in, w) })
	if err != nil {
		return nil, err
	}
	var h header
	decoder := gob.NewDecoder(out)
	switch err = decoder.Decode(&h); {
	case err != nil:
		err = fmt.Errorf("decode the document reader's output: %w", err)
	case h.FileError != "":
		err = h.FileError
	case h.Failure != "":
		err = fmt.Errorf("the document reader: %s", h.Failure)
	default:
		return &Reader{h.Title, h.Warning, h.Count, out, decoder}, nil
	}
	_ = out.Close()
	return nil, err
}

// Next returns the next n passages. It is an error to ask for more than are left.
func (r *Reader) Next(n int) ([]Passage, error) {
	passages := make([]Passage, n)
	for i := range passages {
		if err := r.decoder.Decode(&passages[i]); err != nil {
			return nil, fmt.Errorf("decode the document reader's output: %w", err)
		}
	}
	return passages, nil
}

// Close frees the temporary file.
func (r *Reader) Close() error { return r.file.Close() }

// spool returns a temporary file that holds what write wrote, ready to be read. The file has no name, so a crash
// leaves nothing behind.
func spool(write func(io.Writer) error) (*os.File, error) {
	file, err := os.CreateTemp("", "sandchain-document-")
	if err != nil {
		return nil, fmt.Errorf("ingesting needs a writable TMPDIR: %w", err)
	}
	if err = os.Remove(file.Name()); err == nil {
		err = write(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
