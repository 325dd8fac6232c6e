package documents

// These tests check that a document's text is what a person who opens it sees.

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func run(format, text string) string {
	return `<w:r><w:rPr>` + format + `</w:rPr><w:t xml:space="preserve">` + text + `</w:t></w:r>`
}

func plain(text string) string { return run("", text) }

func paragraph(content ...string) string { return "<w:p>" + strings.Join(content, "") + "</w:p>" }

// paragraphs is a document of one passage.
func paragraphs(warning string, texts ...string) document {
	return document{Title: "a", Passages: []passage{{"", strings.Join(texts, "\n\n")}}, Warning: warning}
}

func TestWordsRuns(t *testing.T) {
	const raised = `<w:vertAlign w:val="superscript"/>`
	math := func(name, text string) string {
		return fmt.Sprintf("<m:%s><m:r><m:t>%s</m:t></m:r></m:%[1]s>", name, text)
	}
	box := "<w:txbxContent>" + paragraph(plain("In a box")) + "</w:txbxContent>"
	start(t).want("a.docx", docx(t,
		paragraph(plain("Up to 10"), run(raised, "-"), run(raised, "6"), plain(" on the 2"), run(raised, "nd"), plain(", in H"), run(`<w:vertAlign w:val="subscript"/>`, "2"), plain("O"))+
			paragraph(plain("Rent is 800"), run(`<w:rStyle w:val="Up"/>`, "3"))+
			paragraph(plain("Take 20 "), `<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>`, plain("l at 5 k"), run(`<w:rFonts w:ascii="Symbol"/>`, "W"))+
			paragraph(plain("Mix "), "<m:oMath><m:f>"+math("num", "a+b")+math("den", "4")+"</m:f></m:oMath>", plain(" with "), "<m:oMath><m:sSup>"+math("e", "x")+math("sup", "2")+"</m:sSup></m:oMath>")+
			paragraph(plain("Shown"), run("<w:vanish/>", " hidden"), run(`<w:rStyle w:val="Secret"/>`, " by style"), run(`<w:rStyle w:val="Secret"/><w:vanish w:val="0"/>`, " again"))+
			paragraph("<w:r><w:ruby><w:rt>"+plain("えき")+"</w:rt><w:rubyBase>"+plain("駅")+"</w:rubyBase></w:ruby></w:r>", plain("まで"))+
			paragraph(plain("See clause "), `<w:fldSimple w:instr="REF a">`+plain("7")+"</w:fldSimple>", run("<w:strike/>", " or 8"))+
			paragraph(plain("Beside"), `<w:r><mc:AlternateContent><mc:Choice><w:drawing>`+box+`</w:drawing></mc:Choice><mc:Fallback><w:pict>`+box+`</w:pict></mc:Fallback></mc:AlternateContent></w:r>`),
	), paragraphs("", "Up to 10^-6 on the 2nd, in H2O", "Rent is 800^3", "Take 20 μl at 5 kΩ", "Mix (a+b)/4 with x^2", "Shown again", "駅まで", "See clause 7~~ or 8~~", "Beside", "In a box"))
}

func TestWordsClauseNumbers(t *testing.T) {
	level := func(depth int, format, text string) string {
		return fmt.Sprintf(`<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/></w:lvl>`, depth, format, text)
	}
	item := func(list, depth int, text string) string {
		return paragraph(fmt.Sprintf(`<w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr></w:pPr>`, depth, list), plain(text))
	}
	start(t).want("a.docx", docx(t,
		item(1, 0, "Scope")+item(1, 1, "One")+item(1, 2, "Deep")+item(1, 2, "Deeper")+item(1, 1, "Two")+item(1, 2, "Anew")+
			paragraph(`<w:pPr><w:pStyle w:val="Clause"/></w:pPr>`, plain("By style"))+item(1, 1, "Under it")+item(2, 0, "Restarted")+item(3, 0, "Bullet")+item(3, 1, "Other"),
		"word/numbering.xml", wordPart("numbering",
			`<w:abstractNum w:abstractNumId="0">`+level(0, "upperRoman", "%1.")+level(1, "decimal", "%1.%2")+level(2, "lowerLetter", "(%3)")+`</w:abstractNum>`+
				`<w:abstractNum w:abstractNumId="1">`+level(0, "bullet", "o")+level(1, "thaiNumbers", "%2)")+`</w:abstractNum>`+
				`<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>`+
				`<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>`),
	), paragraphs("numbers in these formats are given as digits: thaiNumbers",
		"I. Scope", "I.1 One", "(a) Deep", "(b) Deeper", "I.2 Two", "(a) Anew", "II. By style", "II.1 Under it", "IX. Restarted", "Bullet", "1) Other"))
}

