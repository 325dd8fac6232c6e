package preview

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	maxDirectoryBytes = 1 << 20
	maxTokenBytes     = 256 << 10
	maxUnpackedBytes  = 96 << 20
)

var errTooLarge = errors.New("too large to preview")

// archive reads the XML parts of a zip file as streams. Spreadsheet libraries load parts whole, which a small
// file can turn into gigabytes.
type archive struct {
	ctx  context.Context
	zip  *zip.Reader
	left int64 // of maxUnpackedBytes
}

func isZip(file io.ReaderAt) bool {
	var magic [4]byte
	n, _ := file.ReadAt(magic[:], 0)
	return string(magic[:n]) == "PK\x03\x04"
}

// limitedReaderAt fails with errTooLarge once more than left bytes have been requested in total.
type limitedReaderAt struct {
	r    io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(p []byte, off int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errTooLarge
	}
	return r.r.ReadAt(p, off)
}

func openArchive(ctx context.Context, file *io.SectionReader) (*archive, error) {
	source := &limitedReaderAt{file, maxDirectoryBytes}
	z, err := zip.NewReader(source, file.Size())
	source.left = maxUnpackedBytes
	return &archive{ctx, z, maxUnpackedBytes}, err
}

// node is an opening tag, a closing tag, or text with the name of the tag that it is inside.
type node struct {
	open, close, inside string
	attributes          []xml.Attr
	text                string
}

func (n node) attribute(name string) string {
	for _, a := range n.attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// walk visits the nodes in the first limit bytes of a part, until visit returns false. It returns nil if it
// reached the end of the part, or was stopped by visit.
func (a *archive) walk(name string, limit int64, visit func(node) bool) error {
	at := slices.IndexFunc(a.zip.File, func(f *zip.File) bool { return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), name) })
	if at < 0 {
		return errors.New("a part is missing")
	}
	part, err := a.zip.File[at].Open()
	if err != nil {
		return err
	}
	defer part.Close()
	token := &io.LimitedReader{R: part}
	decoder := xml.NewDecoder(token)
	defer func() { a.left -= decoder.InputOffset() }()

	inside := ""
	for decoder.InputOffset() < min(limit, a.left) && a.ctx.Err() == nil {
		token.N = maxTokenBytes
		next, err := decoder.RawToken() // unlike Token, it keeps no stack for deep nesting to grow
		if token.N == 0 {
			break
		}
		var n node
		switch t := next.(type) {
		case nil:
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		case xml.StartElement:
			inside, n = t.Name.Local, node{open: t.Name.Local, attributes: t.Attr}
		case xml.EndElement:
			inside, n = "", node{close: t.Name.Local}
		case xml.CharData:
			n = node{inside: inside, text: string(t[:min(len(t), 2*maxCellBytes)])}
		}
		if !visit(n) {
			return nil
		}
	}
	return errTooLarge
}
