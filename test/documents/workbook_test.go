package documents

import (
	"fmt"
	"strings"
	"testing"
)

// xlsx packs a workbook whose sheets are named S1, S2 and so on. Style 1 is a date.
func xlsx(t *testing.T, sharedStrings string, sheets ...string) string {
	const (
		main = ` xmlns="` + schemas + `spreadsheetml/2006/main"`
		kind = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	)
	parts := map[string]string{
		"[Content_Types].xml": `<Types xmlns="` + schemas + `package/2006/content-types"><Override PartName="/xl/workbook.xml" ContentType="` + kind +
			`sheet.main+xml"/><Override PartName="/xl/sharedStrings.xml" ContentType="` + kind + `sharedStrings+xml"/></Types>`,
		"xl/sharedStrings.xml": "<sst" + main + ">" + sharedStrings + "</sst>",
		"xl/styles.xml": `<styleSheet` + main + `><numFmts><numFmt numFmtId="164" formatCode="dd/mm/yyyy"/>` +
			`<numFmt numFmtId="165" formatCode="[Red]0 &quot;days&quot;"/></numFmts><cellStyleXfs><xf/></cellStyleXfs>` +
			`<cellXfs><xf numFmtId="165"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
	}
	links, names := "", ""
	for i, rows := range sheets {
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="worksheets/%[1]d.xml"/>`, i)
		names += fmt.Sprintf(`<sheet name="S%d" sheetId="%[1]d" r:id="r%d"/>`, i+1, i)
		parts[fmt.Sprintf("xl/worksheets/%d.xml", i)] = "<worksheet" + main + "><sheetData>" + rows + "</sheetData></worksheet>"
	}
	parts["xl/_rels/workbook.xml.rels"] = relationships(links)
	parts["xl/workbook.xml"] = "<workbook" + main + ` xmlns:r="` + schemas + `officeDocument/2006/relationships"><sheets>` + names + "</sheets></workbook>"
	return string(zipOf(t, parts))
}

const (
	someStrings = `<si><t>Q1 &amp; Q2</t></si><si><r><t>d</t></r><r><t>ay</t></r><rPh sb="0" eb="1"><t>guide</t></rPh></si><si><t>units</t></si>`
	titledSheet = `<row r="1"><c r="A1" t="s"><v>0</v></c></row>
<row r="3"><c r="B3" t="s"><v>1</v></c><c r="C3" t="s"><v>2</v></c></row>
<row r="4"><c r="B4" s="1"><v>45296</v></c><c r="C4"><f>1+1</f><v>2</v></c></row>
<row r="5"><c r="B5" s="1"><v>45297.5</v></c><c r="C5"><v>0.30000000000000004</v></c></row>`
	yearsSheet = `<row><c t="inlineStr"><is><t>city</t></is></c><c><v>2023</v></c><c><v>2024</v></c></row>
<row><c t="str"><v>Oslo</v></c><c><v>1</v></c><c><v>2</v></c></row><row><c t="b"><v>1</v></c><c><v>3</v></c><c><v>4</v></c></row>`
)

func TestWorkbook(t *testing.T) {
	s := start(t)
	_, got, _ := strings.Cut(s.describe("b.xlsx", xlsx(t, someStrings, titledSheet, yearsSheet, "")), ": ")
	const want = `an Excel workbook with the sheets ["S1", "S2", "S3"].
Sheet "S1": header on row 3, 2 rows.
  Read it with: pd.read_excel("b.xlsx", sheet_name="S1", skiprows=2, usecols=[1, 2])
  Columns: ["day", "units"]
  Above the table: ["Q1 & Q2"]
  Row 1: ["2024-01-05", "2"]
  Row 2: ["2024-01-06 12:00:00", "0.3"]
Sheet "S2": header on row 1, 2 rows.
  Read it with: pd.read_excel("b.xlsx", sheet_name="S2")
  Columns: ["city", 2023, 2024]
  Row 1: ["Oslo", "1", "2"]
  Row 2: ["True", "3", "4"]
Sheet "S3": empty.`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestManySheetsAreAllNamed(t *testing.T) {
	s := start(t)
	sheets := strings.Split(strings.Repeat(titledSheet+"\x00", 30), "\x00")
	wantAll(t, s.describe("b.xlsx", xlsx(t, someStrings, sheets...)), `"S31"]`, `sheet_name="S12", skiprows=2`)
}

func TestDamagedWorkbook(t *testing.T) {
	s := start(t)
	whole := xlsx(t, someStrings, titledSheet)
	wantAll(t, s.describe("b.xlsx", whole[:len(whole)/2]), "may be damaged")
	wantAll(t, s.describe("b.xlsx", encrypted), "it is encrypted")
}

func TestWorkbooksWithBombsAreStillNamed(t *testing.T) {
	s := start(t)
	const bombBytes = 32 << 20
	bomb := func(unit string) string { return strings.Repeat(unit, bombBytes/len(unit)) }
	for name, file := range map[string]string{
		"one string": xlsx(t, "<si><t>"+bomb("a")+"</t></si>", titledSheet),
		"far cells":  xlsx(t, someStrings, titledSheet+`<row r="2000000000"><c r="ZZZZZZZZZZZZZZZZ1"><v>1</v></c></row>`),
	} {
		t.Run(name, func(t *testing.T) { wantAll(t, s.describe("b.xlsx", file), `sheet_name="S1"`) })
	}
	// XML allows an attribute only once, so pandas could not read this one either.
	wantAll(t, s.describe("b.xlsx", xlsx(t, someStrings, titledSheet+"<row "+bomb(`a="" `)+"/>")), "may be damaged")
}

func TestAccountingNumbersReachTheCleanupUnchanged(t *testing.T) {
	s := start(t)
	rows := ""
	for _, v := range []string{"price", "1\u00a0440,5", "299,97"} {
		rows += `<row><c t="str"><v>` + v + `</v></c></row>`
	}
	wantAll(t, s.describe("b.xlsx", xlsx(t, "", rows)), `decimal=",", dtype={"price": object}).assign(`)
}
