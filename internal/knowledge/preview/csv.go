package preview

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file previews a CSV or similar file: it detects the separator, samples the rows, and builds the pandas call that
// reads it.

// separators are in order of preference: a comma is the likeliest to be there for another reason.
var separators = []rune{'\t', ';', '|', ','}

// sepLine is how a file tells Excel its separator.
var sepLine = regexp.MustCompile(`^"?(?i:sep)=([\t;|,:^~])"?\n`)

// delimited is a text file read as a table.
type delimited struct {
	text
	table
	separator rune
	// padded is set when a space follows each separator.
	padded bool
	// agreement is the share of the first lines that have the usual number of fields, if that is above one.
	agreement float64
}

func readCSV(t text) delimited {
	d := delimited{text: t}
	d.separator, d.agreement = findSeparator(t.content)
	sample, sep := clip(t.content, 16<<10), string(d.separator)
	d.padded = d.separator != '\t' && strings.Count(sample, sep+" ")*10 > strings.Count(sample, sep)*7

	r := newCSVReader(dropExtraFields(t.content, byte(d.separator)), d.separator)
	r.TrimLeadingSpace = d.padded
	inner := 0 // line breaks inside quotes, which pandas does not count when it skips rows
	for {
		cells, err := r.Read()
		if err != nil {
			break
		}
		line, _ := r.FieldPos(0)
		// pandas passes over a line of spaces as it does an empty one.
		if (len(cells) > 1 || !isBlank(cells[0])) && (line > 1 || !sepLine.MatchString(t.content)) {
			d.add(row{number: line, index: line - 1 - inner, cells: cells})
		}
		for _, cell := range cells {
			inner += strings.Count(cell, "\n")
		}
	}
	d.complete = t.whole
	return d
}

// dropExtraFields cuts each record to the width of a spreadsheet, since package csv allocates about 170 bytes for
// each field of a record, however short.
func dropExtraFields(content string, separator byte) string {
	const maxFields = 16384
	kept := make([]byte, 0, len(content))
	fields, quoted, previous := 0, false, byte('\n')
	for _, c := range []byte(content) {
		switch {
		case c == '"':
			quoted = !quoted && (previous == separator || previous == '\n' || previous == '"')
		case c == separator && !quoted:
			fields++
		case c == '\n' && !quoted:
			fields = 0
		}
		if previous = c; fields < maxFields {
			kept = append(kept, c)
		}
	}
	return string(kept)
}

func newCSVReader(content string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(content))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = separator, -1, true, true
	return r
}

// findSeparator returns the separator that splits the most lines alike. For a single column, it is one that
// splits none.
func findSeparator(content string) (best rune, agreement float64) {
	if match := sepLine.FindStringSubmatch(content); match != nil {
		return rune(match[1][0]), 1
	}
	content = clip(content, 128<<10)
	if !isOneNumberColumn(content) {
		for _, sep := range separators {
			if a := fieldCountAgreement(content, sep); a > agreement {
				best, agreement = sep, a
			}
		}
	}
	if agreement > 0 {
		return best, agreement
	}
	for _, sep := range []rune{',', ';', '\t'} {
		if records, _ := newCSVReader(content, sep).ReadAll(); !slices.ContainsFunc(records, func(r []string) bool { return len(r) > 1 }) {
			return sep, 0
		}
	}
	return ',', 0
}

// fieldCountAgreement scores a separator: it returns the share of records that have the commonest number of fields
// above one. It is 0 unless sep splits most of the later records. Only those count, because title lines at the top may
// outnumber the rows of a short table.
func fieldCountAgreement(content string, sep rune) float64 {
	r := newCSVReader(content, sep)
	r.TrimLeadingSpace = sep != '\t'
	var widths []int
	counts, most := map[int]int{}, 0
	for len(widths) < sampleRows {
		cells, err := r.Read()
		if err != nil {
			break
		}
		if widths = append(widths, len(cells)); len(cells) > 1 {
			counts[len(cells)]++
			most = max(most, counts[len(cells)])
		}
	}
	lower := widths[len(widths)/2:]
	if split := count(lower, func(n int) bool { return n > 1 }); split == 0 || split*2 < len(lower) || most == 1 && widths[0] == 1 {
		return 0
	}
	return float64(most) / float64(len(widths))
}

// isOneNumberColumn detects one column of decimal-comma numbers such as 1,5, which would otherwise look like two
// columns under a title.
func isOneNumberColumn(content string) bool {
	name, rest, _ := strings.Cut(content, "\n")
	values := strings.Fields(rest)
	values = values[:min(len(values), sampleRows)]
	return !strings.ContainsAny(name, string(separators)) && len(values) > 0 && count(values, commaDecimal.MatchString) == len(values)
}

func (d delimited) looksLikeTable() bool {
	return d.agreement >= 0.7 && d.rows > 1 && (d.separator == '\t' || len(findLayout(d.table).typed) > 0)
}

func (d delimited) describe(name string) string {
	if d.rows == 0 {
		return "a table with no values."
	}
	l := findLayout(d.table)
	call := call{function: "read_csv", arguments: []string{quote(name)}}
	if d.separator != ',' {
		call.set("sep", quote(string(d.separator)))
	}
	if d.encoding != "utf-8" {
		call.set("encoding", quote(string(d.encoding)))
	}
	if !d.scanned {
		call.set("encoding_errors", quote("replace"))
	}
	if d.padded {
		call.set("skipinitialspace", "True")
	}
	// Given rows longer than the header, pandas would shift every column by making the first the index.
	if l.header != nil && slices.ContainsFunc(l.body, func(r row) bool { return len(r.cells) > len(l.header.cells) }) {
		call.set("index_col", "False")
	}
	return fmt.Sprintf("a table, encoding %s, separator %s, %s", d.encodingName(), quote(string(d.separator)),
		report(l, call, "line", d.separator == ';'))
}