func TestWordsNotesTablesAndInsertedFiles(t *testing.T) {
	cell := func(format, text string) string {
		return "<w:tc><w:tcPr>" + format + "</w:tcPr>" + paragraph(plain(text)) + "</w:tc>"
	}
	start(t).want("a.docx", docx(t,
		paragraph(plain("The fee is 40"), `<w:r><w:rPr><w:rStyle w:val="Up"/></w:rPr><w:footnoteReference w:id="5"/></w:r>`)+
			"<w:tbl><w:tr>"+cell(`<w:vMerge w:val="restart"/>`, "North")+cell("", "3")+cell("", "4")+"</w:tr><w:tr>"+cell("<w:vMerge/>", "")+cell(`<w:gridSpan w:val="2"/>`, "5")+"</w:tr></w:tbl>"+
			`<w:altChunk r:id="page"/><w:altChunk r:id="old"/>`,
		"word/footnotes.xml", wordPart("footnotes", `<w:footnote w:id="5">`+paragraph(plain("Before tax."))+`</w:footnote>`),
		"word/_rels/document.xml.rels", relationships(`<Relationship Id="page" Type="x" Target="a.html"/><Relationship Id="old" Type="x" Target="b.rtf"/>`),
		"word/a.html", "<html><body><p>Inserted</p></body></html>", "word/b.rtf", `{\rtf1 lost}`, "word/charts/chart1.xml", "<chart/>",
	), document{
		Title: "a", Warning: "these were not read: charts, the inserted file b.rtf",
		Passages: []passage{{"", "The fee is 40^1\n\nNorth | 3 | 4 |\nNorth | 5 | 5 |\n\nInserted"}, {"Notes", "1. Before tax."}},
	})
}

func TestPages(t *testing.T) {
	start(t).want("a.html", []byte(`<style>.old {display: none} .tab {display: none} .tab.open {display: block} @media print {.menu {display: none}}</style>
		<p>5 m<sup>2</sup> <span class=old>gone</span><span style="display:none">gone</span><span class=tab>tab</span> <span class=menu>menu</span></p>`+
		`<p><ruby>港<rp>(<rt>みなと<rp>)</ruby> <font face=Symbol>m</font>s<math><mfrac><mn>3</mn><mn>8</mn></mfrac></math></p>`+
		`<ol start=4 type=a><li>Pay<li>Leave</ol>`+
		`<table><tr><th colspan=3>Tolls<tr><td>Car<td rowspan=2>8<td>2<tr><td>Van<td>3<tr><td>Bus<td colspan=2>20</table></body></html><p>After the end`),
		paragraphs("", "5 m^2 tab menu", "港 μs 3/8", "d. Pay\ne. Leave", "Tolls |\nCar | 8 | 2 |\nVan | 8 | 3 |\nBus | 20 | 20 |", "After the end"))
}

func TestPDFsLines(t *testing.T) {
	// The second font's a to f are Hebrew letters, and its g and h are two forms of Arabic ones.
	const page = `BT /F1 12 Tf 50 700 Td (About 10) Tj /F1 8 Tf 5 Ts (9) Tj /F1 12 Tf 0 Ts ( grains) Tj
		0 -20 Td /F2 12 Tf (fce) Tj /F1 12 Tf ( XK-40 ) Tj /F2 12 Tf (dcba) Tj
		0 -20 Td (hg) Tj
		/F1 12 Tf 0 -20 Td 3 Tr (unpainted) Tj 0 Tr 0 -20 Td 1 g (white) Tj 0 g 0 -900 Td (off the page) Tj ET`
	start(t).want("a.pdf", pdf("", page, scannedPage+" BT /F1 12 Tf 3 Tr 50 700 Td (found by OCR) Tj ET"),
		document{Title: "a", Passages: []passage{{"page 1", "About 10^9 grains\nשלום XK-40 טוב\nمن"}, {"page 2", "found by OCR"}}})
}

