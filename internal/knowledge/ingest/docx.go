package ingest

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
)

var (
	// compoundFile starts both a Word 97 file and an encrypted DOCX.
	compoundFile = []byte{0xd0, 0xcf, 0x11, 0xe0}
	encrypted    = []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P")

	mainPart     = regexp.MustCompile(`^word[/\\]document\d*\.xml$`)
	notesPart    = regexp.MustCompile(`^word[/\\](foot|end)notes\.xml$`)
	headingStyle = regexp.MustCompile(`(?i)^(?:title|heading ?([1-5]))$`)
)

// readDOCX extracts the text of a Word file, with its footnotes and endnotes, in one section for each heading.
func readDOCX(_ context.Context, data []byte, limit int64) (Document, error) {
	if bytes.HasPrefix(data, compoundFile) {
		if bytes.Contains(data, encrypted) {
			return Document{}, errEncrypted
		}
		return Document{}, Error("it is encrypted, or in Word's old .doc format: save it as .docx, with no password")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No path is used.
		return Document{}, errorf("it is damaged, or not a Word file (%v): save it again", err)
	}
	var styles, main, notes []*zip.File
	left := uint64(limit)
	for _, f := range archive.File {
		switch name := strings.ToLower(f.Name); {
		case name == "word/styles.xml":
			styles = append(styles, f)
		case mainPart.MatchString(name):
			main = append(main, f)
		case notesPart.MatchString(name):
			notes = append(notes, f)
		default:
			continue
		}
		// The declared size can be trusted: the zip reader fails on a part that is larger.
		if f.UncompressedSize64 > left {
			return Document{}, tooLarge(limit)
		}
		if left -= f.UncompressedSize64; f.Flags&1 != 0 {
			return Document{}, errEncrypted
		}
	}
	if len(main) == 0 {
		return Document{}, Error("it is a zip archive with no Word document in it: save it as .docx")
	}
	w := docxParser{styleNames: map[string]string{}}
	for _, part := range append(append(styles, main[0]), notes...) {
		if err := w.read(part); err != nil {
			return Document{}, errorf("it is damaged (%v): save it again", err)
		}
	}
	d := w.document()
	if w.pictures && len(d.Passages) == 1 && strings.TrimSpace(d.Passages[0].Text) == "" {
		return Document{}, errScanned
	}
	return d, nil
}

// docxParser reads the XML of a DOCX as a stream, and collects its text under its headings.
type docxParser struct {
	outline
	// styleNames maps a style's id to its name. Headings are found by name, because ids are in the author's language.
	styleNames map[string]string
	style      string
	paragraph  strings.Builder
	inText     bool
	cellDepth  int
	pictures   bool
}

func (w *docxParser) read(f *zip.File) error {
	part, err := f.Open()
	if err != nil {
		return err
	}
	defer part.Close()
	for decoder := xml.NewDecoder(part); err == nil; {
		var token xml.Token
		switch token, err = decoder.Token(); t := token.(type) {
		case xml.StartElement:
			if skip := w.open(t); skip {
				err = decoder.Skip()
			}
		case xml.EndElement:
			w.close(t.Name.Local)
		case xml.CharData:
			if w.inText {
				w.paragraph.Write(t)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// open handles a start tag, and reports whether the element's content should be skipped.
func (w *docxParser) open(e xml.StartElement) (skip bool) {
	attribute := func(name string) string {
		for _, a := range e.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	switch e.Name.Local {
	case "Fallback", "moveFrom", "del", "tabs", "pPrChange": // copies, tracked deletions, and tab stops
		return true
	case "style":
		w.style = attribute("styleId")
	case "name":
		w.styleNames[w.style] = attribute("val")
	case "p":
		w.style = ""
	case "pStyle":
		w.style = attribute("val")
	case "t":
		w.inText = true
	case "tab", "br", "cr":
		w.paragraph.WriteByte(' ')
	case "noBreakHyphen":
		w.paragraph.WriteByte('-')
	case "tc":
		w.cellDepth++
	case "drawing", "pict":
		w.pictures = true
	}
	return false
}

func (w *docxParser) close(element string) {
	switch element {
	case "t":
		w.inText = false
	case "tc":
		w.cellDepth--
		w.write("| ")
	case "tr", "tbl":
		w.write("\n")
	case "p":
		text, style := w.paragraph.String(), w.style
		w.paragraph.Reset()
		if name, ok := w.styleNames[style]; ok {
			style = name
		}
		switch m := headingStyle.FindStringSubmatch(style); {
		case w.cellDepth > 0:
			w.write(text + " ")
		case m == nil:
			w.write(text + "\n\n")
		case m[1] == "":
			w.heading(1, text)
		default:
			w.heading(1+int(m[1][0]-'0'), text)
		}
	}
}
