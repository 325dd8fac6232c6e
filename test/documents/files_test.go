package documents

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func zipOf(t *testing.T, parts map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range parts {
		w, err := archive.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(w, content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// encrypted starts as a compound file does, and names the stream in which Office keeps an encrypted document.
const encrypted = "\xd0\xcf\x11\xe0E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P"

const schemas = "http://schemas.openxmlformats.org/"

func wordPart(root, content string) string {
	return fmt.Sprintf(`<w:%s xmlns:w="%swordprocessingml/2006/main" xmlns:m="%[2]sofficeDocument/2006/math" xmlns:mc="%[2]smarkup-compatibility/2006" `+
		`xmlns:r="%[2]sofficeDocument/2006/relationships">%s</w:%[1]s>`, root, schemas, content)
}

func relationships(links string) string {
	return `<Relationships xmlns="` + schemas + `package/2006/relationships">` + links + `</Relationships>`
}

// docx names its heading style as a German Word does. more holds other parts: a name, then its content.
func docx(t *testing.T, body string, more ...string) []byte {
	parts := map[string]string{
		"word/styles.xml": wordPart("styles", `<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>
			<w:style w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>
			<w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style><w:style w:styleId="Secret"><w:basedOn w:val="Hidden"/></w:style>
			<w:style w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>`),
		"word/document.xml": wordPart("document", "<w:body>"+body+"</w:body>"),
	}
	for part := range slices.Chunk(more, 2) {
		parts[part[0]] = part[1]
	}
	return zipOf(t, parts)
}

// pdf has a page for each content stream.
func pdf(trailer string, pages ...string) []byte {
	var kids []string
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
		"<< /Type /Font /Subtype /Type1 /BaseFont /Courier /FirstChar 97 /LastChar 104 /Widths [600 600 600 600 600 600 600 600] " +
			"/Encoding << /Differences [97 /uni05E9 /uni05DC /uni05D5 /uni05DD /uni05D8 /uni05D1 /uniFEE3 /uniFEE6] >> >>"}
	for _, content := range pages {
		kids = append(kids, fmt.Sprint(len(objects)+1, " 0 R"))
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << /Font << /F1 3 0 R /F2 4 0 R >> >> /Contents %d 0 R >>", len(objects)+2),
			fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d >>", strings.Join(kids, " "), len(kids))
	out, table := []byte("%PDF-1.4\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(out, "xref\n0 %d\n%strailer\n<< /Size %[1]d /Root 1 0 R %[3]s >>\nstartxref\n%d\n%%%%EOF\n", len(objects)+1, table, trailer, len(out))
}

const (
	writtenPage = `BT /F1 12 Tf 50 700 Td [(Caf\351)-300(rent)] TJ 0 -14 Td (is due.) Tj ET`
	scannedPage = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"
)

var passwordTrailer = fmt.Sprintf("/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%[1]s> >>", strings.Repeat("ab", 32))
