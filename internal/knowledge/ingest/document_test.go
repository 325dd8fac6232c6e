package ingest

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
)

const limit = 1 << 20

func want(t *testing.T, name string, data []byte, d Document) {
	t.Helper()
	if got, err := readAll(t.Context(), name, data, limit); err != nil || !reflect.DeepEqual(got, d) {
		t.Errorf("%s, starting %.20q:\n got %q, %v\nwant %q", name, data, got, err, d)
	}
}

func TestTextIsReadHoweverItWasSaved(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want Document
	}{
		"notes.TXT": {"Café rent\n\n\n\nis 5 €.\n", Document{Title: "notes", Passages: []Passage{{"", "Café rent\n\nis 5 €."}}}},
		"a.md": {"# Lease\nIntro\n## Rent ##\n### Café\n```sh\n# five\n```\n\nLater\n-----\n", Document{Title: "Lease", Passages: []Passage{
			{"", "Intro"}, {"Rent › Café", "```sh\n# five\n```"}, {"Later", "Later"}}}},
		"a.html": {"<title>Lease</title><script>no()</script><nav>Home</nav><h2>Café</h2><p>R&amp;D <b>rent</b>\nis</p><p>due</p><table><tr><td>1<td>2</table>",
			Document{Title: "Lease", Passages: []Passage{{"Café", "R&D rent is\n\ndue\n\n1 | 2 |"}}}},
		"a.csv": {"item,price\nCafé,5\n\"a, b\",\n", Document{Title: "a", Passages: []Passage{{"rows 1–2", "item: Café; price: 5\nitem: a, b"}}}},
	} {
		windows, _ := charmap.Windows1252.NewEncoder().String(c.text)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(c.text, "\n", "\r\n"))
		for _, saved := range []string{c.text, windows, wide, "\ufeff" + c.text, strings.ReplaceAll(c.text, "\n", "\r"), norm.NFD.String(c.text)} {
			want(t, name, []byte(saved), c.want)
		}
	}
	russian, _ := charmap.Windows1251.NewEncoder().String("<meta charset=\"windows-1251\">\r\n<p>Аренда\r\n")
	want(t, "a.htm", []byte(russian), Document{Title: "a", Passages: []Passage{{"", "Аренда"}}})
	rent, _ := japanese.ShiftJIS.NewEncoder().String("<meta charset=shift_jis>\r\n<p>家賃の支払い\r\n")
	want(t, "a.htm", []byte(rent), Document{Title: "a", Passages: []Passage{{"", "家賃の支払い"}}})
}

func TestColourCodesAreDropped(t *testing.T) {
	want(t, "a.txt", []byte("\x1b[32mPassed\x1b[0m"), Document{Title: "a", Passages: []Passage{{"", "Passed"}}})
}

func TestTables(t *testing.T) {
	rows := Passage{"rows 1–2", "item: lamp; price: 5\nitem: cable; price: 7"}
	for _, saved := range []string{"item;price\nlamp;5\n\n;\ncable;7", "sep=|\nitem|price\nlamp|5\ncable|7\n", "item\tprice\t\nlamp\t5\t\ncable\t7\t\n", "item, price\nlamp, 5\ncable, 7\n"} {
		want(t, "a.csv", []byte(saved), Document{Title: "a", Passages: []Passage{rows}})
	}
	want(t, "a.csv", []byte("Price list;\n\nitem;price\nlamp;5\ncable;7\n"), Document{Title: "a", Passages: []Passage{{"", "Price list"}, rows}})
	want(t, "a.csv", []byte("item,price\n"), Document{Title: "a", Passages: []Passage{{"", "item price"}}})
}

func TestWord(t *testing.T) {
	want(t, "a.docx", docx(t, `<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Rent</w:t></w:r></w:p>
		<w:p><w:r><w:t>It is </w:t></w:r><w:del><w:r><w:delText>8</w:delText></w:r></w:del><w:ins><w:r><w:t>9</w:t><w:tab/><w:t>eu</w:t></w:r></w:ins><w:r><w:t>ros</w:t></w:r></w:p>
		<w:tbl><w:tr><w:tc><w:p><w:r><w:t>May</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>4</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`),
		Document{Title: "a", Passages: []Passage{{"Rent", "It is 9 euros\n\nMay | 4 |"}}})
}

func TestPDF(t *testing.T) {
	t.Parallel()
	want(t, "a.pdf", pdf("", scannedPage, writtenPage), Document{
		Title: "a", Passages: []Passage{{"page 2", "Café rent\nis due."}}, Warning: "these pages have no text, and need OCR if they are scanned: 1",
	})
}

func TestAFileThatCannotBeReadIsGivenItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		data  []byte
		cause string
	}{
		"scan.pdf":    {pdf("", scannedPage), "scanned"},
		"locked.pdf":  {pdf(passwordTrailer, writtenPage), "encrypted"},
		"cut.pdf":     {pdf("", writtenPage)[:60], "damaged"},
		"scan.docx":   {docx(t, "<w:p><w:drawing/></w:p>"), "scanned"},
		"locked.docx": {append(compoundFile, encrypted...), "it is encrypted:"},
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
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := readAll(t.Context(), name, c.data, limit); !errors.As(err, new(Error)) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("want %q, got %v", c.cause, err)
			}
		})
	}
}

func TestSplittingLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 0))
	var text strings.Builder
	const count = 60_000
	for i := range count {
		fmt.Fprint(&text, "é", i, []string{" ", " ", " ", " ", " ", "\n", "\n\n"}[random.IntN(7)])
	}
	d, err := readAll(t.Context(), "a.txt", []byte(text.String()+strings.Repeat("倉", windowBytes/2)), limit)
	seen := map[string]bool{}
	for _, p := range d.Passages {
		if !utf8.ValidString(p.Text) || utf8.RuneCountInString(p.Text) > passageRunes {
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