func TestWorkbooksAsDocuments(t *testing.T) {
	s := start(t)
	s.want("a.xlsx", s.made(`
import datetime, openpyxl
book = openpyxl.Workbook()
sheet = book.active
sheet.title = "Rates"
for row in [["Rates for 2031"], ["zone", "code", "cost", "rate", "fee", "from"],
            ["East", 7, 1, 0.125, 1234.5, datetime.date(2031, 3, 1)], [None, 8, 2, 0.2, -5, datetime.date(2031, 4, 1)], ["Draft", 9, 3, "=D4*2"]]:
    sheet.append(row)
for row in (3, 4):
    sheet.cell(row, 2).number_format, sheet.cell(row, 4).number_format = "000", "0.0%"
    sheet.cell(row, 5).number_format = '"$"#,##0.00_);("$"#,##0.00)'
sheet.merge_cells("A1:F1")
sheet.merge_cells("A3:A4")
sheet.column_dimensions["C"].hidden = sheet.row_dimensions[5].hidden = True
hidden = book.create_sheet("Workings")
hidden["A1"], hidden.sheet_state = "secret", "hidden"
book.save("a.xlsx")`), document{
		Title: "a", Warning: "these were not read: formulas with no saved result (open the file in Excel, and save it)",
		Passages: []passage{{"Rates", "Rates for 2031"}, {"Rates, rows 1–2",
			"zone: East; code: 007; rate: 12.5%; fee: $1,234.50; from: 2031-03-01\nzone: East; code: 008; rate: 20.0%; fee: ($5.00); from: 2031-04-01"}},
	})
}

func TestSlides(t *testing.T) {
	s := start(t)
	s.want("a.pptx", s.made(`
import pptx
deck = pptx.Presentation()
first, hidden, empty = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3))
first.shapes.title.text, hidden.shapes.title.text = "Yield", "Secret"
hidden.element.set("show", "0")
body = first.placeholders[1].text_frame
body.text = "Sow\nReap 10"
for p in body.paragraphs:
    style = p._p.get_or_add_pPr()
    style.append(style.makeelement(style.tag.replace("pPr", "buAutoNum"), type="alphaLcParenR"))
power = p.add_run()
power.text = "3"
power.font._element.set("baseline", "30000")
table = first.shapes.add_table(2, 2, 0, 0, 900, 900).table
table.cell(0, 0).merge(table.cell(1, 0))
table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "Oats", "4", "6"
first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
first.notes_slide.notes_text_frame.text = "Speak up"
deck.save("a.pptx")`), document{
		Title: "a", Warning: "these slides have no text: 3",
		Passages: []passage{{"slide 1 › Yield", "Yield\n\na) Sow\nb) Reap 10^3\n\nOats | 4 |\nOats | 6 |\n\nGrouped\n\nNotes: Speak up"}},
	})
}

func TestOtherEncodings(t *testing.T) {
	s := start(t)
	for text, saved := range map[string]encoding.Encoding{
		"図書館は月曜日に休みます。本は二週間まで借りられます。":                             japanese.ShiftJIS,
		"图书馆星期一不开放，每本书可以借两个星期。":                                   simplifiedchinese.GBK,
		"도서관은 월요일에 쉽니다. 책은 이 주일 동안 빌릴 수 있습니다.":                    korean.EUCKR,
		"Библиотека закрыта по понедельникам.":                    charmap.Windows1251,
		"Książki można wypożyczyć na dwa tygodnie, później płać.": charmap.Windows1250,
		"名前,都市 Zoë": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		data, _ := saved.NewEncoder().Bytes([]byte(text))
		s.want("a.txt", data, paragraphs("", text))
	}
	few, _ := charmap.Windows1250.NewEncoder().Bytes([]byte("Łódź Gdańsk Poznań"))
	if d, err := s.readAll("a.txt", few, limit); err != nil || !strings.Contains(d.Warning, "its encoding was guessed") {
		t.Errorf("a few words that fit several encodings gave %q, %v", d, err)
	}
	table, _ := japanese.ShiftJIS.NewEncoder().String("品名,数\n鉛筆と消しゴム,1\nノート,2\n")
	wantAll(t, s.describe("a.csv", table), `encoding="cp932")`, `Columns: ["品名", "数"]`)
}
