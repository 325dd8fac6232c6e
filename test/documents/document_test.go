package documents

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"sandchain/internal/knowledge/ingest"
)

func (s system) want(name string, data []byte, d document) {
	s.t.Helper()
	if got, err := s.readAll(name, data, limit); err != nil || !reflect.DeepEqual(got, d) {
		s.t.Errorf("%s, starting %.20q:\n got %q, %v\nwant %q", name, data, got, err, d)
	}
}

func TestTextIsReadHoweverItWasSaved(t *testing.T) {
	s := start(t)
	for name, c := range map[string]struct {
		text string
		want document
	}{
		"notes.TXT": {"Café rent\n\n\n\nis 5 €.\n", document{Title: "notes", Passages: []passage{{"", "Café rent\n\nis 5 €."}}}},
		"a.md": {"# Lease\nIntro\n## Rent ##\n### Café\n```sh\n# five\n```\n\nLater\n-----\n", document{Title: "Lease", Passages: []passage{
			{"", "Intro"}, {"Rent › Café", "```sh\n# five\n```"}, {"Later", "Later"}}}},
		"a.html": {"<title>Lease</title><script>no()</script><nav>Home</nav><h2>Café</h2><p>R&amp;D <b>rent</b>\nis</p><p>due</p><table><tr><td>1<td>2</table>",
			document{Title: "Lease", Passages: []passage{{"Café", "R&D rent is\n\ndue\n\n1 | 2 |"}}}},
		"a.csv": {"item,price\nCafé,5\n\"a, b\",\n", document{Title: "a", Passages: []passage{{"rows 1–2", "item: Café; price: 5\nitem: a, b"}}}},
	} {
		windows, _ := charmap.Windows1252.NewEncoder().String(c.text)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(c.text, "\n", "\r\n"))
		for _, saved := range []string{c.text, windows, wide, "\ufeff" + c.text, strings.ReplaceAll(c.text, "\n", "\r"), norm.NFD.String(c.text)} {
			s.want(name, []byte(saved), c.want)
		}
	}
	russian, _ := charmap.Windows1251.NewEncoder().String("<meta charset=\"windows-1251\">\r\n<p>Аренда\r\n")
	s.want("a.htm", []byte(russian), document{Title: "a", Passages: []passage{{"", "Аренда"}}})
	rent, _ := japanese.ShiftJIS.NewEncoder().String("<meta charset=shift_jis>\r\n<p>家賃の支払い\r\n")
	s.want("a.htm", []byte(rent), document{Title: "a", Passages: []passage{{"", "家賃の支払い"}}})
}

func TestColourCodesAreDropped(t *testing.T) {
	s := start(t)
	s.want("a.txt", []byte("\x1b[32mPassed\x1b[0m"), document{Title: "a", Passages: []passage{{"", "Passed"}}})
}

func TestTables(t *testing.T) {
	s := start(t)
	rows := passage{"rows 1–2", "item: lamp; price: 5\nitem: cable; price: 7"}
	for _, saved := range []string{"item;price\nlamp;5\n\n;\ncable;7", "sep=|\nitem|price\nlamp|5\ncable|7\n", "item\tprice\t\nlamp\t5\t\ncable\t7\t\n", "item, price\nlamp, 5\ncable, 7\n"} {
		s.want("a.csv", []byte(saved), document{Title: "a", Passages: []passage{rows}})
	}
	s.want("a.csv", []byte("Price list;\n\nitem;price\nlamp;5\ncable;7\n"), document{Title: "a", Passages: []passage{{"", "Price list"}, rows}})
	s.want("a.csv", []byte("item,price\n"), document{Title: "a", Passages: []passage{{"", "item price"}}})
}

