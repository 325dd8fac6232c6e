package preview

import (
	"slices"
	"strings"
)

// Records reads all of a delimited text as Describe would lay it out: the lines above the table, its header, which
// is nil if it has none, and its rows. Cells are trimmed, and empty rows are left out.
func Records(content string) (above []string, header []string, rows [][]string) {
	d := readCSV(text{content: clipLines(content, maxTextBytes), whole: len(content) <= maxTextBytes})
	if d.rows == 0 {
		return nil, nil, nil
	}
	l := findLayout(d.table)
	r := newCSVReader(content, d.separator)
	r.TrimLeadingSpace, r.ReuseRecord = d.padded, false
	for {
		cells, err := r.Read()
		if err != nil { // With lazy quotes and any number of fields, only the end is an error.
			return above, header, rows
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch line, _ := r.FieldPos(0); {
		case !slices.ContainsFunc(cells, isFilled), line == 1 && sepLine.MatchString(content):
		case len(above) < len(l.above):
			above = append(above, strings.Join(slices.DeleteFunc(cells, isBlank), " "))
		case header == nil && l.header != nil:
			header = cells
		default:
			rows = append(rows, cells)
		}
	}
}