func TestWord(t *testing.T) {
	s := start(t)
	s.want("a.docx", docx(t, `<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Rent</w:t></w:r></w:p>
		<w:p><w:r><w:t>It is </w:t></w:r><w:del><w:r><w:delText>8</w:delText></w:r></w:del><w:ins><w:r><w:t>9</w:t><w:tab/><w:t>eu</w:t></w:r></w:ins><w:r><w:t>ros</w:t></w:r></w:p>
		<w:tbl><w:tr><w:tc><w:p><w:r><w:t>May</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>4</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`),
		document{Title: "a", Passages: []passage{{"Rent", "It is 9 euros\n\nMay | 4 |"}}})
}

func TestPDF(t *testing.T) {
	s := start(t)
	s.want("a.pdf", pdf("", scannedPage, writtenPage), document{
		Title: "a", Passages: []passage{{"page 2", "Café rent\nis due."}}, Warning: "these pages have no text, and need OCR if they are scanned: 1",
	})
}

func TestAFileThatCannotBeReadIsGivenItsCause(t *testing.T) {
	s := start(t)
	for name, c := range map[string]struct {
		data  []byte
		cause string
	}{
		"scan.pdf":    {pdf("", scannedPage), "scanned"},
		"locked.pdf":  {pdf(passwordTrailer, writtenPage), "encrypted"},
		"cut.pdf":     {pdf("", writtenPage)[:60], "damaged"},
		"scan.docx":   {docx(t, "<w:p><w:drawing/></w:p>", "word/media/image1.png", "x"), "scanned"},
		"locked.docx": {[]byte(encrypted), "it is encrypted:"},
		"locked.xlsx": {[]byte(encrypted), "it is encrypted:"},
		"old.pptx":    {[]byte(encrypted[:4]), "old format"},
		"cut.xlsx":    {[]byte(xlsx(t, "", yearsSheet)[:200]), "damaged"},
		"bomb.xlsx":   {[]byte(xlsx(t, "", strings.Repeat(" ", limit))), "unpacks to more"},
		"torn.pptx":   {zipOf(t, map[string]string{"ppt/presentation.xml": "<"}), "damaged"},
		"cut.docx":    {docx(t, "")[:80], "damaged"},
		"torn.docx":   {docx(t, "<w:p>"), "damaged"},
		"bomb.docx":   {docx(t, strings.Repeat(" ", limit)), "unpacks to more than the limit of 1.0 MiB"},
		"other.docx":  {zipOf(t, map[string]string{"a": "b"}), "no Word document"},
		"wide.csv":    {[]byte(strings.Repeat("h", 50_000) + ",b\n" + strings.Repeat("1,2\n", 100)), "unpacks to more"},
		"a.zip":       {zipOf(t, nil), "unpack it"},
		"a.png":       {[]byte("x"), "format"},
		"binary.txt":  {[]byte("\x89PNG\x00\x00\x00\x01\x02"), "not text"},
		"empty.md":    {nil, "empty"},
		"blank.html":  {[]byte("<script>app()</script>"), "no text"},
	} {
		if _, err := s.readAll(name, c.data, limit); !errors.As(err, new(ingest.Error)) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: want %q, got %v", name, c.cause, err)
		}
	}
}

func TestSplittingLosesNothing(t *testing.T) {
	s := start(t)
	random := rand.New(rand.NewPCG(6, 0))
	var text strings.Builder
	const count = 60_000
	for i := range count {
		fmt.Fprint(&text, "é", i, []string{" ", " ", " ", " ", " ", "\n", "\n\n"}[random.IntN(7)])
	}
	d, err := s.readAll("a.txt", []byte(text.String()+strings.Repeat("倉", 128<<10)), limit)
	seen := map[string]bool{}
	for _, p := range d.Passages {
		if !utf8.ValidString(p.Text) || utf8.RuneCountInString(p.Text) > 800 {
			t.Fatalf("a passage is %q", p.Text)
		}
		for _, word := range strings.Fields(p.Text) {
			seen[word] = true
		}
	}
	for i := range count {
		if !seen[fmt.Sprint("é", i)] {
			t.Fatalf("word %d was lost: %v", i, err)
		}
	}
}
